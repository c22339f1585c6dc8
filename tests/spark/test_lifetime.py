"""Native memory is given back however a task ends, and a kill ends native work."""

import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from spark.helpers import assert_nothing_held, run_for_metrics, wait_until, write
from support import answer, assert_native, native_memory


@pytest.fixture(autouse=True)
def nothing_held(spark):
    yield
    assert_nothing_held(spark)


def test_whole_scan(spark, noise):
    assert run_for_metrics(spark.read.parquet(noise).selectExpr("sum(a)"))["peakMemory"] > 0


def test_limit(spark, noise):
    frame = spark.read.parquet(noise).limit(3)
    assert run_for_metrics(frame)["numOutputRows"] < 10_000


def test_failure_in_an_operator_above(spark, noise):
    result = answer(spark, f"SELECT sum(IF(id = 5000, raise_error('stop'), a)) FROM parquet.`{noise}`")
    assert_native(result.plan)
    assert "stop" in result.message


def test_python_worker_that_is_fed_after_its_task_ends(spark, noise):
    # With coalesce, Spark 3.5 opens the scan on the thread that feeds Python, and ends it from another.
    double = F.udf(lambda value: value * 2, "long")
    for _ in range(3):
        frame = spark.read.parquet(noise).coalesce(1).select(double("id").alias("x")).where("x >= 0").limit(2)
        assert len(frame.collect()) == 2
        assert_native(frame)


def test_helper_thread_keeps_its_batch_until_it_ends(spark, noise):
    frame = spark.read.parquet(noise)
    assert_native(frame)
    batches = frame._jdf.queryExecution().toRdd()
    reader = spark._jvm.firesteel.testing.LateReader.startInTask(batches)
    memory = native_memory(spark)
    assert (memory.openFragments(), memory.liveBatches()) == (0, 1)
    assert reader.finish() == str(list(range(100)))


def seconds_to_stop(spark, frame, is_working, interrupt, group="doomed"):
    """Cancels the query once it is working, and returns how long its fragments then stayed open."""
    assert_native(frame)

    def run():
        spark.sparkContext.setJobGroup(group, "", interruptOnCancel=interrupt)
        frame.collect()

    with ThreadPoolExecutor(1) as background:
        outcome = background.submit(run)
        wait_until(lambda: native_memory(spark).openFragments() > 0 and is_working())
        started = time.monotonic()
        spark.sparkContext.cancelJobGroup(group)
        wait_until(lambda: native_memory(spark).openFragments() == 0)
        seconds = time.monotonic() - started
        with pytest.raises(Exception, match="cancelled"):
            outcome.result()
    return seconds


@pytest.mark.parametrize("interrupt", [False, True])
def test_kill_while_the_store_stalls(spark, noise, slow_store, interrupt):
    frame = spark.read.schema("a LONG").option("ignoreCorruptFiles", True).parquet(f"slow://{noise}")
    slow_store.reset(60_000)
    assert seconds_to_stop(spark, frame, lambda: slow_store.inFlight() > 0, interrupt) < 1
    slow_store.reset(0)
    wait_until(lambda: slow_store.openStreams() == 0)


def test_kill_while_native_code_finds_no_rows(spark, tmp_path):
    # One row group, and a native filter that takes many seconds to drop all of its rows.
    texts = pa.repeat("ab" * 30, 4_000_000)
    path = write(
        tmp_path / "t.parquet",
        {"s": texts},
        use_dictionary=False,
        compression="zstd",
        row_group_size=len(texts),
    )
    condition = " OR ".join(f"contains(s, 'ab{number}ab')" for number in range(150))
    frame = spark.read.parquet(path).where(condition)
    assert seconds_to_stop(spark, frame, lambda: native_memory(spark).reservedBytes() > 0, False) < 1


def test_kill_during_a_join_that_finds_no_rows(spark, noise):
    rows = spark.read.parquet(noise)
    few = rows.where("id < 100000").selectExpr("a AS other").hint("broadcast")
    frame = rows.join(few, rows.a + few.other < 0)
    assert seconds_to_stop(spark, frame, lambda: is_joining(spark), False, "join") < 1


def is_joining(spark):
    """The join's job comes after that of its broadcast."""
    return len(spark.sparkContext.statusTracker().getJobIdsForGroup("join")) > 1
