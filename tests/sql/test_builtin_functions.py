"""The documented examples of every built-in function agree with Spark, over Parquet and in both ANSI modes.

They also show who computes each function. FIRESTEEL_UPDATE_DOCS=1 writes that to docs/functions.md.
"""

import os
import re
from dataclasses import replace
from itertools import islice

import pytest
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

import support
from support import STOCK, Answer, answer, assert_same, conf
from support.answers import failure
from support.examples import documented, function_names, read_from_parquet
from support.expressions import deferred_rows
from support.plans import count_native, count_stock, executed_plan, left_to_spark

SETTINGS = {
    "spark.sql.adaptive.enabled": False,
    "spark.sql.shuffle.partitions": 1,
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    # With these, Spark itself would scan a VARIANT.
    "spark.sql.variant.allowReadingShredded": False,
    "spark.sql.variant.writeShredding.enabled": False,
    "spark.sql.variant.pushVariantIntoScan": False,
}
KERNEL, BOTH, INSIDE = "kernel", "kernel, or Spark for some uses", "Spark, inside the native operator"
OPERATOR, PLANNER = "Spark's own operator", "Spark, as it plans the query"


def run(spark, example):
    """The answer, and how many rows Spark evaluated for native code."""
    frames = []

    def query():
        frames.append(example.frame(spark))
        return frames[0]

    try:
        # Python cannot take every type.
        is_plain = not re.search("interval|time\\(|geo", query().schema.simpleString())
        result = answer(spark, lambda: frames[0]) if is_plain else as_text(frames[0])
    except (PySparkException, Py4JJavaError) as error:
        result = failure(spark, error, executed_plan(frames[0]) if frames else "")
    # Spark 4.0 puts a column's id into the name of `assert_true`.
    result = replace(result, schema=re.sub(r"#\d+", "", result.schema))
    return result, deferred_rows(frames[0]) if result.rows else 0


def as_text(frame):
    return Answer(rows=[row.toString() for row in frame._jdf.collectAsList()], plan=executed_plan(frame))


def compare(spark, example):
    """Asserts Spark's answer, and tells who computed it if that shows."""
    with conf(spark, STOCK):
        want = run(spark, example)[0]
    got, deferred = run(spark, example)
    if got.rows != want.rows:
        with conf(spark, STOCK):
            varies = any(run(spark, example)[0].rows != want.rows for _ in range(8))
        # It is random, or tells the time.
        if varies and got.rows and want.rows:
            got = replace(got, rows=want.rows[: len(got.rows)])
    assert_same(got, want)
    if got.error:
        return None
    if not example.path or set(left_to_spark(got.plan)) - {"Project"}:
        return OPERATOR if re.search("Aggregate|Window|Generate|Range", got.plan) else None
    assert count_native(got.plan, "Scan")
    assert not count_stock(got.plan, "Project"), got.plan
    if deferred:
        return INSIDE
    is_constant = not re.search(
        r"#\d+.* AS |\(\).* AS |rand\(|Aggregate", got.plan.partition("FiresteelScan")[0]
    )
    return PLANNER if is_constant else KERNEL


def check(spark, function, folder):
    """Who computes the function."""
    seen = set()
    for number, example in enumerate(documented(spark, function)):
        with conf(spark, SETTINGS | example.settings):
            with conf(spark, STOCK):
                read_from_parquet(spark, example, folder / f"{function.encode().hex()}-{number}")
            for ansi in (True, False):
                with conf(spark, {"spark.sql.ansi.enabled": ansi} | example.settings):
                    try:
                        seen.add(compare(spark, example))
                    except AssertionError as error:
                        raise AssertionError(f"{example.sql}, ANSI {ansi}: {error}") from None
    if KERNEL in seen:
        return BOTH if INSIDE in seen else KERNEL
    return next((who for who in (INSIDE, OPERATOR, PLANNER) if who in seen), "no example runs")


def test_some_functions(spark, tmp_path):
    expected = {
        "abs": KERNEL,
        "+": KERNEL,
        "soundex": INSIDE,
        "pi": PLANNER,
        "sign": BOTH,
        "histogram_numeric": OPERATOR,
    }
    assert {name: check(spark, name, tmp_path) for name in expected} == expected


@pytest.mark.full
def test_every_function(spark, spark_line, tmp_path):
    functions, faults = {}, []
    for name in function_names(spark):
        try:
            functions.setdefault(check(spark, name, tmp_path), []).append(name)
        except AssertionError as error:
            faults.append(str(error))
    assert not faults, "\n\n".join(faults)
    assert len(functions[KERNEL]) > 100
    if spark_line == "4.1":
        assert_documented(functions)


@pytest.mark.full
def test_kernels_take_every_type_of_number(spark, tmp_path):
    page = (support.ROOT / "docs" / "functions.md").read_text()
    kernels = set(re.findall(r"`(\S+)` \| kernel", page)) & set(function_names(spark))
    faults, computers = [], []
    for name in sorted(kernels):
        for number, example in enumerate(islice(documented(spark, name), 2)):
            with conf(spark, SETTINGS | example.settings):
                with conf(spark, STOCK):
                    read_from_parquet(spark, example, tmp_path / f"{name.encode().hex()}-{number}")
                for kind in ("tinyint", "smallint", "int", "bigint", "float", "decimal(25,2)"):
                    variant = replace(example, numbers_as=kind)
                    try:
                        computers += [compare(spark, variant)] if variant.new_types() else []
                    except AssertionError as error:
                        faults.append(f"{example.sql} with {kind}: {error}")
    assert not faults, "\n\n".join(faults)
    assert computers.count(KERNEL) > 500


def assert_documented(functions):
    rows = sorted((name.replace("|", "\\|"), who) for who, names in functions.items() for name in names)
    table = "| Function | Computed by |\n|---|---|\n" + "".join(
        f"| `{name}` | {who} |\n" for name, who in rows
    )
    page = support.ROOT / "docs" / "functions.md"
    current = page.read_text().partition("| Function |")[0] + table
    if os.environ.get("FIRESTEEL_UPDATE_DOCS"):
        page.write_text(current)
    assert page.read_text() == current, "run this test with FIRESTEEL_UPDATE_DOCS=1"
