"""firesteel.compare finds the rows that differ between the two engines, and no others."""

import math

import pytest
from pyspark import TaskContext
from pyspark.sql import functions as F

import firesteel
from spark.helpers import either_way, write
from support import conf

pytestmark = pytest.mark.every_line


@pytest.fixture(scope="module")
def table(spark, tmp_path_factory):
    columns = {"id": range(1000), "k": [row % 7 or None for row in range(1000)]}
    return spark.read.parquet(write(tmp_path_factory.mktemp("compare") / "t.parquet", columns))


def diverging(spark, schema, without, with_firesteel):
    """A frame whose rows depend on the switch, as if Firesteel were wrong."""
    is_native = F.udf(
        lambda: TaskContext.get().getLocalProperty("spark.firesteel.enabled") == "true", "boolean"
    )()
    sides = [(False, row) for row in without] + [(True, row) for row in with_firesteel]
    rows = spark.createDataFrame(sides, f"native boolean, row struct<{schema}>")
    # Before the shuffle, so that it runs as a part of its own query.
    return rows.where(F.col("native") == is_native).repartition(2).select("row.*")


@either_way
def test_equal_results(table):
    columns = [
        "k",
        "k",
        "map(1, array(named_struct('a', id / 3)))",
        "cast(id AS decimal(30, 2))",
        "cast(string(id) AS binary)",
        "make_interval(0, int(id))",
        "id > 3",
        "NULL",
        "current_timestamp()",
        "rand()",
    ]
    found = firesteel.compare(table.selectExpr(*columns))
    assert (found.same, found.spark_rows, found.firesteel_rows, found.examples) == (True, 1000, 1000, ())
    assert min(found.spark_seconds, found.firesteel_seconds, found.native_share) > 0
    assert str(found).startswith("The same 1,000 rows\n  without Firesteel")


def test_the_sessions_switch_is_neither_heeded_nor_changed(spark, table):
    with conf(spark, {"spark.firesteel.enabled": False}):
        assert firesteel.compare(table.groupBy("k").count()).native_share > 0
        assert spark.conf.get("spark.firesteel.enabled") == "false"


def test_rows_that_differ_are_counted_and_shown(spark):
    shared = [(0, 0, [1])] * 2
    without = [*shared, (None, 1, []), (2, 2, [None]), (3, 3, []), (3, 3, []), (3, 3, [])]
    found = firesteel.compare(
        diverging(
            spark, "a int, b int, c array<int>", without, [*shared, (1, None, []), (2, 2, []), (3, 3, [])]
        )
    )
    assert (found.same, found.only_in_spark, found.only_in_firesteel) == (False, 4, 2)
    assert {(it.only_in, it.count, it.values) for it in found.examples} == {
        ("spark", 1, (None, "1", "[]")),
        ("spark", 1, ("2", "2", "[null]")),
        ("spark", 2, ("3", "3", "[]")),
        ("firesteel", 1, ("1", None, "[]")),
        ("firesteel", 1, ("2", "2", "[]")),
    }
    assert "The rows DIFFER: 4 are only Spark's, and 2 only Firesteel's" in str(found)


def test_floats_may_differ_by_the_tolerance(spark):
    # The first two pairs would cross in a plain sort.
    without = [(0.3, [1.0]), (0.1 + 0.2, [2.0]), (math.nan, [0.0]), (1.0, [5.0]), (math.inf, [])]
    native = [(0.1 + 0.2, [1.0]), (0.3, [2.0]), (math.nan, [-0.0]), (1.0, [5.001]), (1e308, [])]
    frame = diverging(spark, "a double, b array<double>", without, native)
    for tolerance, differing, close in [(0, 5, 0), (1e-9, 2, 3), (0.01, 1, 4)]:
        found = firesteel.compare(frame, tolerance)
        assert (found.only_in_spark, found.only_in_firesteel, found.within_tolerance) == (
            differing,
            differing,
            close,
        )
    with pytest.raises(ValueError, match="tolerance must be"):
        firesteel.compare(frame, -1)


def test_only_a_few_of_many_differing_rows_reach_the_driver(spark):
    found = firesteel.compare(diverging(spark, "a int", [(row,) for row in range(500)], []))
    assert (found.only_in_spark, found.firesteel_rows, len(found.examples)) == (500, 0, 20)


def test_rounding_is_found_among_many_rows_that_tie_in_their_first_value(spark):
    without = [(1.0, float(row)) for row in range(1, 5001)]
    native = [(first, second * (1 + 1e-12)) for first, second in without]
    found = firesteel.compare(diverging(spark, "a double, b double", without, native))
    assert (found.same, found.within_tolerance) == (True, 5000)


def test_a_row_that_only_a_timed_run_loses(spark, tmp_path):
    calls = tmp_path / "calls"

    def is_kept():
        with calls.open("a") as log:
            log.write("x")
            return log.tell() < 4

    frame = spark.range(0, 1, 1, 1).where(F.udf(is_kept, "boolean").asNondeterministic()())
    found = firesteel.compare(frame)
    assert (found.same, found.spark_rows, found.firesteel_rows, found.examples) == (False, 1, 0, ())
    assert "1 rows without Firesteel, 0 with" in str(found)
