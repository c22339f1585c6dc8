"""firesteel.batches: types of numbers, padding, and the columns that have a dense form besides their own."""

from datetime import date
from decimal import Decimal

import numpy as np
import pytest
from pyspark.ml.linalg import Vectors

import firesteel


def batch_of(spark, *columns, rows=3, **options):
    return next(firesteel.batches(spark.range(0, rows, 1, 1).selectExpr(*columns), **options))


def first_of_dataset(spark, *columns, rows=3, **options):
    return next(iter(firesteel.Dataset(spark.range(0, rows, 1, 1).selectExpr(*columns), **options)))


def assert_equal(got, want, dtype):
    np.testing.assert_array_equal(got, np.array(want, dtype), strict=True)


def test_dtype_by_pattern(spark):
    columns = ["array(id / 4, 1D) emb", "id label", "'a' emb_name"]
    batch = batch_of(spark, *columns, dtype={"emb*": "float32", "label": np.int16})
    assert_equal(batch["emb"], [[0, 1], [0.25, 1], [0.5, 1]], np.float32)
    assert_equal(batch["label"], [0, 1, 2], np.int16)
    assert batch["emb_name"].tolist() == ["a"] * 3


@pytest.mark.parametrize(
    ("column", "options", "words"),
    [
        ("id * 200", {"dtype": {"x": "uint8"}}, "has 400, which uint8 cannot hold"),
        ("id / 2", {"dtype": {"x": "int64"}}, "has 0.5, which int64 cannot hold"),
        ("id * 1e300", {"dtype": {"x": "float32"}}, "which float32 cannot hold"),
        ("id * 0.5", {"dtype": {"x": "int64"}}, "decimal which int64 cannot hold"),
        ("array(array(1))[nullif(id, id)]", {"fill": {"x": 0}}, "'x': length"),
        ("if(id < 9, NULL, array(array(1)))", {"fill": {"x": 0}, "dtype": {"x": int}}, "length, length"),
        ("'a'", {"dtype": {"x": "float32"}}, "holds no numbers"),
        ("id", {"pad": {"x": 0}}, "cannot be padded"),
        ("sequence(0, id)", {"pad": {"x": 0}, "dims": {"x": 2}}, "length 3, and is padded to 2"),
        ("array(sequence(0, id))", {"dtype": {"x": "float32"}}, "length 2, where 1 is expected"),
    ],
)
def test_a_value_that_would_be_lost_is_an_error(spark, column, options, words):
    with pytest.raises(ValueError, match=f"Column 'x' .*{words}"):
        batch_of(spark, f"{column} x", **options)


def test_ragged_lists_are_padded(spark):
    tokens = "if(id = 1, NULL, sequence(1, int(id) + 1)) tokens"
    assert_equal(
        batch_of(spark, tokens, pad={"tok*": -1})["tokens"], [[1, -1, -1], [-1] * 3, [1, 2, 3]], np.int32
    )
    fixed = batch_of(spark, tokens, pad={"tokens": 0}, dims={"tokens": 4}, format="arrow")
    assert fixed["tokens"].to_pylist() == [[1, 0, 0, 0], [0] * 4, [1, 2, 3, 0]]
    nested = batch_of(spark, "array_repeat(sequence(1, id + 1), int(id) + 1) x", rows=2, pad={"x": 0})
    assert_equal(nested["x"], [[[1, 0], [0, 0]], [[1, 2], [1, 2]]], np.int64)


@pytest.mark.every_line
def test_a_data_set_gives_what_torch_takes(spark):
    grid = "if(id = 1, NULL, array(array(id, 1), array(2, 3), array(4, 5))) grid"
    columns = ["id * 0.35 d", "array(id * 1.5) ds", "9007199254740993BD + id big", "DATE'2020-01-02' day"]
    batch = first_of_dataset(spark, *columns, grid, rows=2, fill={"grid": 9})
    assert_equal(batch["d"], [0, 0.35], np.float64)
    assert_equal(batch["ds"], [[0], [1.5]], np.float64)
    assert_equal(batch["big"], [2**53 + 1, 2**53 + 2], np.int64)
    assert_equal(batch["day"], [date(2020, 1, 2)] * 2, object)
    assert_equal(batch["grid"], [[[0, 1], [2, 3], [4, 5]], [[9, 9]] * 3], np.int64)


def test_objects_are_exact(spark):
    columns = ["id * 0.25 d", "nullif(9007199254740993 + id, 9007199254740994) n"]
    batch = first_of_dataset(spark, *columns, rows=2, dtype={"*": object})
    assert_equal(batch["d"], [0, Decimal("0.25")], object)
    assert_equal(batch["n"], [2**53 + 1, None], object)


def test_batches_keeps_such_columns_as_objects_unless_they_have_a_dtype(spark):
    columns = [
        "id * 0.25 d",
        "id * 0.25 f",
        "array(sequence(0, id)) r",
        "if(id = 0, NULL, array(array(id))) x",
    ]
    batch = batch_of(spark, *columns, rows=2, fill={"x": [[7]], "*": 0}, dtype={"f": "float32"})
    assert_equal(batch["d"], [0, Decimal("0.25")], object)
    assert_equal(batch["f"], [0, 0.25], np.float32)
    assert [row[0].tolist() for row in batch["r"]] == [[0], [0, 1]]
    assert [row[0].tolist() for row in batch["x"]] == [[7], [1]]


@pytest.mark.every_line
def test_mllib_vectors(spark):
    vectors = [Vectors.sparse(3, {2: 5}), Vectors.dense(1, 2, 3), None, Vectors.sparse(3, {})]
    frame = spark.createDataFrame(list(enumerate(vectors)), ["id", "v"]).coalesce(1)
    (batch,) = firesteel.batches(frame, fill={"v": -1}, dtype={"v": "float32"})
    assert_equal(batch["v"], [[0, 0, 5], [1, 2, 3], [-1] * 3, [0] * 3], np.float32)
    (dense,) = firesteel.Dataset(frame.where("id = 1"))
    assert_equal(dense["v"], [[1, 2, 3]], np.float64)
