"""Expressions that SQL files cannot spell out."""

import pytest

import support
from support.expressions import compare, create_table


@pytest.fixture(scope="module", autouse=True)
def tables(spark, tmp_path_factory):
    query = "SELECT id, if(id % 3 = 0, NULL, id / 2) half FROM range(20000)"
    create_table(spark, "counted", query, tmp_path_factory.mktemp("limits"))
    yield
    spark.catalog.dropTempView("counted")


@pytest.mark.parametrize(("levels", "deferred_rows"), [(63, 0), (64, 3), (200, 3)])
def test_spark_evaluates_the_deep_part_of_an_expression(spark, levels, deferred_rows):
    nested = f"{'abs(' * (levels - 1)}id{')' * (levels - 1)}"
    # Spark 3.5 resolves one level in each pass.
    with support.conf(spark, {"spark.sql.analyzer.maxIterations": 2 * levels}):
        outcome = compare(spark, f"SELECT {nested} a FROM counted WHERE id < 3")
    assert outcome.is_all_native
    assert outcome.deferred_rows == deferred_rows


def test_a_long_chain_of_conditions_is_not_deep(spark):
    conditions = " OR ".join(f"id % 5000 = {7 * n}" for n in range(100))
    outcome = compare(spark, f"SELECT id FROM counted WHERE {conditions}")
    assert outcome.is_all_native and len(outcome.answer.rows) == 400


def test_dropna(spark):
    answer = support.assert_parity(
        spark, lambda: spark.table("counted").where("id < 9").dropna(), native="Filter", fails=False
    )
    assert len(answer.rows) == 6 and "NotAccelerated" not in answer.plan


def test_an_error_beyond_a_limit_is_not_raised(spark):
    with support.conf(spark, {"spark.sql.ansi.enabled": True}):
        outcome = compare(spark, "SELECT 10 div (id - 5) FROM counted LIMIT 5")
    assert outcome.is_all_native and len(outcome.answer.rows) == 5


def test_sparks_bloom_filter_is_read_exactly(spark):
    """Both sides let the same rows through the filter, which is small enough to err often."""
    settings = {
        "spark.sql.adaptive.enabled": False,
        "spark.sql.autoBroadcastJoinThreshold": -1,
        "spark.sql.optimizer.runtime.bloomFilter.applicationSideScanSizeThreshold": 0,
        "spark.sql.optimizer.runtime.bloomFilter.expectedNumItems": 500,
        "spark.sql.optimizer.runtime.bloomFilter.numBits": 3000,
    }

    def filtered(enabled):
        with support.conf(spark, settings | {"spark.firesteel.enabled": enabled}):
            frame = spark.sql("SELECT count(*) FROM counted a JOIN counted b USING (id) WHERE b.half < 400")
            rows = frame.collect()
        node = frame._jdf.queryExecution().executedPlan()
        while not ("Filter" in node.nodeName() and "might_contain" in node.simpleString(100)):
            node = node.children().head()
        return rows, node.metrics().apply("numOutputRows").value(), node.nodeName()

    got, want = filtered(True), filtered(False)
    assert got[:2] == want[:2] and got[2].startswith("Firesteel")
    assert got[0][0][0] < got[1] < 10000
