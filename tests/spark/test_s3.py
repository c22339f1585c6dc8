"""Reading through s3a from moto, a real S3 API, on loopback."""

import json
from pathlib import Path

import pytest

from spark.helpers import store_client_jars
from spark.s3_server import KEY, s3_server
from support import run_in_child

# The AWS SDK that s3a needs is a download of several hundred megabytes.
pytestmark = pytest.mark.full


@pytest.fixture
def s3(noise):
    """The endpoint of a server that holds s3://bucket/noise.parquet, and the requests that it gets."""
    with s3_server() as (endpoint, client, requests):
        client.put_object(Bucket="bucket", Key="table/noise.parquet", Body=Path(noise).read_bytes())
        requests.clear()
        yield endpoint, requests


def test_s3a(s3, noise):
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
    settings = {
        "spark.driver.extraClassPath": store_client_jars("s3a"),
        "spark.sql.files.minPartitionNum": "1",
    }
    remote, local = json.loads(
        run_in_child(script, settings, env={"AWS_EC2_METADATA_DISABLED": "true"}).stdout
    )
    assert remote == local

    of_file = [(method, span) for method, path, span in requests if path.endswith("noise.parquet")]
    spans = [span.removeprefix("bytes=").split("-") for method, span in of_file if method == "GET"]
    fetched = sum(int(last) - int(first) + 1 for first, last in spans)
    # One HEAD request finds the version that all the others ask for.
    assert len(of_file) - len(spans) == 1
    assert len(spans) <= 34
    assert 32_000_000 < fetched < 36_000_000
