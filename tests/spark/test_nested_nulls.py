"""Spark's expressions that read a nested value without asking for NULL see what they see in stock Spark."""

import pytest

from spark.helpers import either_way, needs_spark_4, save
from support import assert_parity, conf

GENERATE_OFF = {"spark.firesteel.operator.generate": False}

VALUES = {
    "boolean": "true",
    "tinyint": "1",
    "smallint": "1",
    "int": "1",
    "bigint": "1",
    "float": "1.5",
    "double": "1.5",
    "decimal(9, 2)": "1.5",
    "decimal(30, 2)": "1.5",
    "string": "'a'",
    "date": "'2020-01-01'",
    "timestamp": "'2020-01-01'",
    "timestamp_ntz": "'2020-01-01'",
}
COLUMNS = [f"c{position}" for position in range(len(VALUES))]


@pytest.fixture(scope="module")
def table(spark, tmp_path_factory):
    def nested(kind, name):
        value, null = f"CAST({VALUES[kind]} AS {kind})", f"CAST(NULL AS {kind})"
        parts = f"array({value}, {null}) a, map('k', {value}, 'n', {null}) m, {null} n"
        return f"IF(id = 2, NULL, struct({parts}, array(struct(array({null}, {value}) a)) deep)) {name}"

    frame = spark.range(3).selectExpr("id", *map(nested, VALUES, COLUMNS), "array(id + 1, NULL) xs")
    return spark.read.parquet(save(frame, tmp_path_factory.mktemp("nested") / "t"))


def as_xml(frame):
    return frame.selectExpr("id", "to_xml(struct(xs))", *(f"to_xml({name})" for name in COLUMNS))


@needs_spark_4
@either_way
@pytest.mark.parametrize(
    ("step", "native"),
    [
        (lambda rows: rows.repartition(2, "id"), "Shuffle"),
        (lambda rows: rows.sortWithinPartitions("id"), "Sort"),
        (lambda rows: rows.select("id").join(rows.hint("broadcast"), "id"), "Join"),
    ],
    ids=["shuffle", "sort", "build side"],
)
def test_to_xml(spark, table, step, native):
    assert_parity(spark, lambda: as_xml(step(table)), native=native, fails=False)


@either_way
def test_copies_serve_every_kind_of_consumer(spark, table):
    def query():
        rows = table.repartition(2, "id").selectExpr("id", "xs", "c4", "explode_outer(c9.a) s")
        return rows.selectExpr("id", "s", "to_json(c4)", "array_position(xs, 1)", "CAST(xs AS STRING)")

    with conf(spark, GENERATE_OFF):
        assert "FiresteelCopyNested" in assert_parity(spark, query, fails=False).plan


def test_scanned_values_are_not_copied(spark, table):
    with conf(spark, GENERATE_OFF):
        result = assert_parity(spark, lambda: table.where("id < 2").selectExpr("explode(c4.a)"), fails=False)
    assert "FiresteelCopyNested" not in result.plan
