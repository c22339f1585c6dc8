"""spark.read.format("firesteel") converts a value only if it stays the same, or rounds to a FLOAT."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from support import answer, assert_native, conf
from training.files import floats, write_files

ADVICE = 'format("firesteel")'


def read(spark, folder, schema=None, condition="true", **options):
    def frame():
        reader = spark.read.format("firesteel").options(**options)
        return (reader.schema(schema) if schema else reader).load(str(folder)).where(condition)

    result = answer(spark, frame)
    assert_native(result.plan, "Scan")
    return result


@pytest.mark.every_line
def test_integers_that_pandas_made_floats(spark, tmp_path):
    pd.DataFrame({"age": [1, 2, 3]}).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"age": [4, None, 6]}).to_parquet(tmp_path / "b.parquet")
    assert sorted(read(spark, tmp_path, condition="age >= 3").rows) == [["3.0"], ["4.0"], ["6.0"]]
    assert sorted(read(spark, tmp_path, "age TINYINT", "age >= 3").rows) == [[3], [4], [6]]


def test_an_integer_that_would_round_names_its_file_and_column(spark, tmp_path):
    files = {"large": {"o": [{"n": 1}, {"n": 2**53 + 1}, {"n": 2**60}]}, "reals": {"o": [{"n": 0.5}]}}
    message = read(spark, write_files(tmp_path, files), ignoreCorruptFiles=True).message
    assert all(word in message for word in ("large.parquet", "`o.n`", "9007199254740993", "DOUBLE"))


@pytest.mark.every_line
def test_nanoseconds(spark, tmp_path):
    def times(values, unit):
        return {"t": pa.array(values, pa.timestamp(unit, "UTC"))}

    write_files(tmp_path, {"whole": times([7000, None], "ns"), "millis": times([1], "ms")})
    assert sorted(read(spark, tmp_path, condition="t > TIMESTAMP '1970-01-01'").rows) == [[7], [1000]]
    write_files(tmp_path, {"fine": times([-1, 1999], "ns")})
    message = read(spark, tmp_path).message
    assert all(word in message for word in ("fine.parquet", "`t`", "truncateNanos"))
    early = "t <= timestamp_micros(1)"
    assert sorted(read(spark, tmp_path, condition=early, truncateNanos=True).rows) == [[-1], [1]]
    with conf(spark, {"spark.sql.legacy.parquet.nanosAsLong": True}):
        assert read(spark, tmp_path / "fine.parquet").rows == [[-1], [1999]]


def test_embeddings_of_three_widths(spark, tmp_path):
    halves = pa.ListArray.from_arrays([0, 2], pa.array(np.array([0.5, -65504], np.float16)))
    write_files(tmp_path, {"half": {"v": halves}, "single": {"v": floats([[0.25]])}})
    assert read(spark, tmp_path).schema == "struct<v:array<float>>"
    write_files(tmp_path, {"double": {"v": [[0.1, None]]}})
    narrowed = read(spark, tmp_path, "v ARRAY<FLOAT>").rows
    assert sorted(narrowed) == [[[repr(float(np.float32(0.1))), None]], [["0.25"]], [["0.5", "-65504.0"]]]


MIDNIGHT = datetime.datetime(1969, 12, 31)


@pytest.mark.parametrize(
    ("stored", "declared", "exact", "value", "inexact"),
    [
        (pa.int64(), "INT", -(2**31), -(2**31), 2**31),
        (pa.int32(), "TINYINT", -128, -128, 300),
        (pa.uint32(), "INT", 7, 7, 2**32 - 1),
        (pa.uint64(), "BIGINT", 2**63 - 1, 2**63 - 1, 2**63),
        (pa.int32(), "FLOAT", 2**24, "16777216.0", 2**24 + 1),
        (pa.float64(), "BIGINT", -3.0, -3, 0.5),
        (pa.float64(), "FLOAT", 0.5, "0.5", 1e300),
        (pa.int64(), "DECIMAL(5, 2)", 999, "999.00", 1000),
        (pa.decimal128(30, 2), "INT", Decimal(-4), -4, Decimal("0.01")),
        (pa.decimal128(9, 3), "DECIMAL(4, 1)", Decimal("1.5"), "1.5", Decimal("1.25")),
        (pa.timestamp("ns"), "DATE", MIDNIGHT, -1, MIDNIGHT.replace(hour=1)),
    ],
)
def test_a_declared_type_takes_what_is_exact(spark, tmp_path, stored, declared, exact, value, inexact):
    write_files(tmp_path, {"fits": {"x": pa.array([exact, None], stored)}})
    assert read(spark, tmp_path, f"x {declared}").rows == [[value], [None]]
    write_files(tmp_path, {"other": {"x": pa.array([exact, inexact], stored)}})
    message = read(spark, tmp_path, f"x {declared}").message
    assert all(word in message for word in ("other.parquet", "`x`", "cannot hold"))


def test_no_error_advises_the_source_that_is_in_use(spark, tmp_path):
    message = read(spark, write_files(tmp_path, {"a": {"x": ["text"]}}), "x INT").message
    assert "requested as INT" in message
    assert ADVICE not in message


@pytest.mark.parametrize(
    ("declared", "condition"), [("BIGINT", "d = 7"), ("DECIMAL(9, 2)", "d = 7"), ("FLOAT", "r = 0.7F")]
)
def test_a_bloom_filter_keeps_converted_values(spark, tmp_path, declared, condition):
    options = {"parquet.bloom.filter.enabled": True, "parquet.enable.dictionary": False}
    frame = spark.range(1, 100, 1, 1).selectExpr("double(id) d", "id / 10D r")
    frame.write.options(**options).parquet(str(tmp_path / "t"))
    assert len(read(spark, tmp_path / "t", f"{condition[0]} {declared}", condition).rows) == 1
