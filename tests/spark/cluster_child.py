"""The work of test_cluster.py, which runs as the driver of a standalone cluster."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pyspark import TaskContext
from pyspark.sql import functions as f

from bench import datasets
from spark import write_child
from spark.helpers import wait_until
from spark.plans import left_to_spark
from support import NATIVE_WRITES, answer, assert_native, conf
from support.plans import SIMPLE_PLANS, last_plan
from support.written import listing


def register(spark, scale):
    for table, path in datasets.tpch(scale).items():
        spark.read.parquet(path).createOrReplaceTempView(table)
    wait_until(lambda: len(executors(spark)) == 2, seconds=120)


def executors(spark):
    known = spark._jsc.sc().statusStore().executorList(True)
    return [item for item in map(known.apply, range(known.size())) if item.id() != "driver"]


def rows_of(spark, text):
    result = answer(spark, text)
    assert result.error is None, result.message
    assert left_to_spark(result.plan) == [], result.plan
    return result.rows


def run_queries(spark, scale, texts):
    register(spark, scale)
    rows = [rows_of(spark, text) for text in texts]
    assert all(executor.totalShuffleWrite() > 0 for executor in executors(spark))
    return rows


def lose_an_executor(spark, text, worker_pid):
    """Kills an executor that holds shuffle output of the running query. Returns the query's rows."""
    before = {executor.id(): executor.totalShuffleWrite() for executor in executors(spark)}

    def writers():
        return [item.id() for item in executors(spark) if item.totalShuffleWrite() > before[item.id()]]

    with ThreadPoolExecutor() as pool:
        rows = pool.submit(rows_of, spark, text)
        wait_until(writers, seconds=120)
        victim = writers()[0]
        os.kill(executor_pid(worker_pid, victim), signal.SIGKILL)
        assert not rows.done(), "the query ended too soon"
        result = rows.result()
    assert victim not in [executor.id() for executor in executors(spark)]
    return result


def executor_pid(worker_pid, executor_id):
    """Among the children of the worker that the test started."""
    children = [
        pid
        for task in Path(f"/proc/{worker_pid}/task").iterdir()
        for pid in (task / "children").read_text().split()
    ]
    wanted = f"\0--executor-id\0{executor_id}\0"
    (pid,) = (pid for pid in children if wanted in Path(f"/proc/{pid}/cmdline").read_text())
    return int(pid)


def write_beside_failures(spark, folder, worker_pid):
    """What is left of a write whose slow task runs twice, and of one that loses an executor."""
    wait_until(lambda: len(executors(spark)) == 3, seconds=120)

    def write(frame, name):
        with conf(spark, SIMPLE_PLANS | NATIVE_WRITES | write_child.SMALL_ROW_GROUPS):
            frame.write.parquet(f"{folder}/{name}")
        assert_native(last_plan(spark), "Write")
        return write_child.count_in_spark(spark, f"{folder}/{name}"), listing(Path(folder, name))

    @f.udf("long")
    def stalling(row):
        if row == write_child.ROWS - 1 and TaskContext.get().attemptNumber() == 0:
            time.sleep(90)
            Path(folder, "no-second-copy").touch()
        return row

    speculated = write(write_child.noise(spark, tasks=4).withColumn("id", stalling("id")), "speculated")
    assert not Path(folder, "no-second-copy").exists()
    victim = next(it.id() for it in executors(spark) if it.hostPort().startswith("127.0.0.1"))
    with ThreadPoolExecutor() as pool:
        killed = pool.submit(write, write_child.noise(spark, rows=8_000_000, tasks=4), "killed")
        wait_until(lambda: len(list(Path(folder, "killed").rglob("*.parquet"))) >= 2, seconds=120)
        os.kill(executor_pid(worker_pid, victim), signal.SIGKILL)
        assert not killed.done(), "the write ended too soon"
        return speculated, killed.result()
