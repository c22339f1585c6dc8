"""A Spark Connect server with the plugin runs its clients' queries natively."""

import json

import pytest

from spark.helpers import free_port, needs_spark_4
from support import run_in_child
from support.user import QUERY

pytestmark = [pytest.mark.full, pytest.mark.every_line]

CLIENT = f"""
import json, sys
import firesteel
from pyspark.sql import SparkSession
spark = SparkSession.builder.remote(sys.argv[1]).getOrCreate()
frame = spark.sql("{QUERY}".replace("data", sys.argv[2]))
unified = spark.read.format("firesteel").load(sys.argv[2]).selectExpr("id")
mapped = unified.mapInArrow(lambda batches: batches, "id long")
names = [it.name for df in (frame, mapped) for it in firesteel.report(df).operators if it.native]
assert firesteel.compare(frame).same
assert firesteel.report(spark).native_share > 0
print(json.dumps([sorted(map(list, frame.collect())), sorted(row.id for row in mapped.collect()), names]))
"""


@needs_spark_4
def test_a_clients_queries_are_native(user):
    port = free_port()
    settings = {
        "spark.plugins": "firesteel.FiresteelPlugin,org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
    }
    arguments = ["-c", CLIENT, f"sc://127.0.0.1:{port}", str(user.folder / "data")]
    server = f"import subprocess, sys\nsubprocess.run([sys.executable, *{arguments!r}], check=True)"
    counts, ids, native = json.loads(run_in_child(server, settings).stdout.splitlines()[-1])
    assert (counts, ids) == ([[0, 100], [1, 100], [2, 100]], list(range(300)))
    assert {"FiresteelScan parquet", "FiresteelAggregate", "FiresteelMapInBatch"} <= set(native)
