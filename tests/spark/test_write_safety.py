"""Native writes stay within their memory, and lose nothing when tasks, disks or jobs fail."""

import json

import pyspark
import pytest

from spark.helpers import store_client_jars
from spark.s3_server import KEY, s3_server
from support import NATIVE_WRITES, run_in_child, scala_version
from support.downloads import maven_jar

pytestmark = pytest.mark.full

PRELUDE = """
import json
from spark import write_child as child
"""


def observe(expression, settings):
    script = PRELUDE + f"print(json.dumps({expression}))"
    result = run_in_child(
        script, NATIVE_WRITES | settings, env={"AWS_EC2_METADATA_DISABLED": "true"}, timeout=900
    )
    return json.loads(result.stdout.splitlines()[-1])


def test_wide_tables_many_partitions_and_large_rows_fit_a_small_budget():
    budget = 128 << 20
    seen = observe("child.write_awkward_shapes(spark)", {"spark.firesteel.memory": str(budget)})
    assert {name: (it["rows"], it["files"]) for name, it in seen.items()} == {
        "2,000 columns": (20_000, 2),
        "5,000 partitions": (100_000, 5000),
        "rows of 1.2 MB": (400, 2),
    }
    for name, it in seen.items():
        print(name, it)
        assert it["native_peak"] <= 1.2 * budget, name


def test_retried_task_cancelled_job_and_full_disk_leave_what_spark_leaves():
    settings = {
        "spark.master": "local[2, 2]",
        "spark.hadoop.fs.small.impl": "firesteel.testing.SmallFileSystem",
    }
    seen = observe("child.meet_failures(spark)", settings)
    for name, (native, stock) in seen.items():
        assert native == stock, name
    assert seen["retry"][0]["rows"] == 100_000
    assert [name for name, (native, _) in seen.items() if native["error"]] == ["full disk", "cancel"]


def test_s3a_magic_committer():
    cloud = maven_jar(f"org.apache.spark:spark-hadoop-cloud_{scala_version()}:{pyspark.__version__}")
    with s3_server() as (endpoint, client, _):
        hadoop = {
            "endpoint": endpoint,
            "endpoint.region": "us-east-1",
            "path.style.access": "true",
            "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
            "access.key": KEY,
            "secret.key": KEY,
            "committer.name": "magic",
        }
        package = "org.apache.spark.internal.io.cloud"
        settings = {f"spark.hadoop.fs.s3a.{key}": value for key, value in hadoop.items()} | {
            "spark.driver.extraClassPath": f"{store_client_jars('s3a')}:{cloud}",
            "spark.sql.sources.commitProtocolClass": f"{package}.PathOutputCommitProtocol",
            "spark.sql.parquet.output.committer.class": f"{package}.BindingParquetOutputCommitter",
        }
        assert observe("child.write_then_fail(spark, 's3a://bucket/table')", settings) == ["magic", 100_000]
        keys = [it["Key"] for it in client.list_objects_v2(Bucket="bucket")["Contents"] if it["Size"]]
        assert sorted(key.split("/")[1] for key in keys) == ["p=0", "p=0", "p=1", "p=1"]
        assert not client.list_multipart_uploads(Bucket="bucket").get("Uploads")
