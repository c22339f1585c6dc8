"""firesteel.batches: types of numbers, padding, and the columns that have a dense form besides their own."""

from decimal import Decimal

import numpy as np
import pytest
from pyspark.ml.linalg import Vectors

import firesteel


def batch_of(spark, *columns, rows=3, **options):
    return next(firesteel.batches(spark.range(0, rows, 1, 1).selectExpr(*columns), **options))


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
def test_decimals_and_arrays_of_arrays_are_numbers(spark):
    grid = "if(id = 1, NULL, array(array(id, 1), array(2, 3), array(4, 5))) grid"
    batch = batch_of(spark, "id * 0.25 d", "array(id * 1.5) ds", grid, rows=2, fill={"grid": 9})
    assert_equal(batch["d"], [0, 0.25], np.float64)
    assert_equal(batch["ds"], [[0], [1.5]], np.float64)
    assert_equal(batch["grid"], [[[0, 1], [2, 3], [4, 5]], [[9, 9]] * 3], np.int64)
    assert batch_of(spark, "id * 0.25 d", dtype={"d": object})["d"].tolist()[1] == Decimal("0.25")


@pytest.mark.parametrize("column", ["nullif(id, 1) * 0.5", "array(sequence(0, id))"])
def test_such_a_batch_without_a_dense_form_has_objects(spark, column):
    with pytest.warns(UserWarning, match="Column 'x' has.*Python objects"):
        assert batch_of(spark, f"{column} x")["x"].dtype == object


@pytest.mark.every_line
def test_mllib_vectors(spark):
    vectors = [Vectors.sparse(3, {2: 5}), Vectors.dense(1, 2, 3), None, Vectors.sparse(3, {})]
    frame = spark.createDataFrame(list(enumerate(vectors)), ["id", "v"]).coalesce(1)
    (batch,) = firesteel.batches(frame, fill={"v": -1}, dtype={"v": "float32"})
    assert_equal(batch["v"], [[0, 0, 5], [1, 2, 3], [-1] * 3, [0] * 3], np.float32)
    (dense,) = firesteel.batches(frame.where("id = 1"))
    assert_equal(dense["v"], [[1, 2, 3]], np.float64)
