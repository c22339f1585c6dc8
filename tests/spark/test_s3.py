"""Reading through s3a from moto, a real S3 API, on loopback."""

import json
import os
import subprocess
import threading
from pathlib import Path

import pyspark
import pytest

from support import cache_folder, run_in_child

# The AWS SDK that s3a needs is a download of several hundred megabytes.
pytestmark = pytest.mark.full

KEY = "testing"
AWS_SDKS = {
    "3.3.4": "com.amazonaws:aws-java-sdk-bundle:1.12.262",
    "3.4.2": "software.amazon.awssdk:bundle:2.29.52",
}


@pytest.fixture(scope="module")
def s3a_jars():
    (client,) = Path(pyspark.__file__).parent.glob("jars/hadoop-client-api-*.jar")
    hadoop = client.stem.rpartition("-")[2]
    folder = cache_folder() / f"s3a-{hadoop}"
    jars = []
    for artifact in (f"org.apache.hadoop:hadoop-aws:{hadoop}", AWS_SDKS[hadoop]):
        jars.append(folder / ("-".join(artifact.split(":")[1:]) + ".jar"))
        if not jars[-1].exists():
            goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"
            subprocess.run(
                ["mvn", "-q", "-B", goal, f"-Dartifact={artifact}", f"-DoutputDirectory={folder}"], check=True
            )
    return os.pathsep.join(map(str, jars))


@pytest.fixture
def s3(noise):
    """The endpoint of a server that holds s3://bucket/noise.parquet, and the requests that it gets."""
    import boto3
    from moto.server import create_backend_app
    from werkzeug.serving import make_server

    application = create_backend_app("s3")
    requests = []

    def record(environ, respond):
        requests.append((environ["REQUEST_METHOD"], environ["PATH_INFO"], environ.get("HTTP_RANGE")))
        return application(environ, respond)

    server = make_server("127.0.0.1", 0, record, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.port}"
    client = boto3.client(
        "s3", "us-east-1", endpoint_url=endpoint, aws_access_key_id=KEY, aws_secret_access_key=KEY
    )
    client.create_bucket(Bucket="bucket")
    client.put_object(Bucket="bucket", Key="table/noise.parquet", Body=Path(noise).read_bytes())
    requests.clear()
    yield endpoint, requests
    server.shutdown()


def test_s3a(s3, s3a_jars, noise):
    endpoint, requests = s3
    # Reader options, to show that they reach the file system.
    options = {
        "fs.s3a.endpoint": endpoint,
        "fs.s3a.endpoint.region": "us-east-1",
        "fs.s3a.path.style.access": "true",
        "fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "fs.s3a.access.key": KEY,
        "fs.s3a.secret.key": KEY,
    }
    script = f"""
        import json
        def totals(reader, path):
            frame = reader.schema("id LONG, b DOUBLE").parquet(path).selectExpr("sum(id)", "max(b)")
            support.assert_native(frame)
            return frame.collect()
        remote = totals(spark.read.options(**{options!r}), "s3a://bucket/table")
        print(json.dumps([remote, totals(spark.read, {noise!r})]))
    """
    settings = {"spark.driver.extraClassPath": s3a_jars, "spark.sql.files.minPartitionNum": "1"}
    remote, local = json.loads(
        run_in_child(script, settings, env={"AWS_EC2_METADATA_DISABLED": "true"}).stdout
    )
    assert remote == local

    of_file = [(method, span) for method, path, span in requests if path.endswith("noise.parquet")]
    spans = [span.removeprefix("bytes=").split("-") for method, span in of_file if method == "GET"]
    fetched = sum(int(last) - int(first) + 1 for first, last in spans)
    # Hadoop 3.3.4 cannot open an object without asking for its status once.
    assert len(of_file) - len(spans) == (1 if "3.3.4" in s3a_jars else 0)
    assert len(spans) <= 34
    assert 32_000_000 < fetched < 36_000_000
