"""Native generators give Spark's rows, in Spark's order."""

import pytest

from spark.helpers import assert_nothing_held
from support import assert_parity, conf
from support.expressions import create_table

ANSI = "spark.sql.ansi.enabled"


@pytest.fixture(scope="module", autouse=True)
def table(spark, tmp_path_factory):
    query = """SELECT id, repeat(string(id), 40) s,
        if(id % 7 = 0, NULL, slice(array(id, NULL, 2 * id), 1, int(id % 4))) xs,
        if(id % 5 = 0, NULL, map_filter(map('a', array(id), 'b', NULL), (k, v) -> id % 3 > 0)) m,
        slice(array(named_struct('n', id, 'tags', array('x', NULL)), NULL,
            named_struct('n', NULL, 'tags', NULL)), 1, int(id % 4)) items
        FROM range(9000)"""
    create_table(spark, "t", query, tmp_path_factory.mktemp("generators"))
    yield
    spark.catalog.dropTempView("t")
    assert_nothing_held(spark)


def check(spark, query, fails=False):
    return assert_parity(spark, query, native=("Scan", "Generate"), ordered=True, fails=fails)


@pytest.mark.every_line
@pytest.mark.parametrize("suffix", ["", "_outer"])
@pytest.mark.parametrize("call", ["explode(xs)", "posexplode(m)", "posexplode(items)", "inline(items)"])
def test_each_form(spark, call, suffix):
    check(spark, f"SELECT id, s, xs, {call.replace('(', suffix + '(')} FROM t WHERE id < 100")


@pytest.mark.parametrize(
    "call",
    [
        "stack(2, id, s, id + 1)",
        "stack(3, xs, NULL)",
        "explode(sequence(1, 40))",
        "explode(array())",
        "explode_outer(CAST(NULL AS MAP<INT, STRING>))",
        "posexplode(array(NULL, NULL))",
        "explode(array(crc32(s), 1))",
    ],
)
def test_computed_collections(spark, call):
    # Otherwise Spark's optimizer would see that some of these give no rows.
    rules = "org.apache.spark.sql.catalyst.optimizer.InferFiltersFromGenerate"
    with conf(spark, {"spark.sql.optimizer.excludedRules": rules}):
        check(spark, f"SELECT id, {call} FROM t WHERE id < 300")


def test_generators_above_each_other_across_batches(spark):
    rows = """t LATERAL VIEW OUTER inline(items) AS n, tags LATERAL VIEW OUTER posexplode(tags) AS p, tag
        LATERAL VIEW explode(xs) AS x"""
    check(spark, f"SELECT count(*), count(tag), sum(hash(id, s, n, p, tag, x)) FROM {rows}")


def test_a_limit_hides_a_later_failure(spark):
    query = "SELECT explode(array(100 div (50 - id), 1)) FROM t"
    with conf(spark, {ANSI: True}):
        check(spark, f"{query} LIMIT 100")
        check(spark, query, fails=True)


def test_a_column_that_fails_only_beside_no_elements(spark):
    rows = "SELECT xs, 10 div (id % 4) risky FROM t WHERE id < 50"
    with conf(spark, {ANSI: True}):
        check(spark, f"SELECT risky, risky + x FROM ({rows}) LATERAL VIEW explode(xs) AS x")


def test_a_generator_without_a_kernel_stays_with_spark(spark):
    plan = assert_parity(spark, "SELECT id % 3 FROM t EXCEPT ALL SELECT id FROM t", fails=False).plan
    assert "the generator replicaterows is not supported" in plan


def test_json_tuple_with_a_key_from_a_column(spark):
    document = "to_json(map(string(id % 2), s, 'a', 'x'))"
    check(spark, f"SELECT id, json_tuple({document}, 'a', string(id % 3)) FROM t WHERE id < 50")
