"""Every Spark type reaches Spark's operators intact."""

import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from spark.helpers import needs_spark_4, reader, save, write
from support import assert_parity, conf, spark_line
from support.plans import executed_plan

SCALARS = {
    "boolean": "id % 3 = 0",
    "byte": "CAST(id % 256 - 128 AS TINYINT)",
    "short": "CAST(id * 7 - 1000 AS SMALLINT)",
    "int": "CAST(id * 99991 - 50000 AS INT)",
    "long": "id * 9999999999 - 5",
    "float": "CAST(id / 7 AS FLOAT)",
    "double": "element_at(array(double('NaN'), -0.0D, id / 3), int(id % 3) + 1)",
    "decimal9": "CAST(id / 7 - 9 AS DECIMAL(9, 2))",
    "decimal18": "CAST(id * -1234567.891 AS DECIMAL(18, 4))",
    "decimal38": "CAST(power(-10, id % 28) * 1.37 AS DECIMAL(38, 6))",
    "string": "repeat('é', int(id % 5)) || id",
    "few_strings": "element_at(array('', 'a', 'bb'), int(id % 3) + 1)",
    "binary": "CAST(string(id) AS BINARY)",
    "date": "date_add(DATE'1969-06-01', int(id))",
    "timestamp": "timestamp_micros(id * 987654321987 - 1000)",
    "ntz": "CAST(timestamp_micros(id * 987654321987) AS TIMESTAMP_NTZ)",
    "day_time": "make_dt_interval(int(id), 1, 2, 3.5)",
}
SMALL_BATCHES = {"spark.sql.parquet.columnarReaderBatchSize": 37}


@pytest.fixture(scope="module")
def every_type(spark, tmp_path_factory):
    """Each scalar type with nulls: alone, in an array, in a struct and as a map's value."""
    flat = spark.range(300).selectExpr(
        "id", *(f"IF(id % 11 = 4, NULL, {value}) AS {name}" for name, value in SCALARS.items())
    )
    nested = [
        f"IF(id % 13 = 5, NULL, {value})"
        for name in SCALARS
        for value in (
            f"slice(array({name}, NULL, {name}), 1, int(id % 4))",
            f"named_struct('x', {name}, 'y', id)",
            f"map(id, {name}, -id - 1, NULL)",
        )
    ]
    deep = (
        "array(named_struct('m', map(string(id), array(array(decimal38), NULL)), 's', struct(few_strings)))"
    )
    frame = flat.selectExpr("*", *(f"{value} AS n{i}" for i, value in enumerate([*nested, deep])))
    return save(frame, tmp_path_factory.mktemp("types") / "t")


@pytest.mark.every_line
@pytest.mark.parametrize("whole_stage", [True, False])
def test_every_type(spark, every_type, whole_stage):
    settings = {"spark.sql.codegen.wholeStage": whole_stage, "spark.sql.codegen.maxFields": 1000}
    with conf(spark, settings | SMALL_BATCHES):
        assert len(assert_parity(spark, reader(spark, every_type), fails=False).rows) == 300


def test_rows_that_survive_a_native_filter(spark, every_type):
    read = reader(spark, every_type)
    with conf(spark, SMALL_BATCHES):
        assert assert_parity(spark, lambda: read().where("few_strings = 'a' AND id > 41"), fails=False).rows


def test_operators_that_copy_arrays_in_bulk(spark, every_type):
    read = reader(spark, every_type)
    arrays = [f"n{3 * index}" for index in range(7)]
    with conf(spark, SMALL_BATCHES):
        assert_parity(spark, lambda: read().selectExpr(*(f"reverse({name})" for name in arrays)), fails=False)
        assert_parity(spark, lambda: read().selectExpr("id", "explode_outer(n30)"), fails=False)


def test_year_month_intervals(spark, tmp_path):
    path = save(spark.range(30).selectExpr("make_ym_interval(int(id) - 9, 5) AS span"), tmp_path / "t")
    read = reader(spark, path)
    query = lambda: read().where("span > INTERVAL '1' YEAR").selectExpr("string(span)")  # noqa: E731
    assert len(assert_parity(spark, query, fails=False).rows) == 20


def test_no_columns(spark, every_type):
    assert assert_parity(spark, f"SELECT count(*) FROM parquet.`{every_type}`").rows == [[300]]


def test_nested_column_pruning(spark, every_type):
    result = assert_parity(spark, f"SELECT n1.y, n51.s FROM parquet.`{every_type}`", fails=False)
    assert "n1:struct<y:bigint>" in result.plan


def test_invalid_utf8_passes_through(spark, tmp_path):
    raw = pa.array([b"\xff\xfe", b"ok", None, b"\xc3"])
    path = write(tmp_path / "t.parquet", {"s": raw.view(pa.string())})
    result = assert_parity(spark, f"SELECT hex(s) FROM parquet.`{path}`", ordered=True)
    assert result.rows == [["FFFE"], ["6F6B"], [None], ["C3"]]


def test_user_defined_types(spark, tmp_path):
    from pyspark.ml.linalg import Vectors

    rows = [(Vectors.dense(1.0, 2.0), [Vectors.sparse(3, [1], [5.0])]), (None, [])]
    path = save(spark.createDataFrame(rows, ["v", "vs"]), tmp_path / "t")
    assert len(assert_parity(spark, reader(spark, path), fails=False).rows) == 2


def test_char_and_varchar(spark):
    spark.sql("CREATE TABLE padded (c CHAR(4), v VARCHAR(4), s STRUCT<c: CHAR(2)>) USING parquet")
    try:
        spark.sql("INSERT INTO padded VALUES ('a', 'b', struct('c')), (NULL, 'dddd', NULL)")
        assert assert_parity(spark, "SELECT * FROM padded WHERE c = 'a'").rows == [["a   ", "b", ["c "]]]
    finally:
        spark.sql("DROP TABLE padded")


@pytest.mark.every_line
@needs_spark_4
def test_collated_strings_are_read_but_not_filtered(spark, tmp_path):
    path = write(tmp_path / "t.parquet", {"s": ["abc", "ABC", "x"]})
    read = reader(spark, path, "s STRING COLLATE UTF8_LCASE")
    result = assert_parity(spark, lambda: read().where("s = 'Abc' AND startswith(s, 'a')"))
    assert len(result.rows) == 2
    assert "PushedFilters: []" in result.plan


@pytest.mark.skipif(spark_line() not in ("4.1", "4.2"), reason="only these scan a TIME natively")
def test_time(spark, tmp_path):
    with conf(spark, {"spark.sql.timeType.enabled": True}):
        path = save(spark.sql("SELECT TIME'12:34:56.789' AS t UNION ALL SELECT NULL"), tmp_path / "t")
        result = assert_parity(spark, f"SELECT string(t) FROM parquet.`{path}` WHERE t > TIME'01:00:00'")
    assert result.rows == [["12:34:56.789"]]


@pytest.mark.every_line
@pytest.mark.skipif(spark_line() < "4.3", reason="it reads only microseconds, and cuts nothing")
@pytest.mark.parametrize(("precision", "text"), [(9, "12:34:56.123456789"), (3, "12:34:56.123")])
def test_time_in_nanoseconds(spark, tmp_path, precision, text):
    path = write(tmp_path / "t.parquet", {"t": pa.array([45_296_123_456_789], pa.time64("ns"))})
    with conf(spark, {"spark.sql.timeType.enabled": True}):
        frame = reader(spark, path, f"t TIME({precision})")().selectExpr("string(t)")
        assert frame.first()[0] == text
        assert "column t has the type TIME" in executed_plan(frame)


@needs_spark_4
def test_variant_is_native_when_spark_reads_no_shredded_files(spark, tmp_path):
    unshredded = {
        "spark.sql.variant.writeShredding.enabled": False,
        "spark.sql.variant.allowReadingShredded": False,
        "spark.sql.variant.pushVariantIntoScan": False,
    }
    with conf(spark, unshredded):
        values = "IF(id = 1, NULL, parse_json('{\"a\":' || id || '}')) AS v"
        path = save(spark.range(3).selectExpr(values), tmp_path / "t")
        result = assert_parity(spark, f"SELECT to_json(v) FROM parquet.`{path}`", ordered=True)
    assert result.rows == [['{"a":0}'], [None], ['{"a":2}']]


def test_operators_above_a_scan_too_wide_for_generated_code(spark, tmp_path):
    path = write(
        tmp_path / "t.parquet", {f"c{i}": [f"{i}-{row % 7}" for row in range(50)] for i in range(120)}
    )
    read = reader(spark, path)
    with conf(spark, {"spark.sql.parquet.columnarReaderBatchSize": 8}):
        assert_parity(
            spark,
            lambda: read().where("c3 > '3-2'").orderBy("c5"),
            native=("Scan", "Filter", "Sort"),
            fails=False,
        )
        assert_parity(
            spark,
            lambda: read().union(read()).repartition(2),
            native=("Scan", "Union", "Shuffle"),
            fails=False,
        )
        assert len(assert_parity(spark, lambda: read().limit(20), ordered=True).rows) == 20
    read().write.parquet(str(tmp_path / "copy"))
    assert spark.read.parquet(str(tmp_path / "copy")).collect() == read().collect()


def test_python_udf_reads_strings_across_batches(spark, every_type):
    shout = F.udf(lambda text: text and text.upper())
    read = reader(spark, every_type)
    with conf(spark, SMALL_BATCHES):
        assert_parity(spark, lambda: read().select(shout("string"), F.input_file_name()), fails=False)
