"""A column raises no error for a row that Spark drops before it would compute that column."""

import pytest

from spark.helpers import AQE, write
from spark.plans import run
from support import INSTR_OFF, STOCK, answer, assert_native, assert_parity, assert_same, conf


@pytest.fixture(scope="module", autouse=True)
def views(spark, tmp_path_factory):
    """Where `k` is 4, `s` is no number and `z` is zero. `d` lacks that key."""
    folder, ids = tmp_path_factory.mktemp("lazy"), range(50)
    facts = {
        "id": list(ids),
        "k": [i % 5 for i in ids],
        "name": [f"k{i % 5}" for i in ids],
        "s": ["n/a" if i % 5 == 4 else str(i) for i in ids],
        "z": [4 - i % 5 for i in ids],
        "word": [["straße", "ok", None][i % 3] for i in ids],
        "pair": [{"xs": [i, None], "text": f"p{i}"} if i % 7 else None for i in ids],
    }
    tables = {"t": facts, "d": {"k": [0, 1, 2], "name": ["k0", "k1", "k2"]}, "every": {"id": list(ids)}}
    for name, columns in tables.items():
        spark.read.parquet(write(folder / f"{name}.parquet", columns)).createOrReplaceTempView(name)
    with conf(spark, {"spark.sql.ansi.enabled": True} | INSTR_OFF):
        yield
    for name in tables:
        spark.catalog.dropTempView(name)


RATIOS = "(SELECT id, k, name, id / z x FROM t) a"
GUARDED = [
    "SELECT k, sum(id) / sum(z) FROM t GROUP BY k HAVING sum(z) <> 0",
    "SELECT k, sum(id) / sum(z) r, 7 div k FROM t GROUP BY k HAVING k * sum(z) > 0 AND r > 7",
    f"SELECT /*+ BROADCAST(d) */ * FROM {RATIOS} JOIN d USING (name)",
    f"SELECT /*+ BROADCAST(d) */ x + 1 FROM d JOIN {RATIOS} ON a.name = d.name AND a.id > d.k",
    f"SELECT /*+ BROADCAST(d, every) */ x FROM {RATIOS} JOIN every USING (id) JOIN d USING (name)",
    f"SELECT /*+ BROADCAST(d) */ x FROM {RATIOS} JOIN d ON a.k < d.k",
    "SELECT * FROM (SELECT k, int(s) FROM t) ANTI JOIN (SELECT k + 2 k FROM d) USING (k)",
    """SELECT /*+ BROADCAST(d) */ x FROM (SELECT name, sum(id) / sum(z) x FROM t GROUP BY 1)
        JOIN d USING (name)""",
    # Rows that are merely unusual wait as well, and then get Spark's value.
    """SELECT /*+ BROADCAST(d) */ x FROM (SELECT name, upper(word) || int(s) x FROM t) JOIN d USING (name)""",
    """SELECT /*+ BROADCAST(d) */ x, y
        FROM (SELECT name, struct(pair, upper(word), id div z) x, decimal(id) * 1e20BD / z y FROM t)
        JOIN d USING (name)""",
    """SELECT /*+ BROADCAST(d) */ y FROM (
        SELECT /*+ BROADCAST(every) */ name, x * every.id y FROM (SELECT id, name, id / z x FROM t) a
        JOIN every ON a.id = every.id + 1) JOIN d USING (name)""",
    f"SELECT /*+ BROADCAST(d) */ if(d.k IS NULL, 0, x) FROM {RATIOS} LEFT JOIN d USING (name)",
    f"SELECT /*+ BROADCAST(d) */ k, sum(x) FROM {RATIOS} SEMI JOIN d USING (name) GROUP BY k",
    "SELECT k, sum(id div z) FILTER (WHERE z <> 0) FROM t GROUP BY k",
    "SELECT count(nullif(k, 4), int(s)) FROM t",
]
UNGUARDED = [
    f"SELECT /*+ BROADCAST(d) */ 1 FROM d JOIN {RATIOS} ON a.name = d.name AND (x > d.k OR a.id < d.k)",
    "SELECT k, sum(id) / sum(z) FROM t GROUP BY k HAVING sum(z) <> 10",
    f"SELECT /*+ BROADCAST(d) */ x FROM {RATIOS} LEFT JOIN d USING (name)",
    f"SELECT /*+ MERGE(d) */ x FROM {RATIOS} JOIN d USING (name)",
]


@pytest.mark.parametrize("adaptive", [True, pytest.param(False, marks=pytest.mark.full)])
@pytest.mark.parametrize("query", GUARDED)
def test_dropped_row_raises_nothing(spark, query, adaptive):
    with conf(spark, {AQE: adaptive}):
        run(spark, query)


@pytest.mark.parametrize("query", UNGUARDED)
def test_row_that_spark_computes_raises(spark, query):
    with conf(spark, {AQE: False}):
        run(spark, query, fails=True)


@pytest.mark.every_line
@pytest.mark.parametrize(
    "call",
    [
        "transform(array(a.k, 9), n -> if(a.k < 4, x, n))",
        "exists(array(a.k, 9), n -> n = 4 OR x > n)",
        "aggregate(filter(array(a.k), n -> n < 4), 0D, (sum, n) -> sum + x)",
    ],
)
def test_lambda_computes_a_column_only_for_elements_that_reach_it(spark, call):
    """So does Spark in the lines that generate code for lambdas."""
    query = f"SELECT {call} result FROM {RATIOS} LEFT JOIN d USING (name)"
    with conf(spark, STOCK):
        want = answer(spark, query.replace("id / z", "try_divide(id, z)"))
    got = answer(spark, query)
    assert_same(got, want)
    assert_native(got.plan, "Project", "Join")


@pytest.mark.every_line
@pytest.mark.parametrize(
    "query",
    [
        f"SELECT aggregate(array(a.k, 9), 0D, (sum, n) -> sum + x) FROM {RATIOS} LEFT JOIN d USING (name)",
        "SELECT x FROM (SELECT name, transform(array(id, 1), n -> n / z) x FROM t) JOIN d USING (name)",
    ],
)
def test_lambda_fails_where_spark_does(spark, query):
    assert_parity(spark, query, native=("Project", "Join"))


@pytest.mark.parametrize(
    ("query", "stays"),
    [
        (
            "SELECT sum(id) / sum(z) FROM t GROUP BY k HAVING instr(string(sum(z)), '0') <> 1",
            ["HashAggregate", "Filter", "Project"],
        ),
        (
            """SELECT /*+ BROADCAST(d) */ x FROM (SELECT name, instr(s, '1') / z x FROM t)
                JOIN d USING (name)""",
            ["Project", "BroadcastHashJoin", "Project"],
        ),
        (
            f"""SELECT /*+ BROADCAST(d) */ x FROM {RATIOS} JOIN d
                ON a.name = d.name AND instr(a.name, string(d.k + a.id)) = 0""",
            ["Project", "BroadcastHashJoin", "BroadcastExchange", "Project"],
        ),
    ],
)
def test_column_stays_on_one_side_until_it_is_used(spark, query, stays):
    run(spark, query, stays=stays)


@pytest.mark.full
@pytest.mark.parametrize(("joins", "is_native"), [(35, True), (90, False)])
def test_column_that_passes_more_joins_than_a_fragment_usually_has(spark, joins, is_native):
    def query():
        rows = spark.sql(f"SELECT id, name, x FROM {RATIOS}")
        for number in range(joins):
            other = spark.table("every").selectExpr("id", f"id AS c{number}")
            rows = rows.join(other.hint("broadcast"), "id", "left").drop(f"c{number}")
        return rows.join(spark.table("d").hint("broadcast"), "name", "left").selectExpr("if(k >= 0, x, 0)")

    with conf(spark, {AQE: False}):
        assert_parity(spark, query, native="Join" if is_native else "Scan", fails=False)


def test_first_of_what_can_fail_stays_with_spark(spark):
    plan = run(spark, "SELECT id div 5, any_value(id / z) FROM t GROUP BY 1", stays=["HashAggregate"])
    assert "may fail on rows that Spark skips" in plan
