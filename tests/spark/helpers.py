"""What the Spark tests share beyond `support`: small files, plan nodes and their metrics."""

import os
import socket
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
import pytest

import support
from support.downloads import maven_jar

needs_spark_4 = pytest.mark.skipif(support.spark_line() == "3.5", reason="Spark 3.5 lacks the feature")
needs_spark_4_1 = pytest.mark.skipif(support.spark_line() < "4.1", reason="the feature came in Spark 4.1")

AQE = "spark.sql.adaptive.enabled"
# Runs a test with adaptive execution on, and with --full also off.
either_way = pytest.mark.usefixtures("_either_way")
# Makes `range` and `VALUES` give Spark's rows.
from_rows = pytest.mark.usefixtures("_constants_in_spark")

AWS_SDKS = {
    "3.3.4": ["com.amazonaws:aws-java-sdk-bundle:1.12.262"],
    "3.4.2": ["software.amazon.awssdk:bundle:2.29.52"],
    "3.5.0": [
        "software.amazon.awssdk:bundle:2.35.4",
        "software.amazon.s3.analyticsaccelerator:analyticsaccelerator-s3:1.3.1",
    ],
}


def write(path, columns, **options):
    """Writes a table, or a dict of columns, with pyarrow, and returns the path as text."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)
    return str(path)


def versioned_rows(version, rows=1_000_000):
    """Columns whose plain, uncompressed file has the same size for every `version`."""
    return {"id": np.arange(rows), "version": np.full(rows, version)}


def save(frame, path):
    """Writes a DataFrame as one file with Spark, and returns the folder as text."""
    frame.coalesce(1).write.parquet(str(path))
    return str(path)


def reader(spark, path, schema=None, **options):
    """A function that makes a new DataFrame of the path, as `assert_parity` wants."""
    return lambda: (spark.read.schema(schema) if schema else spark.read).options(**options).parquet(str(path))


@contextmanager
def tables(spark, *names):
    try:
        yield
    finally:
        for name in names:
            spark.sql(f"DROP TABLE IF EXISTS {name}")


def nodes(frame, class_name):
    """The nodes of the executed plan that have this class, through adaptive stages and subqueries."""

    def walk(node):
        name = node.getClass().getSimpleName()
        if name == class_name:
            yield node
        if name == "AdaptiveSparkPlanExec":
            yield from walk(node.executedPlan())
        elif name.endswith("QueryStageExec"):
            yield from walk(node.plan())
        for group in (node.children(), node.subqueries()):
            for index in range(group.size()):
                yield from walk(group.apply(index))

    return list(walk(frame._jdf.queryExecution().executedPlan()))


def metrics_of(node):
    entries = node.metrics().toList()
    pairs = (entries.apply(index) for index in range(entries.size()))
    return {pair._1(): pair._2().value() for pair in pairs}


def run_for_metrics(frame):
    """Runs a query that has one native scan, and returns that scan's metrics."""
    frame.collect()
    (scan,) = nodes(frame, "FiresteelScanExec")
    return metrics_of(scan)


def explain(frame, mode):
    jvm = frame.sparkSession._jvm
    return jvm.PythonSQLUtils.explainString(frame._jdf.queryExecution(), mode)


def hadoop_version():
    (client,) = Path(pyspark.__file__).parent.glob("jars/hadoop-client-api-*.jar")
    return client.stem.rpartition("-")[2]


def store_client_jars(scheme):
    """The class path of the client of `s3a` or `abfs`, for the Hadoop that Spark ships."""
    hadoop = hadoop_version()
    if scheme == "abfs":
        artifacts = [f"org.apache.hadoop:hadoop-azure:{hadoop}"]
    else:
        artifacts = [f"org.apache.hadoop:hadoop-aws:{hadoop}", *AWS_SDKS[hadoop]]
    return os.pathsep.join(str(maven_jar(artifact)) for artifact in artifacts)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def assert_nothing_held(spark):
    """Waits, because a failed or cancelled job returns before its other tasks have ended."""

    def held():
        memory = support.native_memory(spark)
        return memory.reservedBytes(), memory.openFragments(), memory.liveBatches()

    deadline = time.monotonic() + 10
    while held() != (0, 0, 0) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert held() == (0, 0, 0)
