"""The native shuffle partitions as Spark does, takes no more disk, and keeps adaptive execution working."""

import pytest
from pyspark.sql import functions as f

from spark.helpers import (
    AQE,
    assert_nothing_held,
    metrics_of,
    nodes,
    save,
    write,
)
from spark.plans import run
from support import STOCK, answer, conf, run_in_child, spark_line

ROWS = 20_000
KEYS = {
    "tiny": "tinyint(id % 200 - 100)",
    "i": "if(id % 9 = 0, NULL, hash(id))",
    "f": "float(array(0D, -0D, double('NaN'), id / 7)[int(id % 4)])",
    "small": "cast(id / 3 AS DECIMAL(12, 2))",
    "wide": "cast(xxhash64(id) AS DECIMAL(30, 5))",
    "s": "if(id % 7 = 0, NULL, repeat('é', int(id % 5)) || id % 50)",
    "day": "date_add(DATE '2020-01-01', int(id % 900))",
    "nested": "struct(array(id, NULL), id % 2 = 0 AS even)",
}


@pytest.fixture(scope="module", autouse=True)
def table(spark, tmp_path_factory):
    rows = spark.range(ROWS).selectExpr("id", *(f"{text} AS {name}" for name, text in KEYS.items()))
    with conf(spark, STOCK):
        spark.read.parquet(save(rows, tmp_path_factory.mktemp("shuffle") / "t")).createOrReplaceTempView("t")
    yield
    spark.catalog.dropTempView("t")
    assert_nothing_held(spark)


def with_partitions(frame):
    return frame.select("id", f.spark_partition_id().alias("part"))


@pytest.mark.parametrize(
    "keys", [["id", "tiny", "i"], ["f"], ["small", "wide"], ["s", "day"], ["nested"]], ids="+".join
)
def test_rows_go_to_sparks_partitions(spark, keys):
    run(
        spark,
        lambda: with_partitions(spark.table("t").where("id < 2000").repartition(13, *keys)),
        native=("Shuffle", "Project"),
    )


def test_sparks_shuffle_meets_a_native_one(spark):
    settings = {"spark.firesteel.operator.fromRows": False, "spark.sql.autoBroadcastJoinThreshold": -1}
    with conf(spark, settings | {"spark.sql.shuffle.partitions": 7, AQE: False}):
        query = "SELECT t.s, r.id FROM t JOIN range(500) r ON t.id = r.id"
        plan = run(spark, query, stays=["Range", "Exchange", "Sort", "SortMergeJoin", "Project"])
    assert "FiresteelShuffleExchange" in plan


def test_ranges_are_in_order_and_even(spark):
    frame = with_partitions(spark.table("t").repartitionByRange(5, f.desc("id")))
    ranges = frame.groupBy("part").agg(f.min("id"), f.max("id"), f.count("*")).orderBy("part").collect()
    assert [row[2] for row in ranges] == [ROWS - 1] + [row[1] - 1 for row in ranges[:-1]]
    assert len(ranges) == 5
    assert all(ROWS / 10 < row[3] < ROWS / 3 for row in ranges)


def test_round_robin_ignores_the_order_of_its_input(spark):
    """A retried task may see its rows in another order, and must deal them out alike."""

    def dealt(order):
        ordered = (
            spark.table("t")
            .where("id < 3000")
            .rdd.coalesce(1)
            .mapPartitions(order)
            .toDF(spark.table("t").schema)
        )
        frame = ordered.repartition(4).select("id", "s", "f", f.spark_partition_id().alias("part"))
        rows = sorted((row.id, row.part) for row in frame.collect())
        assert len(nodes(frame, "FiresteelShuffleExchangeExec")) == 1
        return rows

    forwards = dealt(lambda rows: rows)
    assert forwards == dealt(lambda rows: reversed(list(rows)))
    assert [part for _, part in forwards].count(0) == 750


@pytest.mark.parametrize("partitions", [8, pytest.param(2000, marks=pytest.mark.full)])
def test_blocks_take_no_more_disk_than_sparks_rows(spark, partitions):
    def written(settings, kind):
        with conf(spark, settings):
            frame = spark.table("t").repartition(partitions, "id").select(f.hash("*", f.expr("rand()")))
            assert len(frame.collect()) == ROWS
        (exchange,) = map(metrics_of, nodes(frame, kind))
        assert exchange["shuffleRecordsWritten"] == ROWS
        return exchange["shuffleBytesWritten"]

    assert written({}, "FiresteelShuffleExchangeExec") <= written(STOCK, "ShuffleExchangeExec")


needs_checksums = pytest.mark.skipif(spark_line() < "4.1", reason="Spark has no checksums of rows")


def row_checksums(spark, frame):
    """What each map task of the frame's last native shuffle has told the scheduler."""
    with conf(spark, {"spark.sql.shuffle.orderIndependentChecksum.enabled": True}):
        frame.collect()
    exchange = nodes(frame, "FiresteelShuffleExchangeExec")[0]
    shuffles = spark._jvm.firesteel.testing.Environment.mapOutputs().shuffleStatuses()
    return [status.checksumValue() for status in shuffles.apply(exchange.shuffleId()).mapStatuses()]


@needs_checksums
@pytest.mark.every_line
@pytest.mark.parametrize("partitions", [3, 50])
def test_row_checksums_tell_other_rows_from_the_same_in_another_order(spark, partitions):
    def checksums(order, change="id"):
        rows = spark.table("t").coalesce(1).sortWithinPartitions(order).where("id + rand() >= 0")
        return row_checksums(spark, rows.withColumn("v", f.expr(change)).repartition(partitions, "s"))

    first = checksums("id")
    assert all(first)
    assert checksums("wide") == first
    assert checksums("id", "if(id = 77, NULL, id)") != first


@needs_checksums
def test_row_checksums_of_a_partial_aggregate_do_not_depend_on_its_order(spark):
    def checksums(order):
        rows = spark.range(0, 400_000, 1, 2).sortWithinPartitions(f.expr(order)).where("id + rand() >= 0")
        return row_checksums(spark, rows.groupBy(f.expr("id % 90000")).count().where("count > 3"))

    with conf(spark, {AQE: False}):
        first = checksums("id")
        assert all(first)
        assert checksums("hash(id)") == first


@needs_checksums
def test_rows_that_are_dealt_out_unsorted_have_checksums(spark):
    with conf(spark, {"spark.sql.execution.sortBeforeRepartition": False}):
        assert all(row_checksums(spark, spark.table("t").groupBy("id").count().repartition(4)))


@pytest.mark.every_line
def test_large_rows_go_through_the_sorting_writer_in_pieces(spark):
    def query():
        rows = spark.range(0, 30, 1, 2).selectExpr("id", "repeat(string(id), int(id % 7) * 300000) AS s")
        return rows.repartition(40, f.expr("id % 3")).selectExpr("id", "crc32(s)")

    run(spark, query, native="Shuffle")
    frame = query()
    frame.collect()
    (exchange,) = map(metrics_of, nodes(frame, "FiresteelShuffleExchangeExec"))
    assert exchange["shuffleRecordsWritten"] == 30
    assert exchange["dataSize"] > 30_000_000


@needs_checksums
def test_stage_that_repeats_needs_no_row_checksums(spark):
    assert not any(row_checksums(spark, spark.table("t").repartition(3, "s")))


@pytest.mark.every_line
@pytest.mark.parametrize(("partitions", "writer"), [(8, "BypassMergeSort"), (200, "Serialized")])
def test_many_partitions_go_through_sparks_sorting_writer(spark, partitions, writer):
    def query():
        return with_partitions(spark.table("t").repartition(partitions, "s"))

    run(spark, query, native="Shuffle")
    frame = query()
    frame.collect()
    (exchange,) = nodes(frame, "FiresteelShuffleExchangeExec")
    dependency = exchange.executeColumnar().blocks().dependencies().head().rdd().dependencies().head()
    assert dependency.shuffleHandle().getClass().getSimpleName() == f"{writer}ShuffleHandle"


def test_small_partitions_are_coalesced(spark):
    with conf(spark, {"spark.sql.shuffle.partitions": 50}):
        assert "AQEShuffleRead coalesced" in run(
            spark, "SELECT s, count(*) FROM t GROUP BY s", native="Shuffle"
        )


@pytest.mark.parametrize("limit", [5, ROWS + 1])
def test_limit_above_an_exchange(spark, limit):
    got = answer(spark, f"SELECT count(*) FROM (SELECT /*+ REPARTITION(2, id) */ id FROM t LIMIT {limit})")
    assert got.rows == [[min(limit, ROWS)]]
    assert "FiresteelShuffleExchange hash" in got.plan


@pytest.mark.full
def test_damaged_shuffle_file_gives_no_wrong_row(tmp_path):
    """In a Spark of its own: after a failed fetch, a local Spark's heartbeats fail until it exits."""
    path = write(
        tmp_path / "t.parquet", {"id": range(ROWS), "i": [row * 7919 % 10007 for row in range(ROWS)]}
    )
    script = f"""
        from pathlib import Path
        from spark.helpers import assert_nothing_held, nodes

        table = spark.read.parquet("{path}")
        frame = table.repartition(2, "id")
        rows = frame.collect()
        (exchange,) = nodes(frame, "FiresteelShuffleExchangeExec")
        folders = spark._jvm.firesteel.testing.Environment.disk().localDirs()
        name = f"*/shuffle_{{exchange.shuffleId()}}_*.data"
        (path,) = (path for folder in folders for path in Path(folder.getPath()).glob(name))
        data = bytearray(path.read_bytes())
        data[len(data) // 4] ^= 1
        path.write_bytes(data)
        again = support.answer(spark, lambda: frame)
        # Spark either runs the lost stage again, or gives up.
        assert again.error is not None or sorted(again.rows, key=str) == sorted(map(list, rows), key=str)
        assert table.count() == {ROWS}
        assert_nothing_held(spark)"""
    run_in_child(script, {AQE: "false"})
