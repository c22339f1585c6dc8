"""Native operators other than joins give Spark's rows, and what stays with Spark says why."""

import re
from decimal import Decimal

import pyarrow as pa
import pytest
from pyspark.sql import functions as f

from spark.helpers import (
    AQE,
    assert_nothing_held,
    either_way,
    explain,
    from_rows,
    metrics_of,
    needs_spark_4,
    nodes,
    write,
)
from spark.plans import operators, run
from support import INSTR_OFF, assert_parity, conf

ANSI = "spark.sql.ansi.enabled"
ROWS = 3000


@pytest.fixture(scope="module", autouse=True)
def table(spark, tmp_path_factory):
    """The view `t`, in three files that are three partitions."""
    folder = tmp_path_factory.mktemp("operators")
    doubles = [0.0, -0.0, float("nan"), None, 1.5, -2.25, 8.0]
    for part in range(3):
        ids = range(part * ROWS // 3, (part + 1) * ROWS // 3)
        columns = {
            "id": list(ids),
            "k": pa.array([i % 7 if i % 11 else None for i in ids], pa.int32()),
            "s": [f"s{i % 13}" if i % 5 else None for i in ids],
            "d": [doubles[i % 7] for i in ids],
            "m": pa.array([Decimal(i % 97) / 4 if i % 9 else None for i in ids], pa.decimal128(12, 2)),
            "xs": [[i % 3, None] if i % 4 else None for i in ids],
        }
        write(folder / f"{part}.parquet", columns)
    spark.read.parquet(str(folder)).createOrReplaceTempView("t")
    partitions = {"spark.sql.files.minPartitionNum": 3, "spark.sql.files.maxPartitionBytes": "1m"}
    with conf(spark, partitions | INSTR_OFF):
        yield str(folder)
    spark.catalog.dropTempView("t")
    assert_nothing_held(spark)


NATIVE = {
    "filter and project": "SELECT id + 1, s, xs FROM t WHERE k > 2 AND (s = 's1' OR d < 1)",
    "no columns": "SELECT count(*) FROM t WHERE k = 1",
    "functions": """SELECT k, count(*), count(s, d), sum(id), sum(k), sum(m), avg(id), avg(m), min(s), max(s),
        min(d + 0.0), max(m), try_sum(id), try_avg(m), bool_and(id > 5), count_if(id > 9)
        FROM t GROUP BY k""",
    "moments": "SELECT k, round(var_pop(id), 3), round(stddev_samp(id), 3) FROM t GROUP BY k",
    "first and last": "SELECT id % 1500, first(s), last(k, true) FROM t WHERE id < 1500 GROUP BY 1",
    "float keys": "SELECT d, s, count(*) FROM t GROUP BY d, s",
    "array keys": "SELECT xs, count(*) FROM t GROUP BY xs",
    "no input": "SELECT count(*), sum(m), avg(id), min(s) FROM t WHERE id < 0",
    "distinct rows": "SELECT DISTINCT k, s FROM t",
    "one distinct": "SELECT k, count(DISTINCT s), sum(m), avg(id), max(s) FROM t GROUP BY k",
    "two distincts": "SELECT k, count(DISTINCT s), sum(DISTINCT m), avg(id) FROM t GROUP BY k",
    "FILTER": """SELECT k, sum(id) FILTER (WHERE s > 's3'), count(DISTINCT s) FILTER (WHERE d > 0)
        FROM t GROUP BY k""",
    "cube": "SELECT k, s, grouping(k), sum(m) FROM t GROUP BY CUBE (k, s)",
    "subqueries": """SELECT k, sum(id + (SELECT max(k) FROM t)) FROM t WHERE id > (SELECT avg(id) FROM t)
        GROUP BY k""",
    "union": "SELECT k, count(*) FROM (SELECT k FROM t UNION ALL SELECT 9 FROM t WHERE id < 9) GROUP BY k",
    "union at the top": "SELECT id, s FROM t WHERE k = 1 UNION ALL SELECT id, NULL FROM t WHERE k = 2",
    "union partitioned alike": """SELECT k, sum(n) FROM (SELECT k, count(*) n FROM t GROUP BY k
        UNION ALL SELECT k, max(id) FROM t GROUP BY k) GROUP BY k""",
    "union of top rows": """SELECT count(*), sum(id) FROM ((SELECT id FROM t ORDER BY id LIMIT 3)
        UNION ALL (SELECT max(id) id FROM t GROUP BY k ORDER BY id LIMIT 2))""",
    "coalesce": "SELECT k, count(*) FROM (SELECT /*+ COALESCE(1) */ k FROM t) GROUP BY k",
    "coalesce at the top": "SELECT /*+ COALESCE(2) */ id, s FROM t",
    "limit": "SELECT count(*) FROM (SELECT * FROM t LIMIT 1234)",
    "limit with offset": "SELECT count(*) FROM (SELECT * FROM t LIMIT 100 OFFSET 2950)",
    "collected limit": "SELECT k FROM t WHERE k = 3 LIMIT 5 OFFSET 2",
}

# The other queries test the aggregate.
UNDER_TEST = {
    "filter and project": ("Filter", "Project"),
    "two distincts": ("Expand", "Aggregate"),
    "cube": ("Expand", "Aggregate"),
    "subqueries": ("Filter", "Aggregate"),
    **{name: "Union" for name in NATIVE if name.startswith("union")},
    **{name: "Coalesce" for name in NATIVE if name.startswith("coalesce")},
    **{name: "Limit" for name in NATIVE if "limit" in name},
}

ORDERED = {
    "sort": "SELECT * FROM t ORDER BY d DESC NULLS FIRST, s NULLS LAST, xs, id",
    "sort by expression": "SELECT id FROM t ORDER BY m * -1, id DESC",
    "top": "SELECT id + 1, s FROM t ORDER BY s DESC, id LIMIT 17",
    "top with offset": "SELECT id FROM t ORDER BY m, id LIMIT 10 OFFSET 1000",
    "top of groups": "SELECT s, sum(id) FROM t GROUP BY s ORDER BY 2 LIMIT 4",
    "offset": "SELECT id FROM t ORDER BY id OFFSET 2990",
}


@either_way
@pytest.mark.parametrize("name", NATIVE)
def test_runs_natively(spark, name):
    run(spark, NATIVE[name], native=UNDER_TEST.get(name, "Aggregate"))


@either_way
@pytest.mark.parametrize("name", ORDERED)
def test_order(spark, name):
    run(spark, ORDERED[name], native="TopK" if name.startswith("top") else "Sort", ordered=True)


def test_plan_deeper_than_a_fragment(spark):
    def query():
        frame = spark.table("t").select("id").coalesce(1)
        for level in range(12):
            frame = frame.groupBy((f.col("id") % (1000 - level)).alias("id")).agg(f.count("*").alias("n"))
            frame = frame.select((f.col("id") + f.col("n")).alias("id"))
        return frame

    with conf(spark, {AQE: False}):
        run(spark, query, native="Aggregate")


@pytest.mark.parametrize("generated", [True, False])
@pytest.mark.parametrize(
    "condition",
    ["k <> 0 AND 10 / k > 2", "10 / k > 2 AND k <> 0", "NOT (nullif(k, 0) < 0) AND 10 / k > 2", "id / k > m"],
)
def test_conditions_fail_where_sparks_do(spark, condition, generated):
    with conf(spark, {ANSI: True, "spark.sql.codegen.wholeStage": generated}):
        run(spark, f"SELECT id FROM t WHERE {condition}", native="Filter", fails=None)


def test_limit_hides_a_later_error(spark):
    with conf(spark, {ANSI: True}):
        run(spark, "SELECT 10 div (id - 500) FROM t WHERE id < 1000 LIMIT 500", native="Project")
        run(spark, "SELECT 10 div (id - 500) FROM t WHERE id < 1000 LIMIT 501", native="Project", fails=True)


@pytest.mark.parametrize("ansi", [True, False])
def test_sum_overflow(spark, ansi):
    with conf(spark, {ANSI: ansi}):
        assert_parity(spark, "SELECT sum(id + 4611686018427387904) FROM t", native="Aggregate", fails=ansi)


BUFFERS = "count(s), sum(id), sum(m), avg(m), avg(id), max(m), try_sum(id), round(var_samp(id), 2)"


def test_sparks_partial_aggregate_feeds_a_native_final_one(spark):
    query = f"SELECT k, {BUFFERS}, sum(instr(s, '1')) FROM t GROUP BY k"
    plan = run(spark, query, stays=["HashAggregate"])
    assert operators(plan)[0] == "FiresteelAggregate"


def test_native_partial_aggregate_feeds_sparks_final_one(spark):
    query = f"SELECT k, {BUFFERS}, instr(string(min(id)), '1') FROM t GROUP BY k"
    plan = run(spark, query, stays=["HashAggregate"])
    assert operators(plan)[0] == "HashAggregate"


def test_unsupported_function_is_named(spark):
    spark.udf.registerJavaUDAF("longest", "firesteel.testing.UsersAggregate")
    plan = run(spark, "SELECT k, longest(s) FROM t GROUP BY k", stays=["HashAggregate"] * 2)
    assert re.search(r"the aggregate function \w+\(string\) is not supported", plan)


def test_sort_aggregate_keeps_the_users_sort(spark):
    def query():
        ordered = spark.table("t").repartition("k").sortWithinPartitions("k", f.desc("id"))
        return ordered.groupBy("k").agg(f.first("s", ignorenulls=True), f.last("s"))

    assert operators(run(spark, query, native=("Sort", "Aggregate"))).count("FiresteelSort") == 1


@either_way
def test_order_of_a_sort_aggregate_is_restored(spark):
    def query():
        return spark.table("t").coalesce(1).groupBy("m").agg(f.max("s")).sortWithinPartitions("m")

    assert operators(run(spark, query, native=("Sort", "Aggregate"), ordered=True))[0] == "FiresteelSort"


@either_way
def test_unsupported_expression_costs_only_its_operator(spark):
    frame = spark.sql("SELECT k, count(*) FROM t WHERE instr(s, '1') = 0 AND id > 5 GROUP BY k")
    assert "expression.StringInstr is false" in explain(frame, "simple")
    assert "expression.StringInstr is false" in explain(frame, "formatted")
    query = "SELECT k, s, count(*) FROM t WHERE instr(s, '1') = 0 GROUP BY k, s"
    run(spark, query, native=("FromRows", "Aggregate"), stays=["Filter"])


def test_sparks_window_reads_a_native_sort(spark):
    query = "SELECT id, rank() OVER (PARTITION BY k ORDER BY s) FROM t"
    with conf(spark, {"spark.firesteel.operator.window": False}):
        assert_parity(spark, query, native="Sort", fails=False)


def test_sparks_sort_aggregate_reads_a_native_sort(spark):
    with conf(spark, {"spark.firesteel.operator.aggregate": False}):
        run(spark, "SELECT k, max(s) FROM t GROUP BY k", native="Sort", stays=["SortAggregate"] * 2)


def test_explain_marks_an_operator_without_a_rule(spark):
    query = "SELECT /*+ SHUFFLE_REPLICATE_NL(a) */ a.id, b.k FROM t a, t b WHERE a.id < 3 AND b.id < 3"
    assert "CartesianProduct has no native counterpart" in assert_parity(spark, query, fails=False).plan


@from_rows
def test_rows_enter_only_where_that_pays(spark):
    assert_parity(spark, "SELECT id + 1 FROM range(10) WHERE id > 3", native=False)
    run(
        spark,
        "SELECT id % 3, count(*) FROM range(100) GROUP BY 1",
        native="Aggregate",
        stays=["Range", "Project"],
    )
    run(
        spark,
        "SELECT * FROM VALUES (2, 'b'), (1, NULL) ORDER BY 1",
        native="Sort",
        stays=["LocalTableScan"],
        ordered=True,
    )


@from_rows
def test_row_larger_than_a_chunk_enters(spark):
    query = "SELECT id, repeat('x', cast(id * 900000 AS INT)) s FROM range(0, 4, 1, 1) SORT BY s DESC"
    run(spark, query, native="Sort", stays=["Range", "Project"], ordered=True)


@needs_spark_4
def test_collated_keys_stay_with_spark(spark):
    query = "SELECT count(*) FROM t GROUP BY if(id % 2 = 0, s, upper(s)) COLLATE UTF8_LCASE"
    assert "FiresteelAggregate" not in assert_parity(spark, query, fails=False).plan


@pytest.mark.parametrize(
    ("kind", "query", "node"),
    [
        ("filter", NATIVE["filter and project"], "FiresteelFilter"),
        ("project", NATIVE["filter and project"], "FiresteelProject"),
        ("expand", NATIVE["cube"], "FiresteelExpand"),
        ("aggregate", NATIVE["distinct rows"], "FiresteelAggregate"),
        ("limit", NATIVE["limit"], "FiresteelLimit"),
        ("sample", "SELECT id FROM t TABLESAMPLE (50 PERCENT) REPEATABLE (1)", "FiresteelSample"),
        ("union", NATIVE["union"], "FiresteelUnion"),
        ("coalesce", NATIVE["coalesce"], "FiresteelCoalesce"),
        ("sort", ORDERED["sort by expression"], "FiresteelSort"),
        ("topK", ORDERED["top"], "FiresteelTopK"),
        ("shuffle", NATIVE["distinct rows"], "FiresteelShuffleExchange"),
        ("fromRows", "SELECT id FROM range(9) SORT BY -id", "FiresteelFromRows"),
    ],
    ids=lambda value: value if len(value) < 10 else "",
)
@from_rows
def test_each_operator_has_a_switch(spark, kind, query, node):
    key = f"spark.firesteel.operator.{kind}"
    with conf(spark, {AQE: False}):
        assert node in explain(spark.sql(query), "simple")
    with conf(spark, {key: False}):
        plan = assert_parity(spark, query, native=() if kind == "fromRows" else "Scan", fails=False).plan
    assert node not in plan
    assert f"{key} is false" in plan


def test_input_file_name_is_native_above_its_scan(spark):
    query = "SELECT name, sum(id) FROM (SELECT input_file_name() name, id FROM t WHERE k = 1) GROUP BY name"
    run(spark, query)
    joined = "SELECT input_file_name(), a.id FROM t a JOIN range(9) b ON a.id = b.id"
    assert "which file each row comes from" in assert_parity(spark, joined, fails=False).plan


@either_way
def test_cached_table(spark):
    cached = spark.sql("SELECT k, s, sum(id) total FROM t GROUP BY k, s").cache()
    try:
        got = cached.groupBy("k").agg(f.max("total"))
        rows = sorted(got.collect(), key=str)
        assert "FiresteelFromCache" in operators(got)
    finally:
        cached.unpersist(blocking=True)
    with conf(spark, {"spark.firesteel.enabled": False}):
        want = spark.sql(
            "SELECT k, max(total) FROM (SELECT k, sum(id) total FROM t GROUP BY k, s) GROUP BY k"
        )
        assert rows == sorted(want.collect(), key=str)


def test_streaming_aggregate_stays_with_spark(spark, table, tmp_path, capsys):
    source = spark.readStream.schema(spark.table("t").schema).parquet(table).where("id > 9")
    writer = source.groupBy("k").count().writeStream.format("memory").queryName("counts")
    writer = writer.outputMode("complete").option("checkpointLocation", str(tmp_path))
    stream = writer.trigger(availableNow=True).start()
    stream.awaitTermination()
    stream.explain()
    plan = capsys.readouterr().out
    assert "FiresteelFilter" in plan
    assert "FiresteelAggregate" not in plan
    assert "it is part of a stream" in plan
    assert sum(progress["numInputRows"] for progress in stream.recentProgress) >= ROWS - 10
    want = spark.sql("SELECT k, count(*) FROM t WHERE id > 9 GROUP BY k").collect()
    assert sorted(map(tuple, spark.table("counts").collect()), key=str) == sorted(map(tuple, want), key=str)


@either_way
def test_equal_subplans_are_reused(spark):
    groups = "SELECT k, s, sum(id) n FROM t WHERE id > 5 GROUP BY k, s"
    totals = f"SELECT k, avg(n) a FROM ({groups}) GROUP BY k"
    plan = run(
        spark, f"{totals} UNION ALL {totals} UNION ALL {totals.replace('> 5', '> 6')}", native="Aggregate"
    )
    assert len(re.findall("ReusedExchange", plan)) == 1


def test_metrics(spark):
    frame = spark.sql("SELECT k, count(*) FROM t WHERE id % 2 = 0 GROUP BY k")
    frame.collect()
    (filtered,) = map(metrics_of, nodes(frame, "FiresteelFilterExec"))
    final, _ = map(metrics_of, nodes(frame, "FiresteelAggregateExec"))
    assert (filtered["numOutputRows"], final["numOutputRows"]) == (ROWS // 2, 8)
    assert filtered["nativeTime"] > 0
    assert (final["spillSize"], final["deferredRows"]) == (0, 0)


def test_union_of_many_children_that_are_partitioned_alike(spark):
    query = " UNION ALL ".join(f"SELECT {number}, count(*) FROM t" for number in range(400))
    # From 4.2, Spark would make the children one aggregate. The rule moved in 4.3.
    rules = [
        f"org.apache.spark.sql.{it}.MergeSubplans" for it in ("catalyst.optimizer", "execution.planmerging")
    ]
    apart = {"spark.sql.optimizer.excludedRules": ",".join(rules)}
    with conf(spark, {AQE: False} | apart):
        rows = spark.sql(query)
        assert sorted(map(tuple, rows.collect())) == [(number, ROWS) for number in range(400)]
    assert operators(rows)[0] == "FiresteelUnion"


def test_sort_that_brings_large_rows_together_makes_small_batches(spark, tmp_path):
    texts = ["x" * 500_000 if row % 500 == 0 else "" for row in range(100_000)]
    path = write(tmp_path / "t.parquet", {"s": texts}, use_dictionary=False)
    frame = spark.read.parquet(path).coalesce(1).sortWithinPartitions(f.length("s"))
    frame = frame.where(f.rand() > 2 + f.length("s"))
    assert frame.collect() == []
    (rows,) = map(metrics_of, nodes(frame, "ColumnarToRowExec"))
    assert rows["numInputBatches"] >= 100_000 // 8192 + 200 * 500_000 // (9 << 20)
