"""firesteel_report and firesteel.report tell what ran natively, and why the rest did not."""

import pytest
from pyspark.errors import PySparkException

import firesteel
from spark.helpers import either_way, write
from support import conf


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    columns = {"id": range(100), "k": [row % 4 for row in range(100)], "s": ["ab"] * 100}
    return write(tmp_path_factory.mktemp("report") / "t.parquet", columns)


def reasons(frame):
    return {it.name: it.reason for it in firesteel.report(frame).operators if not it.native}


@either_way
def test_from_sql(spark, path):
    query = f"SELECT k, count(*) FROM parquet.`{path}` WHERE id % 2 = 0 GROUP BY k"
    rows = spark.sql("SELECT * FROM firesteel_report(:query)", {"query": query}).collect()
    assert [tuple(row) for row in rows] == [
        (0, 0, "ColumnarToRow", False, 2, "it makes the rows that Spark takes"),
        (1, 1, "FiresteelAggregate", True, 2, None),
        (2, 2, "FiresteelShuffleExchange", True, 2, None),
        (3, 3, "FiresteelAggregate", True, 2, None),
        (4, 4, "FiresteelProject", True, 50, None),
        (5, 5, "FiresteelFilter", True, 50, None),
        (6, 6, "FiresteelScan parquet", True, 100, None),
    ]


@either_way
def test_each_of_sparks_operators_has_its_own_reason(spark, path):
    # Only the JVM can run a script or a Java method.
    frame = spark.sql(f"""
        SELECT TRANSFORM(k) USING 'cat' AS k FROM parquet.`{path}`
        WHERE java_method('java.lang.String', 'valueOf', id) <> '7'""").repartition("k")
    with conf(spark, {"spark.firesteel.operator.shuffle": False}):
        found = reasons(frame)
    assert found["Exchange"] == "spark.firesteel.operator.shuffle is false"
    assert found["SparkScriptTransformation"] == "SparkScriptTransformation has no native counterpart"
    assert "a user's function would run on rows" in found["Filter"]


@either_way
def test_subqueries_are_listed(spark, path):
    frame = spark.sql(f"SELECT id FROM parquet.`{path}` WHERE id > (SELECT max(k) FROM parquet.`{path}`)")
    with conf(spark, {"spark.firesteel.operator.aggregate": False}):
        assert reasons(frame)["HashAggregate"] == "spark.firesteel.operator.aggregate is false"


def test_when_switched_off(spark, path):
    with conf(spark, {"spark.firesteel.enabled": False}):
        report = firesteel.report(spark.read.parquet(path))
    assert {it.reason for it in report.operators} == {"spark.firesteel.enabled is false"}
    assert [(it.name, it.advice) for it in report.obstacles] == [("every operator", "Set it to true.")]
    assert str(report).startswith("0% of ")
    assert "\nColumnarToRow (100 rows): spark." in str(report)


def test_it_takes_repeated_names_and_leaves_the_session_as_it_was(spark, path):
    frame = spark.read.parquet(path).select("k", "k").cache()
    views = spark.sql("SHOW VIEWS").count()
    try:
        assert "it reads the cache" in reasons(frame).values()
        assert frame.storageLevel.useMemory
    finally:
        frame.unpersist()
    assert spark.sql("SHOW VIEWS").count() == views


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'SELECT 1', 'times'", "takes one string"),
        ("1", "takes one string"),
        ("CAST(NULL AS STRING)", "takes one string"),
        ("'SELEC 1'", "PARSE_SYNTAX_ERROR"),
        ("'CREATE TABLE reported USING parquet AS SELECT 1 x'", "takes a query, not a command"),
    ],
)
def test_bad_calls(spark, arguments, message):
    with pytest.raises(PySparkException, match=message):
        spark.sql(f"SELECT * FROM firesteel_report({arguments})").collect()
    assert not spark.catalog.tableExists("reported")


def test_conversions_are_not_native(spark):
    frame = spark.createDataFrame([(1,), (2,)], "k int").groupBy("k").count()
    assert reasons(frame)["FiresteelFromRows"] == "it converts Spark's rows"


@pytest.mark.parametrize("call", [firesteel.report, firesteel.compare])
def test_other_arguments_are_refused_by_their_type(spark, call):
    for wrong, name in [("SELECT 1", "str"), (spark.range(1).groupBy("id"), "GroupedData")]:
        with pytest.raises(TypeError, match=f"takes a Spark DataFrame.* not a {name}"):
            call(wrong)
    with pytest.raises(ValueError, match="A stream has no end"):
        call(spark.readStream.format("rate").load())
