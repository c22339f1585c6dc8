"""Aggregate functions keep Spark's buffers, and work beside Spark's operators. tests/sql has their values."""

import pytest
from pyspark.sql import functions as f

from spark.helpers import either_way, needs_spark_4
from spark.plans import operators, run
from support import INSTR_OFF, STOCK, assert_parity, conf

ROWS = """SELECT id, id % 5 AS k, IF(id % 7 = 0, NULL, pmod(hash(id), 40) - 9) AS n, sin(id) AS d,
  CAST(hash(id) % 30 * 1e15 AS DECIMAL(25, 2)) AS wide, IF(id % 6 = 0, NULL, 's' || hash(id) % 20) AS s,
  named_struct('a', id % 3, 'b', array(string(id % 4), NULL)) AS r, map(id, array(id % 2)) AS m
  FROM range(0, 900, 1, 3)"""

BUFFERS = """collect_list(n), collect_list(s), collect_list(m), collect_list(wide), collect_list(n > 0),
  collect_set(n), collect_set(s), collect_set(binary(s)), collect_set(r), collect_set(d), mode(n), mode(s),
  mode(wide), median(n), median(float(d)), median(wide), percentile(tinyint(n), array(0.1, 0.9), k + 1),
  percentile_approx(d, array(0.2, 0.7), 30), approx_count_distinct(d), max_by(m, r), min(r), last(m),
  bit_xor(n), skewness(d), kurtosis(d), corr(d, n), covar_pop(d, n), regr_slope(d, n)"""


@pytest.fixture(scope="module", autouse=True)
def table(spark, tmp_path_factory):
    """The view `t`, in three files that are three partitions."""
    folder = str(tmp_path_factory.mktemp("aggregates") / "t")
    with conf(spark, STOCK):
        spark.sql(ROWS).write.parquet(folder)
    spark.read.parquet(folder).createOrReplaceTempView("t")
    with conf(
        spark, INSTR_OFF | {"spark.sql.files.minPartitionNum": 3, "spark.sql.files.maxPartitionBytes": "4m"}
    ):
        yield
    spark.catalog.dropTempView("t")


@pytest.mark.every_line
@either_way
def test_buffers_of_several_tasks_merge_as_in_spark(spark):
    run(spark, f"SELECT k, {BUFFERS} FROM t GROUP BY k", native="Aggregate")


@pytest.mark.every_line
def test_sparks_buffers_feed_a_native_final_aggregate(spark):
    query = f"SELECT k, {BUFFERS}, sum(instr(s, '1')) FROM t GROUP BY k"
    assert operators(run(spark, query, stays=["ObjectHashAggregate"]))[0] == "FiresteelAggregate"


@pytest.mark.every_line
def test_native_buffers_feed_sparks_final_aggregate(spark):
    query = f"SELECT k, {BUFFERS}, instr(string(min(id)), '1') FROM t GROUP BY k"
    assert operators(run(spark, query, stays=["ObjectHashAggregate"]))[0] == "ObjectHashAggregate"


@either_way
def test_collecting_keeps_the_order_that_was_asked_for(spark):
    def query():
        ordered = spark.table("t").repartition("k").sortWithinPartitions(f.desc("d"))
        return ordered.groupBy("k").agg(f.collect_list("id"), f.max_by("id", "n"))

    run(spark, query, native=("Sort", "Aggregate"))


def test_collecting_keeps_the_order_of_more_groups_than_sparks_table_holds(spark):
    ordered = spark.table("t").coalesce(1).sortWithinPartitions(f.desc("id"))
    lists = ordered.groupBy(f.col("id") % 300).agg(f.collect_list("id")).collect()
    assert dict(lists) == {key: [key + 600, key + 300, key] for key in range(300)}


@pytest.mark.parametrize(
    "frame",
    [
        "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
        "ROWS UNBOUNDED PRECEDING",
        "ROWS BETWEEN 40 PRECEDING AND 2 PRECEDING",
    ],
)
def test_they_work_over_a_window(spark, frame):
    calls = """collect_list(s) collect_set(k) collect_set(n%4) mode(n>0) percentile(n,0.3)
      approx_count_distinct(d) max_by(m,r) min(r) first(m) last(r,true) bit_xor(n) kurtosis(d)
      covar_pop(d,n)"""
    columns = ", ".join(f"{call} OVER w" for call in calls.split())
    run(spark, f"SELECT {columns} FROM t WINDOW w AS (PARTITION BY k ORDER BY id {frame})", native="Window")


@either_way
def test_duplicates_are_dropped_from_rows_of_any_type(spark):
    def query():
        rows = spark.table("t").withColumn("interval", f.expr("make_interval(0, 1, 0, n)"))
        rows = rows.withColumn("floats", f.array("d", f.lit(None))).withColumn("nothing", f.lit(None))
        return rows.dropDuplicates(["r", "k"]).withColumn("interval", f.col("interval").cast("string"))

    run(spark, query, native="Aggregate")


@needs_spark_4
def test_maps_with_the_same_entries_are_one_key(spark):
    key = "IF(id % 2 = 0, map(1, r, 2, NULL), map(2, NULL, 1, r))"
    query = f"SELECT key, count(*) FROM (SELECT {key} AS key FROM t) GROUP BY key"
    assert len(assert_parity(spark, query, native="Aggregate", fails=False).rows) == 12


@needs_spark_4
def test_spark_makes_the_results_that_kernels_cannot_hold(spark):
    query = """SELECT k, collect_list(collate(s, 'UTF8_LCASE')), to_json(last(v)),
      listagg(id, ',') WITHIN GROUP (ORDER BY collate(s, 'UNICODE'), id)
      FROM (SELECT *, parse_json(string(n)) AS v FROM t) GROUP BY k"""
    run(spark, query, native="Aggregate")


@pytest.mark.every_line
@pytest.mark.parametrize("rows", ["t", "t WHERE n > 99"])
def test_bloom_filter_has_sparks_bytes(spark, rows):
    def query():
        frame = spark.sql(f"SELECT xxhash64(id) AS hash, int(n) AS n FROM {rows}")
        return frame.select(*(spark_bloom_filter(spark, name) for name in frame.columns))

    assert_parity(spark, query, native="Aggregate", fails=False)


def spark_bloom_filter(spark, column):
    """Spark has no SQL name for the function."""
    sizes = [f.lit(size).cast("long") for size in (500, 3000)]
    if spark.version >= "4":
        from pyspark.sql.internal import InternalFunction

        return InternalFunction._invoke_internal_function_over_columns("bloom_filter_agg", column, *sizes)
    arguments = [argument._jc.expr() for argument in (f.col(column), *sizes)]
    function = spark._jvm.org.apache.spark.sql.catalyst.expressions.aggregate.BloomFilterAggregate(*arguments)
    return type(sizes[0])(spark._jvm.org.apache.spark.sql.Column(function.toAggregateExpression()))
