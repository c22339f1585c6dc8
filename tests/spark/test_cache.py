"""Cached tables keep native blocks, are pruned by their statistics, and feed native operators."""

import pytest
from pyspark import StorageLevel

from spark.helpers import either_way, metrics_of, needs_spark_4, nodes, reader, write
from spark.test_columnar_input import ALL_TYPES
from support import STOCK, answer, assert_native, assert_same, conf, run_in_child

OFF = {"spark.firesteel.enabled": False}


@pytest.fixture(autouse=True)
def _no_cache(spark):
    yield
    spark.catalog.clearCache()


def stock_answer(spark, query):
    with conf(spark, STOCK):
        return answer(spark, query)


@either_way
@pytest.mark.every_line
@pytest.mark.parametrize("source", ["native", "rows"])
def test_every_type_is_read_back_with_firesteel_on_and_off(spark, source):
    def table():
        rows = spark.sql(ALL_TYPES).where("id < 700").selectExpr("*", "NULL AS nothing")
        return rows.repartition(2, "id") if source == "native" else rows.selectExpr("*", "explode(array(1))")

    want = stock_answer(spark, table)
    with conf(spark, {"spark.firesteel.operator.generate": False}):
        table().persist(StorageLevel.DISK_ONLY).count()
    got = answer(spark, lambda: table().where("id + 1 > 0"))
    assert_native(got.plan, "FromCache")
    assert_same(got, want)
    assert_same(stock_answer(spark, table), want)


@pytest.mark.parametrize("filled", [{}, OFF], ids=["filled-on", "filled-off"])
@pytest.mark.parametrize("read", [{}, OFF], ids=["read-on", "read-off"])
def test_either_format_is_read_under_any_setting(spark, filled, read):
    numbers = spark.range(100).selectExpr("id", "id % 3 AS k")
    with conf(spark, filled):
        assert numbers.cache().count() == 100
    with conf(spark, read):
        assert sorted(map(tuple, numbers.groupBy("k").sum("id").collect())) == [
            (0, 1683),
            (1, 1617),
            (2, 1650),
        ]


def test_switched_off_between_caching_and_filling(spark):
    numbers = spark.range(100).selectExpr("id * 2 AS n").cache()
    with conf(spark, OFF):
        assert numbers.groupBy().sum().collect()[0][0] == 9900
    assert numbers.groupBy().max().collect()[0][0] == 198


@pytest.mark.parametrize(
    ("condition", "rows_read"),
    [
        ("id = 35", 10),
        ("s >= 's95'", 10),
        ("s LIKE 's1%'", 10),
        ("d > 500", 10),
        ("d IS NULL", 10),
        ("id < 0", 0),
    ],
)
def test_statistics_prune_batches(spark, tmp_path, condition, rows_read):
    reals = [{7: float("nan"), 55: None}.get(row, 1.0 * row) for row in range(100)]
    columns = {"id": range(100), "s": [f"s{row:02}" for row in range(100)], "d": reals}
    read = reader(spark, write(tmp_path / "t.parquet", columns))
    want = stock_answer(spark, lambda: read().where(condition))
    with conf(spark, {"spark.sql.inMemoryColumnarStorage.batchSize": 10}):
        frame = read().cache().where(condition)
        assert_same(answer(spark, lambda: frame), want)
    (entry,) = nodes(frame, "FiresteelFromCacheExec")
    assert metrics_of(entry)["numOutputRows"] == rows_read


@pytest.mark.parametrize("condition", ["int(s) > 0 AND id >= 10000", "rand(1) < 0.5 AND id > 9000"])
def test_filter_skips_the_rows_that_it_skips_in_spark(spark, condition):
    def query():
        rows = spark.range(0, 30_000, 1, 1).selectExpr("id", "if(id = 9000, 'n/a', string(id)) AS s")
        return rows.cache().where(condition)

    want = stock_answer(spark, query)
    spark.catalog.clearCache()
    got = answer(spark, query)
    assert_native(got.plan, "FromCache")
    assert want.rows
    assert_same(got, want)


def test_size_steers_joins_as_in_spark(spark):
    def size():
        table = spark.sql(ALL_TYPES).drop("floats", "nested").cache()
        table.count()
        statistics = table.select("*")._jdf.queryExecution().optimizedPlan().stats()
        table.unpersist()
        return int(str(statistics.sizeInBytes()))

    with conf(spark, OFF):
        want = size()
    assert size() == want


@needs_spark_4
def test_collated_column_keeps_sparks_format(spark):
    table = spark.sql("SELECT if(id = 0, 'a', 'B') COLLATE UTF8_LCASE AS s FROM range(0, 2, 1, 1)").cache()
    assert table.where("s = 'b'").count() == table.where("s = 'A'").count() == 1


@pytest.mark.full
def test_kryo_that_requires_registration():
    script = """
        from pyspark import StorageLevel
        table = spark.range(99).selectExpr("id", "string(id) s", "id / 3D d").persist(StorageLevel.DISK_ONLY)
        total = table.where("s > '5'").groupBy().count()
        assert total.collect()[0][0] == 53
        support.assert_native(total, "FromCache")
    """
    kryo = "org.apache.spark.serializer.KryoSerializer"
    run_in_child(script, {"spark.serializer": kryo, "spark.kryo.registrationRequired": "true"})


@pytest.mark.full
def test_users_own_serializer_stays():
    own = "org.apache.spark.sql.execution.columnar.DefaultCachedBatchSerializer"
    script = """
        total = spark.range(9).selectExpr("string(id) s").cache().groupBy("s").count()
        assert len(total.collect()) == 9
        support.assert_native(total, "FromRows")
    """
    run_in_child(script, {"spark.sql.cache.serializer": own})
