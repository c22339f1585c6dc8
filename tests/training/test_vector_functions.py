"""The vector functions give Spark's values, bit for bit, natively and in the JVM. Before 4.2, 4.3's."""

import numpy as np
import pytest

from support import assert_parity, conf, plain, spark_line
from training.files import floats, write_files

FUNCTIONS = ["vector_inner_product", "vector_cosine_similarity", "vector_l2_distance"]
ALL = ", ".join(f"{name}(a, b)" for name in FUNCTIONS)
PRECISION = np.float32 if spark_line() == "4.2" else np.float64


def sparks_sum(terms):
    """Groups of eight, each from left to right, and then the rest one by one."""
    whole = len(terms) // 8 * 8
    total = PRECISION(0)
    for part in [*terms[:whole].reshape(-1, 8).cumsum(axis=1)[:, -1], *terms[whole:]]:
        total += part
    return total


def expected(a, b):
    if a is None or b is None or None in a or None in b:
        return [None] * 3
    a, b = (np.array(side, np.float32).astype(PRECISION) for side in (a, b))
    with np.errstate(all="ignore"):
        norms = np.sqrt(sparks_sum(a * a) * sparks_sum(b * b))
        results = [sparks_sum(a * b), sparks_sum(a * b) / norms, np.sqrt(sparks_sum((a - b) * (a - b)))]
        product, cosine, distance = (float(np.float32(result)) for result in results)
    return [product, None if norms == 0 else cosine, distance]


def pairs():
    random = np.random.default_rng(7)
    for length in [*range(70), 768, 1001]:
        yield random.normal(size=(2, length)).tolist()
        # Huge terms that cancel, so that the order of addition decides which small ones survive.
        a = random.normal(size=length)
        spikes = random.permutation(length)[: length // 8 * 2]
        a[spikes] = np.resize([2.0**60, -(2.0**60)], len(spikes))
        yield a.tolist(), [1.0] * length
    nan, inf = float("nan"), float("inf")
    yield from [(None, [1]), ([1, 2], None), ([1, None], [1, 2]), ([1] * 40, [1] * 39 + [None])]
    yield from [([0, 0], [1, 2]), ([-0.0] * 32, [1] * 32), ([nan], [1]), ([inf, 1], [0, 1]), ([inf], [inf])]
    yield from [([3e38] * 2, [3e38] * 2), ([1e-45], [1e-45])]


def table(spark, folder, rows):
    a, b = zip(*rows, strict=True)
    write_files(folder, {"t": {"id": range(len(a)), "a": floats(a), "b": floats(b)}})
    spark.read.parquet(str(folder)).createOrReplaceTempView("pairs")


@pytest.mark.every_line
@pytest.mark.parametrize("code", ["CODEGEN_ONLY", "NO_CODEGEN"])
def test_values(spark, tmp_path, code):
    table(spark, tmp_path, pairs())
    settings = {"spark.sql.codegen.factoryMode": code, "spark.sql.codegen.wholeStage": code == "CODEGEN_ONLY"}
    with conf(spark, settings):
        got = assert_parity(spark, f"SELECT {ALL} FROM pairs", native="Project", ordered=True, fails=False)
    assert got.schema.count(":float") == 3
    assert got.rows == plain([expected(a, b) for a, b in pairs()])


def test_the_nearest_rows_to_a_constant(spark, tmp_path):
    table(spark, tmp_path, [([i % 17, i / 64], None) if i % 5 else (None, None) for i in range(200)])
    score = "vector_inner_product(a, array(1F, -0.5F))"
    got = assert_parity(
        spark, f"SELECT id, {score} s FROM pairs ORDER BY s DESC LIMIT 3", native="TopK", ordered=True
    )
    assert "NotAccelerated" not in got.plan
    assert [row[0] for row in got.rows] == [16, 33, 67]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_vectors_of_different_lengths_are_an_error_unless_a_guard_rejects_them(spark, tmp_path, name):
    table(spark, tmp_path, [([1], [2]), ([None], [1, 2])])
    failure = assert_parity(spark, f"SELECT {name}(a, b) FROM pairs", native="Project", fails=True)
    assert failure.error == "VECTOR_DIMENSION_MISMATCH"
    assert "1 and 2" in failure.message
    assert_parity(
        spark, f"SELECT if(size(a) = size(b), {name}(a, b), NULL) FROM pairs", native="Project", fails=False
    )


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ("array(1D), array(1F)", "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE"),
        ("array(1F), NULL", "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE"),
        ("array(1F)", "WRONG_NUM_ARGS.WITHOUT_SUGGESTION"),
    ],
)
def test_other_arguments_are_refused(spark, arguments, error):
    assert assert_parity(spark, f"SELECT vector_l2_distance({arguments})", fails=True).error == error
