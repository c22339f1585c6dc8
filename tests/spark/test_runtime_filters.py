"""A join's keys filter the scans of its other side, also across exchanges, and never change its rows."""

from decimal import Decimal

import pyarrow as pa
import pytest

from spark.helpers import assert_nothing_held, metrics_of, nodes, write
from spark.plans import operators, run
from support import assert_parity, conf

ROWS = 20_000
SHUFFLED = {"spark.sql.autoBroadcastJoinThreshold": -1, "spark.firesteel.keyFilter.minScanSize": 1}


def columns(keys):
    return {
        "id": list(range(len(keys))),
        "k": keys,
        "i": pa.array(keys, pa.int32()),
        "s": [None if key is None else f"key {key}" for key in keys],
        "m": pa.array([None if key is None else Decimal(key) for key in keys], pa.decimal128(25, 2)),
    }


@pytest.fixture(scope="module", autouse=True)
def views(spark, tmp_path_factory):
    """`facts` is in the order of its keys, and has ten rows for each key of `dims`."""
    folder = tmp_path_factory.mktemp("keys")
    tables = {
        "facts": [row // 10 if row % 999 else None for row in range(ROWS)],
        "dims": [row if row % 7 else None for row in range(ROWS // 10)],
        "groups": list(range(50)),
    }
    for name, keys in tables.items():
        path = write(folder / f"{name}.parquet", columns(keys), row_group_size=ROWS // 10)
        spark.read.parquet(path).createOrReplaceTempView(name)
    with conf(spark, SHUFFLED):
        yield
    for name in tables:
        spark.catalog.dropTempView(name)
    assert_nothing_held(spark)


def scan_of_facts(spark, query):
    frame = spark.sql(query)
    frame.collect()
    (scan,) = (node for node in nodes(frame, "FiresteelScanExec") if "facts" in node.toString())
    return metrics_of(scan)


FEW = "(SELECT * FROM dims WHERE id < 30)"


@pytest.mark.parametrize("hint", ["/*+ BROADCAST(d) */", ""])
def test_row_groups_are_skipped(spark, hint):
    query = f"SELECT {hint} f.id FROM facts f JOIN {FEW} d ON f.k = d.k"
    assert ("FiresteelKeyFilter" in run(spark, query)) == (not hint)
    scan = scan_of_facts(spark, query)
    assert scan["rowGroupsRead"] == 1
    assert scan["numOutputRows"] <= 300


def test_filter_that_keeps_most_rows_switches_itself_off(spark):
    query = "SELECT count(f.id) FROM facts f JOIN (SELECT * FROM dims WHERE id % 100 > 0) d ON f.k = d.k"
    assert "FiresteelKeyFilter" in run(spark, query)
    assert scan_of_facts(spark, query)["numOutputRows"] == ROWS


@pytest.mark.parametrize(
    "keys", ["f.i = d.k", "f.k = d.i", "f.s = d.s", "f.m = d.m", "f.k = d.k AND f.s = d.s"]
)
def test_key_types(spark, keys):
    assert "FiresteelKeyFilter" in run(spark, f"SELECT f.id, d.id FROM facts f JOIN {FEW} d ON {keys}")


@pytest.mark.parametrize(
    ("join", "is_filtered"),
    [
        (f"{FEW} d LEFT JOIN facts f ON f.k = d.k", True),
        (f"{FEW} d ANTI JOIN facts f ON f.k = d.k", True),
        (f"facts f SEMI JOIN {FEW} d ON f.k = d.k", True),
        (f"facts f RIGHT JOIN {FEW} d ON f.k = d.k", True),
        (f"facts f LEFT JOIN {FEW} d ON f.k = d.k", False),
        (f"facts f ANTI JOIN {FEW} d ON f.k = d.k", False),
        (f"facts f FULL JOIN {FEW} d ON f.k = d.k", False),
        (f"facts f JOIN {FEW} d ON f.k <=> d.k", False),
        (f"{FEW} d WHERE k NOT IN (SELECT k FROM facts)", False),
        (f"(SELECT k, sum(id) n FROM facts GROUP BY k) f JOIN {FEW} d ON f.k = d.k", True),
        (f"(SELECT i, max(k) k FROM facts GROUP BY i) f JOIN {FEW} d ON f.k = d.k", False),
        (f"(SELECT k FROM facts UNION ALL SELECT id FROM facts) f JOIN {FEW} d ON f.k = d.k", True),
        (f"(SELECT k FROM facts ORDER BY id DESC LIMIT 19900) f JOIN {FEW} d ON f.k = d.k", False),
        (f"(SELECT f.k FROM groups g LEFT JOIN facts f ON g.k = f.id) f JOIN {FEW} d ON f.k = d.k", True),
    ],
)
def test_only_rows_that_cannot_matter_are_dropped(spark, join, is_filtered):
    plan = assert_parity(spark, f"SELECT count(*), sum(hash(*)) FROM {join}", fails=False).plan
    assert ("FiresteelKeyFilter" in plan) == is_filtered, plan


def test_rows_are_not_dropped_below_a_row_counter(spark):
    numbered = "(SELECT k, monotonically_increasing_id() n FROM facts)"
    plan = assert_parity(spark, f"SELECT n FROM {numbered} f JOIN {FEW} d ON f.k = d.k", fails=False).plan
    assert "FiresteelKeyFilter" not in plan


def test_filtered_side_filters_the_next(spark):
    query = "SELECT f.id FROM facts f JOIN dims d ON f.k = d.k JOIN groups g ON d.id = g.k WHERE g.id < 20"
    assert operators(run(spark, query)).count("FiresteelKeyFilter") == 2
    assert scan_of_facts(spark, query)["rowGroupsRead"] == 1


def test_having_clause_runs_first(spark):
    query = "SELECT * FROM facts WHERE k IN (SELECT id FROM dims GROUP BY id HAVING max(i) < 9)"
    run(spark, query)
    assert scan_of_facts(spark, query)["rowGroupsRead"] == 1


@pytest.mark.parametrize("hint", ["/*+ BROADCAST(g) */", ""])
@pytest.mark.parametrize("reuses", [True, False])
def test_source_that_a_subquery_shares(spark, hint, reuses):
    totals = f"""(SELECT {hint} f.k, f.total FROM (SELECT k, sum(id) total FROM facts GROUP BY k) f
        JOIN (SELECT * FROM groups WHERE id < 20) g ON f.k = g.k)"""
    with conf(spark, {"spark.sql.exchange.reuse": reuses}):
        run(spark, f"SELECT * FROM {totals} WHERE k IN (SELECT k FROM {totals} WHERE total > 200)")
        run(spark, f"SELECT max(total) > (SELECT avg(total) FROM {totals}) FROM {totals} GROUP BY k")


def test_query_outside_an_execution_and_with_a_reused_source(spark):
    """`rdd` has no execution id, and so nothing tells the second join that its source has run."""
    first = f"(SELECT /*+ BROADCAST(d) */ k FROM (SELECT DISTINCT k FROM facts) JOIN {FEW} d USING (k))"
    second = f"SELECT /*+ BROADCAST(d) */ k FROM (SELECT DISTINCT k, i FROM facts) JOIN {FEW} d USING (k)"
    frame = spark.sql(f"SELECT k, (SELECT count(*) FROM ({second})) FROM {first}")
    assert frame._jdf.queryExecution().toRdd().count() == 25


def test_switch(spark):
    with conf(spark, {"spark.firesteel.operator.keyFilter": False}):
        assert "KeyFilter" not in run(spark, f"SELECT f.id FROM facts f JOIN {FEW} d ON f.k = d.k")


def test_long_keys_reach_the_driver_as_hashes(spark, tmp_path):
    keys = [f"{row:05}" * 200 for row in range(3000)]
    path = write(tmp_path / "long.parquet", {"id": list(range(len(keys))), "u": keys})
    frame = spark.sql(
        f"SELECT count(*) FROM parquet.`{path}` a JOIN parquet.`{path}` b USING (u) WHERE a.id > 5"
    )
    assert frame.first()[0] == 2994
    frame.collect()
    (node,) = nodes(frame, "FiresteelKeyFilterExec")
    assert metrics_of(node.wanted().broadcast())["dataSize"] <= 16 * len(keys)


def test_of_two_like_sides_the_one_that_filters_its_keys_own_table_goes_first(spark):
    lowest = """SELECT f.k, min(f.id) AS id FROM facts f
        JOIN (SELECT * FROM groups WHERE id % 5 > 0) g ON f.id % 50 = g.k GROUP BY f.k"""
    query = f"""SELECT d.s, f.id, l.id FROM {FEW} d JOIN facts f ON f.k = d.k
        JOIN ({lowest}) l ON l.k = d.k AND l.id = f.id"""
    run(spark, query)
    frame = spark.sql(query)
    frame.collect()
    scans = [metrics_of(node) for node in nodes(frame, "FiresteelScanExec") if "facts" in node.toString()]
    assert [scan["rowGroupsRead"] for scan in scans] == [1, 1]
