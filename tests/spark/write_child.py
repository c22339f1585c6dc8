"""The work of test_write_safety.py and test_cluster.py, which runs in a Spark of its own."""

import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from py4j.protocol import Py4JJavaError
from pyspark import TaskContext
from pyspark.errors import PySparkException
from pyspark.sql import functions as f

from spark.helpers import wait_until
from support import STOCK, assert_native, conf, native_memory
from support.plans import SIMPLE_PLANS, last_plan
from support.written import listing, write_both_ways

ROWS = 100_000
SMALL_ROW_GROUPS = {"parquet.block.size": 100_000}


def noise(spark, rows=ROWS, tasks=2):
    return spark.range(0, rows, 1, tasks).selectExpr("id", "md5(string(id)) s", "id % 2 p")


def count_in_spark(spark, path):
    """The number of rows, none of which may be there twice."""
    with conf(spark, STOCK):
        count, distinct = spark.read.parquet(path).selectExpr("count(*)", "count(DISTINCT id)").first()
    assert count == distinct
    return count


def large_rows(spark):
    """400 rows with 300,000 floats each, in two tasks."""
    values = np.random.default_rng(1).random(400 * 300_000, np.float32)
    table = pa.table({"id": range(400), "v": pa.FixedSizeListArray.from_arrays(values, 300_000)})
    pq.write_table(table, "large.parquet", row_group_size=10, use_dictionary=False, store_schema=False)
    return spark.read.parquet("large.parquet").coalesce(2)


def write_awkward_shapes(spark):
    wide = spark.range(0, 20_000, 1, 2).selectExpr("id", *(f"xxhash64(id, {it}) c{it}" for it in range(2000)))
    many = noise(spark).selectExpr("id", "s", "id div 20 p")
    large = large_rows(spark)
    writers = {
        "2,000 columns": wide.write.option("compression", "zstd"),
        "5,000 partitions": many.write.partitionBy("p"),
        "rows of 1.2 MB": large.write,
    }
    seen = {}
    for index, (name, writer) in enumerate(writers.items()):
        with conf(spark, SIMPLE_PLANS):
            writer.parquet(str(index))
        peak = native_memory(spark).peakHeapBytes()
        assert_native(last_plan(spark), "Write")
        files = len(list(Path(str(index)).rglob("*.parquet")))
        seen[name] = {"rows": count_in_spark(spark, str(index)), "files": files, "native_peak": peak}
    return seen


def failing_once(frame):
    """Its first attempt at each partition fails late, when a file is partly written."""

    @f.udf("long")
    def checked(row):
        assert row % (ROWS // 2) < 45_000 or TaskContext.get().attemptNumber() > 0
        return row

    return frame.withColumn("id", checked("id"))


def cancel_while_writing(spark, path):
    def cancel():
        wait_until(lambda: any(Path(path).rglob("*.parquet")), seconds=60)
        spark.sparkContext.cancelAllJobs()

    canceller = threading.Thread(target=cancel)
    canceller.start()
    try:
        noise(spark, rows=10**10).write.parquet(path)
    finally:
        canceller.join()
        wait_until(lambda: spark._jsc.sc().statusStore().executorList(True).head().activeTasks() == 0)


def meet_failures(spark):
    writes = {
        "retry": lambda path: failing_once(noise(spark)).write.parquet(path),
        "full disk": lambda path: noise(spark, tasks=1).write.parquet(f"small://{path}"),
        "cancel": lambda path: cancel_while_writing(spark, path),
    }

    def outcome(name, written):
        rows = written.error is None and count_in_spark(spark, str(written.folder))
        # Tasks that outlive a cancelled job may or may not make their folders again.
        left = [it for it in listing(written.folder) if name != "cancel" or not it.startswith("_temporary")]
        return {"error": written.error, "left": left, "rows": rows}

    seen = {}
    for name, write in writes.items():
        with conf(spark, SMALL_ROW_GROUPS):
            sides = write_both_ways(spark, Path(name.replace(" ", "-")).resolve(), write)
        assert_native(sides[0].plan, "Write")
        seen[name] = [outcome(name, side) for side in sides]
    return seen


def write_then_fail(spark, path):
    """The committer of a write, and the rows that are there after an append that fails late."""
    with conf(spark, SIMPLE_PLANS | SMALL_ROW_GROUPS | {"spark.sql.ansi.enabled": True}):
        noise(spark).write.partitionBy("p").parquet(path)
        assert_native(last_plan(spark), "Write")
        # The next job deletes this file.
        marker = spark._jvm.org.apache.hadoop.fs.Path(f"{path}/_SUCCESS")
        report = spark._jvm.org.apache.hadoop.fs.s3a.commit.files.SuccessData
        committer = report.load(marker.getFileSystem(spark._jsc.hadoopConfiguration()), marker).getCommitter()
        failing = noise(spark, tasks=1).selectExpr("id", "string(7 div (id - 90000)) s", "5L p")
        with suppress(PySparkException, Py4JJavaError):
            failing.write.partitionBy("p").parquet(path, "append")
    return committer, count_in_spark(spark, path)
