"""Functions of arrays, maps and structs, in what SQL files cannot spell out."""

import pytest
from pyspark.sql import functions as f

import support
from support.expressions import compare, create_table, deferred_rows

TABLES = {
    "counted": """SELECT int(id) id, if(id % 5 = 0, NULL, struct(id a, struct(string(id) c) b)) r
        FROM range(20000)""",
    "long_array": "SELECT transform(sequence(1, 300000), i -> pmod(hash(i), 200000)) xs",
}


@pytest.fixture(scope="module", autouse=True)
def tables(spark, tmp_path_factory):
    for name, query in TABLES.items():
        create_table(spark, name, query, tmp_path_factory.mktemp("collections"))
    yield
    for name in TABLES:
        spark.catalog.dropTempView(name)


def assert_all_kernels(spark, sql):
    outcome = compare(spark, sql)
    assert outcome.answer.error is None, outcome.answer.message
    assert outcome.is_all_native and outcome.deferred_rows == 0, outcome.answer.plan


def test_with_field_and_drop_fields(spark):
    frames = []

    def query():
        changed = f.col("r").withField("b.d", f.array("id")).withField("a", f.col("id") / 2)
        frames.append(spark.table("counted").where("id < 12").select(changed, changed.dropFields("b.c", "a")))
        return frames[-1]

    with support.conf(spark, {"spark.sql.adaptive.enabled": False}):
        support.assert_parity(spark, query, native="Project", fails=False)
    assert [deferred_rows(frame) for frame in frames] == [0] * len(frames)


def test_one_long_array(spark):
    calls = (
        "array_distinct(xs)",
        "array_except(xs, slice(xs, 1000, 50000))",
        "array_intersect(reverse(xs), xs)",
        "sort_array(CAST(xs AS ARRAY<STRING>), false)",
        "array_sort(arrays_zip(xs, reverse(xs)))",
        "map_entries(map_from_arrays(sequence(1, size(xs)), xs))",
    )
    assert_all_kernels(spark, f"SELECT {', '.join(f'hash({call})' for call in calls)} FROM long_array")


def test_results_that_are_too_large_for_one_batch(spark):
    calls = (
        "sequence(id, id + 1000)",
        "array_repeat(r, 300)",
        "array_insert(array(id), 1500, id)",
        "array_append(sequence(1, 1500), id)",
        "array_remove(sequence(1, 1500), id)",
        "array_join(array_repeat('x', 200), repeat(string(id), 5))",
    )
    assert_all_kernels(spark, f"SELECT {', '.join(f'sum(hash({call}))' for call in calls)} FROM counted")


@pytest.mark.parametrize(
    "source",
    [
        "(SELECT *, (SELECT slice(xs, 1, 2000) FROM long_array) xs FROM counted)",
        "counted JOIN (SELECT slice(xs, 1, 2000) xs FROM long_array)",
    ],
    ids=["constant", "joined"],
)
def test_an_array_that_many_rows_share(spark, source):
    calls = (
        "slice(xs, id % 2000 + 1, 3)",
        "array_position(xs, id)",
        "arrays_overlap(xs, array(id, id + 1))",
        "array_intersect(array(id, id * 2), xs)",
        "array_max(array_remove(xs, id))",
        "concat(xs, array(id))",
        "arrays_zip(xs, array(r))",
    )
    sums = ", ".join(f"sum(hash({call}))" for call in calls)
    assert_all_kernels(spark, f"SELECT {sums} FROM {source} WHERE id < 3000")
