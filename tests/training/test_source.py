"""spark.read.format("firesteel"): one schema for files that differ."""

import datetime
from decimal import Decimal
from itertools import permutations

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.ml.linalg import Vectors

from support import STOCK, answer, assert_native, assert_same, conf
from training.files import floats, write_files


def load(spark, folder, **options):
    return spark.read.format("firesteel").options(**options).load(str(folder))


def rows(frame):
    assert_native(frame)
    return [row.asDict(recursive=True) for row in frame.orderBy("id").collect()]


def test_null_typed_parts_take_the_type_found_elsewhere_at_any_depth(spark, tmp_path):
    def columns(number, kind, vector):
        return {
            "id": [number],
            "list": pa.array([[vector and number]], pa.list_(kind)),
            "map": pa.array([[("k", vector and number)]], pa.map_(pa.string(), kind)),
            "deep": pa.array(
                [[{"v": vector}]], pa.list_(pa.struct({"v": floats([]).type if vector else kind}))
            ),
        }

    folder = write_files(tmp_path, {"a": columns(1, pa.null(), None), "b": columns(2, pa.int64(), [0.5])})
    frame = load(spark, folder)
    assert frame.schema.simpleString() == (
        "struct<id:bigint,list:array<bigint>,map:map<string,bigint>,deep:array<struct<v:array<float>>>>"
    )
    assert rows(frame) == [
        {"id": 1, "list": [None], "map": {"k": None}, "deep": [{"v": None}]},
        {"id": 2, "list": [2], "map": {"k": 2}, "deep": [{"v": [0.5]}]},
    ]


def test_a_column_that_is_null_typed_everywhere_is_null(spark, tmp_path):
    folder = write_files(tmp_path, {"a": {"id": [1], "x": pa.nulls(1), "xs": pa.array([[]])}})
    assert rows(load(spark, folder)) == [{"id": 1, "x": None, "xs": []}]


WIDENINGS = {
    "smallint": (pa.array([-128], pa.int8()), pa.array([255], pa.uint8())),
    "bigint": (pa.array([-(2**31)], pa.int32()), pa.array([2**32 - 1], pa.uint32())),
    "double": (pa.array([2**31 - 1], pa.int32()), pa.array([0.1], pa.float32())),
    "array<double>": (floats([[0.1]]), pa.array([[0.1]])),
    "decimal(23,3)": (pa.array([Decimal("-1.125")], pa.decimal128(5, 3)), pa.array([2**63 - 1])),
    "decimal(22,2)": (pa.array([Decimal("1.25")]), pa.array([2**64 - 1], pa.uint64())),
    "decimal(21,1)": (pa.array([Decimal("1.5")]), pa.array([2**32 - 1], pa.uint32())),
    "decimal(11,4)": (pa.array([Decimal("1234567.25")]), pa.array([Decimal("0.0625")])),
}


def test_types_widen_and_keep_every_value(spark, tmp_path):
    files = {
        name: {"id": [side]} | {f"c{i}": pair[side] for i, pair in enumerate(WIDENINGS.values())}
        for side, name in enumerate("ab")
    }
    frame = load(spark, write_files(tmp_path, files))
    assert [kind for _, kind in frame.dtypes[1:]] == list(WIDENINGS)
    expected = [pa.table(columns).to_pylist()[0] for columns in files.values()]
    assert rows(frame) == expected
    # Filters reach the scan, which compares them with statistics of the narrower type.
    for row in expected:
        tests = [f"{name} = CAST('{row[name]}' AS {kind})" for name, kind in frame.dtypes if "<" not in kind]
        assert rows(frame.where(" AND ".join(tests))) == [row]


def test_dates_become_local_timestamps_and_strings_become_bytes(spark, tmp_path):
    noon = datetime.datetime(2024, 2, 29, 12)
    files = {"a": {"id": [1], "t": [noon.date()], "b": ["é"]}, "b": {"id": [2], "t": [noon], "b": [b"\xff"]}}
    assert rows(load(spark, write_files(tmp_path, files))) == [
        {"id": 1, "t": noon.replace(hour=0), "b": "é".encode()},
        {"id": 2, "t": noon, "b": b"\xff"},
    ]


def test_the_schema_does_not_depend_on_the_order_of_the_files(spark, tmp_path):
    versions = [
        {"id": [1], "b": pa.nulls(1), "s": [{"x": 1}]},
        {"c": ["text"], "B": pa.array([1], pa.int32()), "id": [2]},
        {"id": [3], "s": [{"y": 2.5}], "b": [0.5]},
    ]
    frames = [
        load(spark, write_files(tmp_path / str(number), dict(zip("abc", order, strict=True))))
        for number, order in enumerate(permutations(versions))
    ]
    assert {frame.schema.simpleString() for frame in frames} == {
        "struct<c:string,B:double,id:bigint,s:struct<x:bigint,y:double>>"
    }
    assert rows(frames[-1]) == [
        {"c": None, "B": None, "id": 1, "s": {"x": 1, "y": None}},
        {"c": "text", "B": 1.0, "id": 2, "s": None},
        {"c": None, "B": 0.5, "id": 3, "s": {"x": None, "y": 2.5}},
    ]


@pytest.mark.parametrize(
    ("one", "other", "words"),
    [
        ([1.5], ["text"], ["`x`", "DOUBLE", "STRING"]),
        ([Decimal(1)], [0.5], ["`x`", "DECIMAL", "DOUBLE"]),
        ([1.5], floats([[1]]), ["`x`", "DOUBLE", "ARRAY<FLOAT>"]),
        ([{"v": [True]}], [{"v": [1]}], ["`x.v.element`", "BOOLEAN", "BIGINT"]),
        (pa.array([1], pa.decimal128(38, 0)), pa.array([1], pa.decimal128(5, 2)), ["(38,0)", "(5,2)"]),
    ],
)
def test_a_conflict_names_the_column_both_types_and_a_file_of_each(spark, tmp_path, one, other, words):
    folder = write_files(tmp_path, {"blank": {"x": pa.nulls(1)}, "one": {"x": one}, "other": {"x": other}})
    failure = answer(spark, lambda: load(spark, folder))
    assert failure.error == "CANNOT_MERGE_SCHEMAS"
    for word in [*words, "one.parquet", "other.parquet"]:
        assert word in failure.message
    assert "blank.parquet" not in failure.message


def test_many_files_are_surveyed_by_several_tasks(spark, tmp_path):
    files = {f"f{i:03}": {"id": [i], "score": pa.nulls(1) if i < 69 else [1.5]} for i in range(70)}
    spark.sparkContext.addJobTag("survey")
    try:
        frame = load(spark, write_files(tmp_path, files))
    finally:
        spark.sparkContext.removeJobTag("survey")
    assert [row["score"] for row in rows(frame)] == [None] * 69 + [1.5]
    tracker = spark.sparkContext._jsc.sc().statusTracker()
    (job,) = tracker.getJobIdsForTag("survey")
    assert tracker.getStageInfo(tracker.getJobInfo(job).get().stageIds()[0]).get().numTasks() > 1


def test_partitions_and_reader_options_work(spark, tmp_path):
    files = {"day=1/a": {"id": [1], "x": pa.nulls(1)}, "day=2/a": {"id": [2], "x": [0.5]}}
    folder = write_files(tmp_path, files | {"day=2/wrong": {"id": [3], "x": ["text"]}})
    (tmp_path / "day=1/a-empty.parquet").touch()
    (tmp_path / "day=1/a-torn.parquet").write_bytes(b"PAR1 and no more")
    failure = answer(spark, lambda: load(spark, folder, pathGlobFilter="a*"))
    assert "a-torn.parquet" in failure.message and "truncated" in failure.message
    frame = load(spark, folder, pathGlobFilter="a*", ignoreCorruptFiles=True)
    assert rows(frame) == [{"id": 1, "x": None, "day": 1}, {"id": 2, "x": 0.5, "day": 2}]
    assert rows(frame.where("day = 2").select("id", "_metadata.file_name")) == [
        {"id": 2, "file_name": "a.parquet"}
    ]


def test_case_sensitive_names_stay_apart(spark, tmp_path):
    folder = write_files(tmp_path, {"a": {"id": [1], "x": [1], "X": ["text"]}})
    assert "`x` occurs more than once" in answer(spark, lambda: load(spark, folder)).message
    with conf(spark, {"spark.sql.caseSensitive": True}):
        assert rows(load(spark, folder)) == [{"id": 1, "x": 1, "X": "text"}]


def test_types_that_only_sparks_note_tells_are_kept(spark, tmp_path):
    source = spark.createDataFrame(
        [(1, Vectors.dense(1, 2), datetime.timedelta(days=1))], ["id", "v", "span"]
    )
    source.withMetadata("id", {"comment": "the key"}).write.parquet(str(tmp_path / "t"))
    write_files(tmp_path / "t", {"later": {"v": pa.nulls(1), "extra": [True]}})
    frame = load(spark, tmp_path / "t")
    assert frame.schema[:3] == spark.read.parquet(f"{tmp_path}/t/part-*").schema
    assert [list(row.values()) for row in rows(frame)] == [[None, None, None, True], [*source.first(), None]]


def test_an_unreadable_type_is_named(spark, tmp_path):
    folder = write_files(tmp_path, {"a": {"id": [1], "at": pa.array([7], pa.time64("ns"))}})
    failure = answer(spark, lambda: load(spark, folder, ignoreCorruptFiles=True))
    assert all(word in failure.message for word in ("a.parquet", "`at`", "Spark has no type"))


def test_no_files_is_sparks_error(spark, tmp_path):
    assert answer(spark, lambda: load(spark, tmp_path)).error == "UNABLE_TO_INFER_SCHEMA"


@pytest.mark.parametrize("typed", [[0.5], floats([[0.5]])], ids=["double", "list"])
def test_plain_parquets_error_points_to_the_source(spark, tmp_path, typed):
    folder = write_files(tmp_path, {"a": {"x": pa.nulls(1)}, "b": {"x": typed}})
    failure = answer(spark, lambda: spark.read.parquet(folder))
    assert failure.error
    assert 'spark.read.format("firesteel")' in failure.message and "b.parquet" in failure.message


@pytest.mark.full
def test_a_file_that_spark_reads_gets_sparks_schema_and_rows(spark, shared):
    compared = 0
    for path in sorted(shared.glob("parquet-testing/*.parquet")):
        with conf(spark, STOCK):
            want = answer(spark, lambda path=path: spark.read.parquet(str(path)))
        if not want.error and "null" not in path.name:
            assert_same(answer(spark, lambda path=path: load(spark, path)), want)
            compared += 1
    assert compared > 30


def test_a_stale_note_of_sparks_hides_no_column(spark, tmp_path):
    spark.range(2).coalesce(1).write.parquet(str(tmp_path / "spark"))
    (written,) = tmp_path.glob("spark/*.parquet")
    pq.write_table(pq.read_table(written).append_column("x", [[0.5, 1.5]]), tmp_path / "changed.parquet")
    assert (
        b"org.apache.spark.sql.parquet.row.metadata"
        in pq.read_metadata(tmp_path / "changed.parquet").metadata
    )
    assert list(map(tuple, load(spark, tmp_path / "changed.parquet").collect())) == [(0, 0.5), (1, 1.5)]
