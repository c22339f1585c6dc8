"""Random expression trees over edge values give what stock Spark gives."""

import random

import pytest

import support
from support.expressions import compare, create_table
from support.random_expressions import expression, table_query

EXPRESSIONS = 60
ERRORS = 3
SEEDS = [0, 1, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(2, 60))]


@pytest.fixture(scope="module")
def edge_values(spark, tmp_path_factory):
    create_table(spark, "edge_values", table_query(random.Random(0), 100), tmp_path_factory.mktemp("random"))
    yield
    spark.catalog.dropTempView("edge_values")


def failing_rows(spark, expressions):
    """For each expression, the rows on which stock Spark raises an error."""
    # On a date, try_add also catches the errors of its arguments.
    probes = ", ".join(f"try_add(DATE'2000-01-01', hash({text}) % 2) IS NULL" for text in expressions)
    with support.conf(spark, support.STOCK | {"spark.sql.subexpressionElimination.enabled": False}):
        rows = spark.sql(f"SELECT {probes}, id FROM edge_values").collect()
    return [[row[-1] for row in rows if row[column]] for column in range(len(expressions))]


@pytest.mark.usefixtures("edge_values")
@pytest.mark.parametrize("seed", SEEDS)
def test_random_expressions(spark, seed):
    rng = random.Random(seed)
    settings = {
        "spark.sql.ansi.enabled": seed % 2 == 1,
        # Otherwise Spark computes the argument of `nullif` outside every guard.
        "spark.sql.alwaysInlineCommonExpr": True,
        "spark.sql.session.timeZone": rng.choice(["UTC", "America/Los_Angeles"]),
    }
    expressions = [expression(rng, depth=rng.randint(1, 3)) for _ in range(EXPRESSIONS)]
    with support.conf(spark, settings):
        failures = list(zip(expressions, failing_rows(spark, expressions), strict=True))
        guarded = [
            f"if(id IN ({str(rows)[1:-1]}), NULL, {text})" if rows else text for text, rows in failures
        ]
        outcome = compare(spark, f"SELECT id, {', '.join(guarded)} FROM edge_values")
        assert outcome.answer.error is None, outcome.answer.message
        assert outcome.is_all_native, outcome.answer.plan

        for text, rows in [failure for failure in failures if failure[1]][:ERRORS]:
            outcome = compare(spark, f"SELECT {text} FROM edge_values WHERE id >= {rng.choice(rows)}")
            if outcome.answer.error is None:
                # Only the first is sure: after an error, Spark's map builder keeps its keys for later rows.
                outcome = compare(spark, f"SELECT {text} FROM edge_values WHERE id >= {rows[0]}")
            assert outcome.answer.error is not None
            assert outcome.is_all_native, outcome.answer.plan
