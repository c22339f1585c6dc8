"""The work of test_spilling.py, which runs in a Spark with a small budget and reports what it saw."""

import json
import os
import resource
import shutil
from pathlib import Path

import pyarrow as pa
from pyspark.sql import functions as f

import support
from spark.helpers import assert_nothing_held, metrics_of, nodes
from spark.plans import final_lines
from support.jvm_process import JvmProcess

MARKER = "a-secret-that-is-plain-to-see"

# With an id, a row takes more than this in any form.
ROW_BYTES = 120


def padded(spark, rows, partitions=2):
    """Each `id` below `rows` once, out of order, with a `pad` that sorts as the id does."""
    ids = spark.range(0, rows, 1, partitions).select((f.col("id") * 1_000_003 % rows).alias("id"))
    return ids.withColumn("pad", f.rpad(f.lpad(f.col("id").cast("string"), 10, "0"), ROW_BYTES, MARKER))


def positions(ordered):
    """One row for each run of ids that follow each other in a partition: its first id and length."""

    # Below one of Spark's row ids, the sort would stay with Spark.
    def runs(batches):
        first = count = 0
        for batch in batches:
            for number in batch["id"].to_pylist():
                if count and number != first + count:
                    yield pa.record_batch({"first": [first], "count": [count]})
                    count = 0
                first, count = (first, count + 1) if count else (number, 1)
        if count:
            yield pa.record_batch({"first": [first], "count": [count]})

    return ordered.select("id").mapInArrow(runs, "first LONG, count LONG")


def aggregate(spark, rows):
    groups = (
        padded(spark, rows).union(padded(spark, rows // 10)).groupBy("pad").agg(f.sum("id").alias("total"))
    )
    return groups.agg(f.count("*"), f.sum("total"))


def collect(spark, rows):
    groups = padded(spark, rows).groupBy(f.col("id") % 1000)
    lists = groups.agg(
        f.collect_list("pad").alias("pads"), f.collect_set("id").alias("ids"), f.median("id").alias("id")
    )
    return lists.agg(f.sum(f.size("pads")), f.sum(f.size("ids")), f.sum("id"))


def sort(spark, rows):
    return positions(padded(spark, rows).orderBy("pad"))


def sorted_aggregate(spark, rows):
    groups = padded(spark, rows, 1).groupBy("pad").agg(f.max("id").alias("id"))
    return positions(groups.sortWithinPartitions("pad"))


def join(spark, rows):
    left, right = padded(spark, rows).alias("l"), padded(spark, rows + 1000).alias("r")
    same = f.col("l.pad") == f.col("r.pad")
    return left.join(right, "id", "full").agg(f.count("*"), f.count_if(same))


def heavy_key(spark, rows):
    """All but ten rows of the smaller side have the key 0."""
    left = padded(spark, rows).withColumn("id", (f.col("id") < 10).cast("long") * -1).alias("l")
    right = padded(spark, rows + rows // 10).alias("r")
    earlier = f.col("l.pad") > f.col("r.pad")
    return left.join(right, "id", "full").agg(f.count("*"), f.count_if(earlier))


def window(spark, rows):
    """One partition, which a total makes the window hold whole."""
    frame = padded(spark, rows).selectExpr(
        "*",
        "count(*) OVER () n",
        "lead(pad, 50000) OVER (ORDER BY id) later",
        "min(id) OVER (ORDER BY id ROWS 70000 PRECEDING) low",
    )
    return frame.selectExpr("min(n)", "count_if(later > pad)", "count_if(low = greatest(id - 70000, 0))")


WORKLOADS = {
    work.__name__: work for work in (aggregate, collect, sort, sorted_aggregate, join, heavy_key, window)
}


def spill_files(pid, folder):
    """The open files below `folder` that have no name."""
    found = []
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        try:
            target = os.readlink(descriptor)
        except FileNotFoundError:
            continue
        if target.startswith(folder) and target.endswith("(deleted)"):
            found.append(descriptor)
    return found


def run_workloads(spark, rows):
    seen = {}
    for name, work in WORKLOADS.items():
        frame = work(spark, rows)
        result = sorted(map(list, frame.collect()))
        spilling = ("FiresteelAggregateExec", "FiresteelSortExec", "FiresteelJoinExec", "FiresteelWindowExec")
        spilled = sum(metrics_of(node)["spillSize"] for kind in spilling for node in nodes(frame, kind))
        seen[name] = {"rows": result, "spilled": spilled, "plan": "\n".join(final_lines(frame))}
        assert_nothing_held(spark)
    return seen


def task_metrics(spark):
    store = spark._jsc.sc().statusStore()
    spark._jsc.sc().listenerBus().waitUntilEmpty()
    stages = store.stageList(
        None, False, False, spark.sparkContext._gateway.new_array(spark._jvm.double, 0), None
    )
    stages = [stages.apply(index) for index in range(stages.size())]
    return {
        "spilled": sum(stage.diskBytesSpilled() for stage in stages),
        "peak": max((stage.peakExecutionMemory() for stage in stages), default=0),
    }


def unshuffled_sort(spark, rows):
    return padded(spark, rows, 1).sortWithinPartitions("pad")


def look_at_spills(spark, rows):
    """Reads the spill files of a sort while it is merging them, and then fails its task."""
    pid, folder = JvmProcess(spark).pid, spark.conf.get("spark.local.dir")
    report = Path(folder, "seen.json")

    def look(partition):
        next(partition)
        contents = [path.read_bytes() for path in spill_files(pid, folder)]
        plain = sum(MARKER.encode() in content for content in contents)
        report.write_text(json.dumps({"files": len(contents), "plain": plain}))
        raise RuntimeError("the task fails while its files are open")

    error = support.answer(
        spark, lambda: unshuffled_sort(spark, rows).rdd.mapPartitions(look).toDF("id LONG")
    )
    assert "while its files are open" in error.message, error.message
    assert_nothing_held(spark)
    return json.loads(report.read_text()) | {"left": len(spill_files(pid, folder))}


def fail_to_spill(spark, rows):
    """The messages for a full folder and then for an unwritable one. The session is useless afterwards."""
    pid, folder = JvmProcess(spark).pid, Path(spark.conf.get("spark.local.dir"))

    def message():
        result = support.answer(spark, lambda: unshuffled_sort(spark, rows).select(f.expr("rand()")))
        assert_nothing_held(spark)
        return result.message

    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (64 << 10, before[1]))
    full = message()
    resource.prlimit(pid, resource.RLIMIT_FSIZE, before)
    # Spark itself is content once it has made all its subfolders.
    disk = spark._jvm.firesteel.testing.Environment.disk()
    for number in range(64):
        disk.getFile(chr(ord("@") + number))
    # Permissions do not stop root, but a file in the folder's place does.
    for blocks in folder.glob("blockmgr-*"):
        shutil.rmtree(blocks)
        blocks.touch()
    return {"full": full, "unwritable": message()}
