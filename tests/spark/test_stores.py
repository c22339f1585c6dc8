"""Reading through file systems whose requests are slow."""

import os

import pytest

from spark.helpers import assert_nothing_held, run_for_metrics, wait_until, write
from support import answer, assert_parity, conf

ONE_TASK = {"spark.sql.files.minPartitionNum": 1}
SCHEMA = "id LONG, a LONG, b DOUBLE"
TOTALS = ["sum(id)", "sum(a)", "max(b)"]


def test_requests_are_few_concurrent_and_counted(spark, noise, slow_store):
    frame = spark.read.schema(SCHEMA).parquet(f"slow://{noise}").selectExpr(*TOTALS)
    with conf(spark, ONE_TASK):
        metrics = run_for_metrics(frame)
    size = os.path.getsize(noise)
    assert frame.collect() == spark.read.parquet(noise).selectExpr(*TOTALS).collect()
    assert slow_store.requests() <= 2 + size // 2**20
    assert slow_store.mostInFlight() > 1
    assert size * 0.99 < metrics["bytesRead"] <= slow_store.bytes() < size * 1.1


def test_neighbouring_columns_share_a_request(spark, tmp_path, slow_store):
    path = write(tmp_path / "t.parquet", {f"c{index}": range(5000) for index in range(60)})
    frame = spark.read.parquet(f"slow://{path}").selectExpr("max(struct(*))")
    slow_store.reset(20)
    run_for_metrics(frame)
    assert slow_store.requests() <= 3


def test_skipped_row_groups_and_columns_are_not_fetched(spark, noise, slow_store):
    frame = spark.read.schema("id LONG").parquet(f"slow://{noise}").where("id = 1234567")
    assert run_for_metrics(frame)["numOutputRows"] == 1
    assert slow_store.bytes() < os.path.getsize(noise) / 12


def test_limit_closes_streams_that_were_reading_ahead(spark, noise, slow_store):
    run_for_metrics(spark.read.schema(SCHEMA).parquet(f"slow://{noise}").limit(1))
    wait_until(lambda: slow_store.inFlight() == 0 and slow_store.openStreams() == 0)
    assert_nothing_held(spark)


def test_read_ahead_runs_as_the_tasks_user(spark, noise, slow_store):
    frame = spark.read.schema(SCHEMA).parquet(f"slow://{noise}")
    spark._jvm.firesteel.testing.Impersonation.readAs("guest", frame._jdf.queryExecution().toRdd())
    assert slow_store.requests() > 2
    assert slow_store.users() == "guest"


@pytest.mark.parametrize("denied", [False, True])
def test_failed_read_ahead_is_a_fault_of_the_file(spark, noise, slow_store, denied):
    def query():
        slow_store.reset(0)
        slow_store.failAfter(3, denied)
        return spark.read.schema(SCHEMA).parquet(f"slow://{noise}").selectExpr("count(a)")

    with conf(spark, ONE_TASK):
        failure = answer(spark, query)
        assert "noise.parquet" in failure.message
        assert ("denied" if denied else "the store is down") in failure.message
        with conf(spark, {"spark.sql.files.ignoreCorruptFiles": True}):
            assert (answer(spark, query).error is not None) == denied
    assert_nothing_held(spark)


def test_missing_remote_file(spark, tmp_path, slow_store):
    listed = spark.read.parquet("slow://" + write(tmp_path / "gone.parquet", {"id": [1]}))
    (tmp_path / "gone.parquet").unlink()
    assert_parity(spark, lambda: listed.select("id"), fails=True)
    with conf(spark, {"spark.sql.files.ignoreMissingFiles": True}):
        assert assert_parity(spark, lambda: listed.select("id")).rows == []
