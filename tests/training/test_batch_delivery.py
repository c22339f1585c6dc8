"""firesteel.batches: the jobs behind it, when they are cancelled, fail, wait or run elsewhere."""

import socket
import time

import numpy as np
import pytest
from pyspark.sql import functions as f

import firesteel
from support import conf, native_memory, run_in_child, scala_version
from training.files import vectors, write_files

ENDLESS = 10**15


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_idle(spark):
    tracker = spark.sparkContext._jsc.sc().statusTracker()
    tasks = sum(executor.numRunningTasks() for executor in tracker.getExecutorInfos())
    return not len(tracker.getActiveJobIds()) and not tasks and not native_memory(spark).openFragments()


def test_leaving_the_loop_cancels_an_endless_query(spark):
    for batch in firesteel.batches(spark.range(0, ENDLESS, 1, 4)):
        assert batch["id"].tolist() == list(range(256))
        eventually(lambda: not is_idle(spark))
        break
    eventually(lambda: is_idle(spark))


def test_a_query_inside_the_loop_gets_a_core_and_no_row_is_repeated(spark):
    # Each partition is larger than what is read ahead, so both cores' tasks wait for the loop.
    rows = 16_000_000
    seen = 0
    for batch in firesteel.batches(spark.range(0, rows, 1, 2), batch_size=100_000):
        if seen == 0:
            assert spark.range(0, 10, 1, 1).count() == 10
        np.testing.assert_array_equal(batch["id"], np.arange(seen, seen + 100_000))
        seen += 100_000
    assert seen == rows


def test_a_failing_query_raises_sparks_error_and_does_not_just_end(spark):
    frame = spark.range(0, 1000, 1, 2).where("id < 900 OR raise_error('row 900 is bad') IS NULL")
    with pytest.raises(Exception, match="row 900 is bad"):
        list(firesteel.batches(frame))
    eventually(lambda: is_idle(spark))


def test_the_socket_is_local_and_serves_only_who_knows_the_secret(spark):
    server = spark._jvm.firesteel.spark.python.BatchStream(spark.range(5)._jdf, 0, 1, False, None)
    try:
        assert server.host() in ("127.0.0.1", "0:0:0:0:0:0:0:1")
        for secret, is_served in [("0" * len(server.secret()), False), (server.secret(), True)]:
            with socket.create_connection((server.host(), server.port()), timeout=60) as caller:
                caller.sendall(secret.encode())
                assert bool(caller.recv(1)) == is_served
    finally:
        server.close()


RETRIES = """
import os, numpy as np, pyarrow as pa, pytest, firesteel
from pyspark import TaskContext

ROWS = 3_000_000

def flaky(change):
    '''The first attempt fails late, and only once the loop has rows if it can have any.'''
    def run(batches):
        import time
        is_first, rows = TaskContext.get().attemptNumber() == 0, 0
        for batch in batches:
            rows += batch.num_rows
            if is_first and rows > ROWS // 3:
                time.sleep(1)
                raise OSError("a passing fault")
            yield batch if is_first else change(batch)
    return run

def ids(frame, change):
    frame = frame.mapInArrow(flaky(change), "id long")
    return np.concatenate([batch["id"] for batch in firesteel.batches(frame, 50_000)])

backwards = lambda batch: batch.take(np.arange(batch.num_rows)[::-1].copy())
numbers = spark.range(0, ROWS, 1, 2)
assert np.array_equal(ids(numbers, lambda batch: batch), np.arange(ROWS))
# After a shuffle, a retry may see its rows in another order.
assert np.array_equal(np.sort(ids(numbers.repartition(2), backwards)), np.arange(ROWS))
with pytest.raises(Exception, match="came out differently"):
    ids(spark.range(0, ROWS, 1, 1), backwards)

# More than the driver keeps in memory, from a partition that must arrive whole.
wide = spark.range(0, 6000, 1, 2).repartition(1).selectExpr("id", "array_repeat(id, 1000) v")
rows = [(batch["id"], batch["v"].sum(axis=1)) for batch in firesteel.batches(wide)]
found, sums = map(np.concatenate, zip(*rows))
assert np.array_equal(np.sort(found), np.arange(6000)) and np.array_equal(sums, found * 1000)
"""

SMALL_RESULTS = {"spark.driver.maxResultSize": "1m", "spark.io.encryption.enabled": "true"}


@pytest.mark.full
def test_each_row_comes_once_when_tasks_are_retried():
    run_in_child(RETRIES, SMALL_RESULTS | {"spark.master": "local[2,2]"})


@pytest.mark.full
def test_executors_in_other_processes():
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.authenticate": "true",
        "spark.authenticate.secret": "only-for-this-test",
        "spark.network.crypto.enabled": "true",
        "spark.task.maxFailures": "2",
        "spark.driver.extraClassPath": None,
    }
    scala = {"SPARK_SCALA_VERSION": scala_version()}
    run_in_child(RETRIES, SMALL_RESULTS | settings, env=scala)


@pytest.mark.full
def test_fewer_partitions_run_ahead_when_memory_holds_only_one(tmp_path):
    # A task holds a page of 1 MB for each column.
    wide = dict.fromkeys((f"emb{i}" for i in range(100)), vectors(np.ones((600, 1024), np.float32)))
    files = {f"part{start}": {"id": range(start, start + 600)} | wide for start in (0, 600)}
    script = f"""
        import time
        import firesteel
        frame = spark.read.parquet({write_files(tmp_path, files, use_dictionary=False)!r})
        ids = []
        for batch in firesteel.batches(frame, 50):
            # For so long one task waits for the other's memory, before it gives way.
            time.sleep(0 if ids else 15)
            ids += batch["id"].tolist()
        assert sorted(ids) == list(range(1200))
    """
    settings = {"spark.firesteel.memory": "190m", "spark.sql.files.openCostInBytes": "128m"}
    assert "now run 1 at a time" in run_in_child(script, settings).stderr


@pytest.mark.every_line
@pytest.mark.parametrize("is_adaptive", [True, False])
@pytest.mark.parametrize("key", ["rand()", "xxhash64(id)"])
def test_lost_shuffle_output_never_moves_rows_unnoticed(spark, is_adaptive, key):
    settings = {
        "spark.sql.adaptive.enabled": is_adaptive,
        "spark.sql.adaptive.coalescePartitions.enabled": False,
    }
    tracker = spark._jvm.firesteel.testing.Environment.mapOutputs()

    def read():
        with conf(spark, settings):
            stream = firesteel.batches(spark.range(0, 4000, 1, 2).repartition(400, f.expr(key)), 1)
            rows = next(stream)["id"].tolist()
            # As the scheduler does when an executor is lost.
            tracker.removeOutputsOnExecutor("driver")
            tracker.incrementEpoch()
            return rows + [row for batch in stream for row in batch["id"].tolist()]

    if key == "rand()":
        with pytest.raises(Exception, match="Shuffle output was lost"):
            read()
    else:
        assert sorted(read()) == list(range(4000))
