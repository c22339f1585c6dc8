"""The native join gives Spark's rows for each join type and strategy, and keeps Spark's tuning working."""

import re
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as f

from spark.helpers import (
    AQE,
    assert_nothing_held,
    either_way,
    explain,
    from_rows,
    metrics_of,
    nodes,
    tables,
    wait_until,
    write,
)
from spark.plans import left_to_spark, operators, run
from support import INSTR_OFF, STOCK, answer, assert_parity, assert_same, conf, native_memory, spark_line
from support.session import native_library

BROADCAST_LIMIT = "spark.sql.autoBroadcastJoinThreshold"


@pytest.fixture(scope="module", autouse=True)
def views(spark, tmp_path_factory):
    """`small` and `big` each have repeated keys, NULL keys, and keys that the other lacks."""
    folder = tmp_path_factory.mktemp("joins")
    for name, rows, keys in (("small", 40, range(-5, 15)), ("big", 3000, range(50))):
        for part in range(2):
            ids = range(part, rows, 2)
            columns = {
                "id": list(ids),
                "k": pa.array([keys[i % len(keys)] if i % 17 else None for i in ids], pa.int32()),
                "s": [f"s{i % 6}" if i % 7 else None for i in ids],
                "d": [[0.0, -0.0, float("nan"), None, 1.0][i % 5] for i in ids],
            }
            write(folder / name / f"{part}.parquet", columns)
        spark.read.parquet(str(folder / name)).createOrReplaceTempView(name)
    with conf(spark, {BROADCAST_LIMIT: -1} | INSTR_OFF):
        yield
    for name in ("small", "big"):
        spark.catalog.dropTempView(name)
    assert_nothing_held(spark)


TYPES = ["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI", "EXISTS"]
CONDITIONS = {"keys": "l.k = r.k", "residual": "l.k = r.k AND l.id % 3 < r.id % 4", "loop": "l.k > r.k + 10"}


def join_text(kind, left, right, condition, hint=""):
    hint = hint and f"/*+ {hint} */"
    if kind == "EXISTS":
        matches = f"SELECT {hint} 1 FROM {right} r WHERE {condition}"
        return f"SELECT * FROM {left} l WHERE id = 1 OR EXISTS ({matches})"
    return f"SELECT {hint} * FROM {left} l {kind} JOIN {right} r ON {condition}"


@cache
def stock_answer(spark, text):
    with conf(spark, STOCK | {AQE: False}):
        return answer(spark, text)


def check_join(spark, kind, left, condition, hint, node, side):
    right = "big" if left == "small" else "small"
    got = answer(spark, join_text(kind, left, right, CONDITIONS[condition], hint))
    assert got.rows, got.message
    assert_same(got, stock_answer(spark, join_text(kind, left, right, CONDITIONS[condition])))
    assert re.search(f"{node} .*{side}", got.plan), got.plan
    assert left_to_spark(got.plan) == []
    assert "FiresteelSort" not in got.plan


@pytest.mark.parametrize("condition", ["keys", "residual"])
@pytest.mark.parametrize(("left", "side"), [("small", "BuildLeft"), ("big", "BuildRight")])
@pytest.mark.parametrize("hint", ["MERGE(r)", "SHUFFLE_HASH(r)"])
@pytest.mark.parametrize("kind", TYPES)
def test_shuffled_join_builds_on_the_smaller_side(spark, kind, hint, left, side, condition):
    # Measured sizes for one of Spark's strategies, and estimates for the other.
    with conf(spark, {AQE: hint == "MERGE(r)"}):
        check_join(spark, kind, left, condition, hint, "FiresteelShuffledHashJoin", side)


@pytest.mark.parametrize("condition", ["keys", "residual"])
@pytest.mark.parametrize(
    ("kind", "side"),
    [(kind, "Right") for kind in TYPES if kind not in ("RIGHT", "FULL")]
    + [("INNER", "Left"), ("RIGHT", "Left")],
)
def test_broadcast_join(spark, kind, side, condition):
    hint = f"BROADCAST({side[0].lower()})"
    check_join(spark, kind, "big", condition, hint, "FiresteelBroadcastHashJoin", f"Build{side}")


@pytest.mark.parametrize(
    ("kind", "side"), [(kind, "Right") for kind in TYPES] + [(kind, "Left") for kind in TYPES[:-1]]
)
def test_nested_loop_join(spark, kind, side):
    hint = f"BROADCAST({side[0].lower()})"
    check_join(spark, kind, "small", "loop", hint, "FiresteelBroadcastNestedLoopJoin", f"Build{side}")


def test_outer_broadcast_with_a_large_other_side_stays_with_spark(spark):
    query = join_text("LEFT", "small", "big", CONDITIONS["loop"], "BROADCAST(l)")
    with conf(spark, {"spark.sql.files.maxPartitionBytes": 2000}):
        plan = run(spark, query, stays=["BroadcastNestedLoopJoin", "BroadcastExchange"])
    assert "too large for one task" in plan


@pytest.mark.parametrize(
    ("kind", "hint", "condition"),
    [
        ("FULL", "", "l.k <=> r.k AND l.s <=> r.s"),
        ("INNER", "BROADCAST(l)", "l.k <=> r.k"),
        ("LEFT", "", "l.d = r.d AND l.k = r.k"),
        ("INNER", "BROADCAST(r)", "l.s = r.s AND l.id + 1 = r.k"),
        ("INNER", "", "struct(l.k, l.s) = struct(r.k, r.s)"),
    ],
)
def test_keys(spark, kind, hint, condition):
    run(spark, join_text(kind, "small", "big", condition, hint), native="Join")


@pytest.mark.parametrize("wanted", ["true", "k IS NOT NULL", "id > 1000"])
def test_not_in(spark, wanted):
    with conf(spark, {AQE: False}):
        assert "null-aware" in run(
            spark, f"SELECT * FROM big WHERE k NOT IN (SELECT k FROM small WHERE {wanted})", native="Join"
        )


@pytest.mark.parametrize("kind", ["LEFT", "FULL", "ANTI"])
def test_empty_side(spark, kind):
    with conf(spark, {AQE: False}):
        run(spark, join_text(kind, "small", "(SELECT * FROM big WHERE id < 0)", "l.k = r.k"), native="Join")


@either_way
@pytest.mark.parametrize(
    ("hint", "stays"),
    [("BROADCAST(l)", ["BroadcastHashJoin", "BroadcastExchange"]), ("MERGE(l)", ["SortMergeJoin"])],
)
def test_unsupported_condition_leaves_the_join_to_spark(spark, hint, stays):
    query = join_text("INNER", "small", "big", "l.k = r.k AND instr(l.s, r.s) = 1", hint)
    assert "expression.StringInstr is false" in run(spark, query, stays=stays)


@pytest.mark.parametrize("kind", ["join", "broadcast"])
def test_switches(spark, kind):
    query = join_text("INNER", "small", "big", "l.k = r.k", "BROADCAST(l)")
    with conf(spark, {f"spark.firesteel.operator.{kind}": False}):
        plan = run(spark, query, stays=["BroadcastHashJoin", "BroadcastExchange"])
    assert f"spark.firesteel.operator.{kind} is false" in plan


@either_way
def test_one_broadcast_for_a_native_join_and_for_sparks(spark):
    native = join_text("INNER", "small", "big", "l.k = r.k", "BROADCAST(l)")
    query = f"{native} UNION ALL {native} UNION ALL {native} AND l.id + r.id > instr(r.s, l.s)"
    plan = assert_parity(spark, query, fails=False).plan
    assert operators(plan).count("FiresteelBroadcastHashJoin") == 2
    assert operators(plan).count("BroadcastHashJoin") == 1
    assert "ReusedExchange" in plan


@from_rows
def test_spark_and_native_sides_meet(spark):
    run(
        spark,
        "SELECT * FROM big JOIN range(30) r ON big.id = r.id",
        native=("FromRows", "Join"),
        stays=["Range"],
    )


JOINED = "(SELECT l.k, l.id, r.s FROM big l JOIN small r ON l.k = r.k)"


@either_way
def test_order_is_restored_for_sparks_operators(spark):
    window = f"SELECT k, count(*) OVER (PARTITION BY k) FROM {JOINED}"
    assert_parity(spark, window, native=("Join", "Sort"), fails=False)
    sort_aggregate = f"SELECT k, max(s) FROM {JOINED} GROUP BY k"
    # Spark 4.3 makes one of two halves that have no exchange between them.
    halves = 2 if spark_line() < "4.3" else 1
    with conf(spark, {"spark.firesteel.operator.aggregate": False}):
        run(spark, sort_aggregate, native=("Join", "Sort"), stays=["SortAggregate"] * halves)
    merge = f"SELECT * FROM {JOINED} a JOIN small b ON a.k = b.k AND instr(a.s, b.s) = 1"
    run(spark, merge, native="Sort", stays=["SortMergeJoin"])


@either_way
def test_order_is_restored_for_the_user(spark):
    # Spark drops this sort, because its own join gives the order.
    plan = run(spark, f"SELECT k FROM {JOINED} SORT BY k", native=("Join", "Sort"), ordered=True)
    assert operators(plan).count("FiresteelSort") == 1


@either_way
@pytest.mark.parametrize("planned", [True, False])
def test_order_is_restored_for_a_partitioned_write(spark, tmp_path, planned):
    with conf(spark, {"spark.sql.optimizer.plannedWrite.enabled": planned}):
        spark.sql(f"SELECT * FROM {JOINED}").write.partitionBy("k").parquet(str(tmp_path / "t"))
    with conf(spark, STOCK):
        want = spark.sql(f"SELECT id, s, k FROM {JOINED}").collect()
    got = pq.read_table(tmp_path / "t").to_pylist()
    assert sorted((tuple(row.values()) for row in got), key=str) == sorted(map(tuple, want), key=str)


@either_way
def test_bucketed_tables_need_no_shuffle(spark):
    with tables(spark, "small_buckets", "big_buckets"):
        for name in ("small", "big"):
            spark.table(name).coalesce(1).write.bucketBy(3, "k").sortBy("k").saveAsTable(f"{name}_buckets")
        plan = run(
            spark, join_text("FULL", "small_buckets", "big_buckets", CONDITIONS["residual"]), native="Join"
        )
        assert "Exchange" not in plan
        plan = run(spark, join_text("LEFT", "big_buckets", "small", "l.k = r.k"), native="Join")
        assert operators(plan).count("FiresteelShuffleExchange") == 1


@either_way
def test_sparks_bloom_filter(spark):
    settings = {"spark.sql.optimizer.runtime.bloomFilter.applicationSideScanSizeThreshold": 1}
    with conf(spark, settings):
        query = "SELECT * FROM big l JOIN small r ON l.k = r.k WHERE r.s = 's1'"
        plan = run(spark, query, native=("Filter", "Join", "Aggregate"))
    assert re.search("FiresteelFilter .*might_contain", plan)


@either_way
def test_dynamic_partition_pruning_shares_the_broadcast(spark, tmp_path):
    spark.table("big").where("k < 6").coalesce(1).write.partitionBy("k").parquet(str(tmp_path / "t"))
    query = f"""SELECT /*+ BROADCAST(r) */ l.id FROM parquet.`{tmp_path}/t` l JOIN small r ON l.k = r.k
        WHERE r.id = 8"""
    assert "ReusedExchange" in run(spark, query, native=("Scan", "Join", "Broadcast"))
    frame = spark.sql(query)
    frame.collect()
    scans = map(metrics_of, nodes(frame, "FiresteelScanExec"))
    assert [scan["numPartitions"] for scan in scans if "numPartitions" in scan] == [1]


@pytest.mark.parametrize("kind", ["INNER", "LEFT"])
def test_skew(spark, kind):
    settings = {
        "spark.sql.shuffle.partitions": 5,
        "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes": 100,
        "spark.sql.adaptive.skewJoin.skewedPartitionFactor": 2,
        "spark.sql.adaptive.advisoryPartitionSizeInBytes": 100,
    }
    skewed = "(SELECT id, hash(id) h, if(id < 2900, 1, k) k FROM big)"
    with conf(spark, settings):
        assert "(skew=true)" in run(spark, join_text(kind, skewed, "small", "l.k = r.k"), native="Join")


def test_adaptive_change_to_a_broadcast(spark):
    query = join_text("INNER", "big", "small", "l.k = r.k")
    with conf(spark, {"spark.sql.adaptive.autoBroadcastJoinThreshold": "1m"}):
        assert "SortMergeJoin" in explain(spark.sql(query), "simple")
        plan = run(spark, query, native="Join")
    assert "FiresteelBroadcastHashJoin" in plan
    assert "AQEShuffleRead local" in plan


def test_measured_size_overrules_the_estimate(spark):
    query = join_text("INNER", "(SELECT * FROM big WHERE id < 3)", "small", "l.k = r.k")
    assert "BuildLeft" in run(spark, query, native="Join")


def test_table_is_kept_between_tasks_and_freed_with_its_broadcast(spark):
    rows = 300_000
    with conf(spark, {AQE: False}):
        frame = spark.table("big").join(f.broadcast(spark.range(rows).withColumn("v", f.col("id") * 2)), "id")
        assert len(frame.collect()) == 3000
    assert_nothing_held(spark)
    kept = native_memory(spark).heapBytes()
    (exchange,) = nodes(frame, "FiresteelBroadcastExchangeExec")
    exchange.relationFuture().get().unpersist(True)
    exchange.relationFuture().get().destroy()
    wait_until(lambda: native_memory(spark).heapBytes() < kept - rows * 16)


@pytest.mark.parametrize("hint", ["BROADCAST(docs)", "BROADCAST(copies)"])
def test_one_large_row_that_matches_many_is_repeated_in_small_batches(spark, tmp_path, hint):
    texts = ["x" * 600_000 if row == 7 else "y" for row in range(20_000)]
    docs = write(
        tmp_path / "docs.parquet", {"k": list(range(len(texts))), "doc": texts}, use_dictionary=False
    )
    copies = write(tmp_path / "copies.parquet", {"k": [7] * 4000, "id": list(range(4000))})
    native_library(spark, "resetPeak")
    query = f"""SELECT /*+ {hint} */ count(*), max(octet_length(doc) + id)
        FROM parquet.`{copies}` copies JOIN parquet.`{docs}` docs USING (k)"""
    run(spark, query, native="Join")
    assert native_memory(spark).peakHeapBytes() - native_memory(spark).heapBytes() < 64 << 20


@pytest.mark.parametrize("test", ["EXISTS", "NOT EXISTS", "a.k < 0 OR EXISTS"])
@pytest.mark.parametrize(("key", "divisors"), [("b.k = a.k AND", [0] * 9 + [1]), ("", [1] + [0] * 9)])
def test_a_search_of_a_broadcast_ends_where_sparks_does(spark, tmp_path, test, key, divisors):
    """Spark searches a hash table from its last row, and a plain broadcast from its first."""
    probe = write(tmp_path / "a.parquet", {"k": [1, 1], "x": [5, 6]})
    for name, rows, fails in (("ends", divisors, False), ("fails", divisors[::-1], True)):
        build = write(tmp_path / f"{name}.parquet", {"k": [1] * len(rows), "d": rows})
        search = f"SELECT /*+ BROADCAST(b) */ 1 FROM parquet.`{build}` b WHERE {key} a.x / b.d > 1"
        with conf(spark, {"spark.sql.ansi.enabled": True}):
            assert_parity(
                spark,
                f"SELECT * FROM parquet.`{probe}` a WHERE {test} ({search})",
                native="Join",
                fails=fails,
            )


@pytest.mark.parametrize(("divisors", "fails"), [([0] * 99 + [1], False), ([1] + [0] * 99, True)])
def test_a_shuffled_hash_join_searches_from_its_last_row(spark, tmp_path, divisors, fails):
    left = write(tmp_path / "a.parquet", {"k": [1, 1], "x": [5, 6]})
    right = write(tmp_path / "b.parquet", {"k": [1] * len(divisors), "d": divisors})
    sides = f"parquet.`{left}` a LEFT SEMI JOIN parquet.`{right}` b"
    query = f"SELECT /*+ SHUFFLE_HASH(b) */ * FROM {sides} ON a.k = b.k AND x / d > 1"
    with conf(spark, {"spark.sql.ansi.enabled": True}):
        assert_parity(spark, query, native="Join", fails=fails)
