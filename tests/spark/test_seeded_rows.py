"""A seeded sample picks Spark's rows, whatever would place or order them otherwise below it."""

import pytest
from pyspark.sql import functions as f

from spark.helpers import either_way, needs_spark_4, reader, write
from support import assert_native, assert_parity, conf
from support.plans import executed_plan

ROWS = 400

PICKS = {
    "randomSplit": lambda rows: rows.randomSplit([0.8, 0.2], 42)[1],
    "sample": lambda rows: rows.sample(fraction=0.2, seed=42),
    "sampleBy": lambda rows: rows.sampleBy(f.col("id") % 2, {0: 0.1, 1: 0.3}, 42),
    "rand": lambda rows: rows.where(f.rand(42) < 0.2),
}
BELOW = {
    "round robin": lambda rows: rows.repartition(8),
    "aggregate": lambda rows: rows.groupBy("id").count(),
    "merge join": lambda rows: rows.join(rows.hint("merge"), "id"),
}


@pytest.mark.parametrize("below", BELOW)
@pytest.mark.parametrize("pick", PICKS)
def test_same_rows_are_picked(spark, tmp_path, pick, below):
    read = reader(spark, write(tmp_path / "t.parquet", {"id": [row * 7 % ROWS for row in range(ROWS)]}))
    got = assert_parity(spark, lambda: PICKS[pick](BELOW[below](read())), native="Scan", fails=False)
    assert ROWS * 0.1 < len(got.rows) < ROWS * 0.3


VALUES = {
    "numbers": "id % 2 = 0, tinyint(id % 99), smallint(id), int(-id), float(id / 3), id / 7, NULL",
    "decimals": "decimal(id), cast(if(id % 3 = 0, NULL, -id * id * id) AS DECIMAL(30, 9))",
    "text": "if(id % 5 = 0, NULL, repeat('é', int(id % 11))), binary(string(id % 9))",
    "times": "date_add(DATE '2020-01-01', int(id)), timestamp_seconds(id), make_dt_interval(int(id))",
    "arrays": """array(tinyint(id % 9), NULL), array(id > 9), array(string(id), NULL), slice(array(id), 2, 1),
        array(cast(id AS DECIMAL(25, 2)), NULL), array(array(float(id)), NULL)""",
    "structs and maps": """if(id % 4 = 0, NULL, struct(id, string(id), cast(NULL AS DECIMAL(20, 0)))),
        map(string(id), struct(array(id)), 'none', NULL)""",
}


@pytest.mark.parametrize(("values", "partitions"), list(zip(VALUES, [2, 3, 7, 8, 5, 16], strict=True)))
def test_round_robin_puts_each_row_where_spark_does(spark, tmp_path, values, partitions):
    rows = spark.sql(f"SELECT {VALUES[values]} FROM range(0, 200, 1, 3)")
    rows = rows.toDF(*(f"c{number}" for number in range(len(rows.columns))))

    def query():
        return rows.repartition(partitions).withColumn("place", f.monotonically_increasing_id())

    assert_parity(spark, query, native="Shuffle", fails=False)


@pytest.mark.parametrize("pick", PICKS)
def test_same_rows_are_picked_from_a_cached_repartition(spark, tmp_path, pick):
    """The cache is filled without knowing of the sample."""
    read = reader(spark, write(tmp_path / "t.parquet", {"id": range(ROWS)}))

    def picked(enabled):
        with conf(spark, {"spark.firesteel.enabled": enabled}):
            cached = read().repartition(8).cache()
            try:
                assert cached.count() == ROWS
                assert ("FiresteelShuffleExchange" in executed_plan(cached)) == enabled
                return sorted(PICKS[pick](cached).collect())
            finally:
                cached.unpersist(blocking=True)

    assert picked(True) == picked(False)


@either_way
def test_exchange_that_a_sample_shares_with_another_reader(spark, tmp_path):
    read = reader(spark, write(tmp_path / "t.parquet", {"id": [row * 7 % ROWS for row in range(ROWS)]}))

    def query():
        joined = read().join(read().hint("merge"), "id").repartition(3, "id")
        return joined.union(joined.sample(fraction=0.2, seed=42))

    assert "ReusedExchange" in assert_parity(spark, query, fails=False).plan


def test_value_without_a_seed_leaves_the_operators_below_it_native(spark, tmp_path):
    path = write(tmp_path / "t.parquet", {"id": range(ROWS)})
    rows = spark.read.parquet(path)
    ids = rows.distinct().join(rows, "id").selectExpr("id", "rand()", "uuid()")
    assert len(ids.collect()) == ROWS
    assert_native(ids, "Aggregate", "Shuffle", "Join")


def test_seeded_filter_before_a_condition_that_skips_row_groups(spark, tmp_path):
    path = write(tmp_path / "t.parquet", {"id": range(ROWS)}, row_group_size=50)
    query = f"SELECT id FROM parquet.`{path}` WHERE rand(1) < 0.5 AND id > 123"
    got = assert_parity(spark, query, native=False, pushdown=True)
    assert "depends on which rows Spark's reader skips" in got.plan


@needs_spark_4
def test_seeded_uuid_above_a_join(spark, tmp_path):
    table = f"parquet.`{write(tmp_path / 't.parquet', {'id': [row * 7 % 40 for row in range(40)]})}`"
    query = f"SELECT /*+ MERGE(b) */ id, uuid({{}}) FROM {table} a JOIN {table} b USING (id)"
    assert_parity(spark, query.format(42), fails=False)
    unseeded = spark.sql(query.format(""))
    assert len(unseeded.collect()) == 40
    assert_native(unseeded, "Join")


@either_way
def test_partitions_are_still_pruned_below_a_sample(spark, tmp_path):
    for day in range(4):
        write(tmp_path / f"facts/day={day}/0.parquet", {"id": range(day, 40, 4)})
    spark.range(4).selectExpr("int(id) AS day", "id AS tag").write.parquet(str(tmp_path / "days"))
    query = f"""SELECT /*+ BROADCAST(d) */ id, rand(1) FROM parquet.`{tmp_path}/facts` JOIN (
        SELECT day, max(tag) FROM parquet.`{tmp_path}/days` WHERE tag = 3 GROUP BY day) d USING (day)"""
    got = assert_parity(spark, query, fails=False)
    assert "dynamicpruningexpression(day" in got.plan, got.plan
    assert "ReusedExchange" in got.plan, got.plan


@either_way
@pytest.mark.every_line
def test_two_uses_of_a_sample_without_a_seed_share_their_exchange(spark, tmp_path):
    path = write(tmp_path / "t.parquet", {"id": range(ROWS)})
    query = f"""WITH picked AS (SELECT id FROM parquet.`{path}` TABLESAMPLE (50 PERCENT))
        SELECT /*+ MERGE(a) */ count_if(a.id IS NULL OR b.id IS NULL)
        FROM picked a FULL JOIN picked b ON a.id = b.id"""
    assert assert_parity(spark, query, native="Sample", fails=False).rows == [[0]]
