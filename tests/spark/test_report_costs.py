"""A report gives the share of time that was native, and every obstacle with its time and a remedy."""

import time

import pytest
from pyspark.sql import functions as F

import firesteel
from spark.helpers import either_way, write
from support import conf

pytestmark = pytest.mark.every_line
NAP = "java_method('java.lang.Thread', 'sleep', {}L + k - k)"


@pytest.fixture(scope="module")
def table(spark, tmp_path_factory):
    columns = {"id": range(10), "k": [row % 4 for row in range(10)], "s": ["aß"] * 10}
    return spark.read.parquet(write(tmp_path_factory.mktemp("costs") / "t.parquet", columns))


def obstacles(frame):
    return {it.name: it for it in firesteel.report(frame).obstacles}


@either_way
def test_a_native_query_has_no_obstacle(table):
    report = firesteel.report(table.where("id > 2").groupBy("k").count())
    assert [it.kind for it in report.costs] == ["native", "other"]
    assert report.native_share > 0
    assert sum(it.share for it in report.costs) == pytest.approx(1)


@either_way
def test_sparks_expressions_in_native_operators_are_not_native_time(table):
    report = firesteel.report(table.selectExpr(NAP.format(30)))
    assert "FiresteelProject" in [it.name for it in report.operators]
    (nap,) = report.obstacles
    assert (nap.kind, nap.name, nap.reason) == ("expression", "java_method", "it is a user's function")
    assert nap.seconds >= 0.3 > report.costs[0].seconds


def test_sparks_operators_below_native_ones_are_not_native_time(table):
    with conf(table.sparkSession, {"spark.firesteel.operator.project": False}):
        report = firesteel.report(table.selectExpr(NAP.format(30) + " AS nap").groupBy("nap").count())
    assert "FiresteelFromRows" in [it.name for it in report.operators]
    assert (report.obstacles[0].kind, report.obstacles[0].name) == ("operator", "Project")
    assert report.obstacles[0].seconds >= 0.25 > report.costs[0].seconds


@either_way
def test_every_obstacle_of_an_operator_is_named(table):
    found = obstacles(
        table.groupBy("k").agg(F.expr("histogram_numeric(id, 5)"), F.expr("hll_sketch_agg(id)"))
    )
    assert {"histogram_numeric", "hll_sketch_agg"} <= found.keys()
    assert "has a kernel" in found["histogram_numeric"].advice


def test_a_plan_too_tall_for_marks_keeps_its_reasons(table):
    frame = table.select("id")
    for seed in range(80):
        frame = frame.sample(0.999, seed)
    with conf(table.sparkSession, {"spark.firesteel.operator.sample": False}):
        assert obstacles(frame)["Sample"].reason == "spark.firesteel.operator.sample is false"


def test_a_reason_is_plain_text(table):
    (found,) = obstacles(table.where("s RLIKE string(k)")).values()
    assert found.reason.endswith("supported only with a constant, translatable pattern")


def test_expressions_have_their_sql_names(table):
    calls = [
        "soundex(mask(s))",
        "aes_encrypt(s, '0123456789abcdef')",
        "luhn_check(s)",
        "xpath_int('<a>' || k || '</a>', 'a')",
    ]
    found = obstacles(table.selectExpr(*calls))
    assert found.keys() == {"soundex", "mask", "aes_encrypt", "luhn_check", "xpath_int"}
    assert {it.reason for it in found.values()} == {"it has no kernel"}


def test_rows_that_a_kernel_hands_over_show_under_its_name(table):
    assert "unusual" in obstacles(table.selectExpr("get_json_object(s, '$.a')"))["get_json_object"].reason


def test_python_functions_have_their_own_names(table):
    @F.udf("long", useArrow=False)
    def by_row(value):
        return value

    @F.pandas_udf("long")
    def by_batch(values):
        return values

    found = obstacles(table.select(by_row(by_batch("id"))))
    assert "pandas" in found["by_row"].advice
    assert found["by_batch"].reason == "a Python worker runs it"


@pytest.mark.parametrize(("is_native", "kind"), [(True, "expression"), (False, "operator")])
def test_a_python_function_is_an_expression_only_in_a_native_operator(spark, table, is_native, kind):
    @F.pandas_udf("long")
    def by_batch(values):
        return values

    with conf(spark, {"spark.firesteel.operator.python": is_native}):
        assert obstacles(table.select(by_batch("id")))["by_batch"].kind == kind


def test_a_frame_that_runs_again_adds_only_its_new_time(spark, table):
    def naps():
        return sum(it.seconds for it in firesteel.report(spark).obstacles if it.name == "java_method")

    frame, before, start = table.selectExpr(NAP.format(20)), naps(), time.monotonic()
    for _ in range(8):
        frame.collect()
    # One task runs at a time, so it cannot have taken longer than the clock.
    assert 8 * 0.19 <= naps() - before <= time.monotonic() - start


def test_a_comparison_is_no_part_of_the_application(spark, table):
    def seconds():
        return {(it.name, it.reason): it.seconds for it in firesteel.report(spark).obstacles}

    before = seconds()
    assert firesteel.compare(table.selectExpr(NAP.format(1))).same
    assert seconds() == before


def test_the_application_has_its_queries_writes_and_rdd_jobs(spark, table, tmp_path):
    def seconds():
        report = firesteel.report(spark)
        assert report.operators == ()
        times = [it.seconds for it in report.obstacles]
        assert times == sorted(times, reverse=True)
        return {(it.name, it.reason): it.seconds for it in report.costs}

    before = seconds()
    table.selectExpr(NAP.format(20) + " AS nap").write.orc(str(tmp_path / "orc"))
    spark.read.orc(str(tmp_path / "orc"), mergeSchema=True)
    spark.sparkContext.parallelize([0.2], 1).foreach(time.sleep)
    grown = {
        name: it - before.get((name, reason), 0)
        for (name, reason), it in seconds().items()
        if it > before.get((name, reason), 0)
    }
    assert grown["java_method"] >= 0.19
    assert grown["RDD"] >= 0.19
    assert "read" in grown
    assert grown["WriteFiles"] > 0 < grown["Firesteel"]
    assert spark.sql("SELECT * FROM firesteel_report()").columns == list(firesteel.Cost.__annotations__)
