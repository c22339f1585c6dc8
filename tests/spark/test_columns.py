"""Columns that do not simply come from the file: partitions, metadata, defaults and field ids."""

import pyarrow as pa
import pytest
from pyspark.sql.types import LongType, StructType

from spark.helpers import needs_spark_4_1, reader, run_for_metrics, tables, write
from support import answer, assert_native, assert_parity, conf

READ_IDS = "spark.sql.parquet.fieldId.read.enabled"
IGNORE_MISSING_IDS = "spark.sql.parquet.fieldId.read.ignoreMissing"


@pytest.fixture(scope="module")
def odd_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("columns") / "a b%20é+#"
    for part in range(3):
        ids = range(part * 1000, part * 1000 + 1000)
        write(folder / f"p={part}" / f"x {part}%.parquet", {"id": ids}, row_group_size=150)
    return folder


def test_partition_values_of_every_type(spark):
    values = {
        "BOOLEAN": "true",
        "TINYINT": "-7Y",
        "SMALLINT": "300S",
        "INT": "-70000",
        "BIGINT": "5000000000",
        "FLOAT": "1.1F",
        "DOUBLE": "-2.5D",
        "DECIMAL(5, 2)": "-1.50",
        "DECIMAL(30, 3)": "123456789012345678901234.5",
        "STRING": "'a/b=c é'",
        "BINARY": "X'4142'",
        "DATE": "DATE'1960-02-03'",
        "TIMESTAMP": "TIMESTAMP'2020-01-02 03:04:05'",
        "TIMESTAMP_NTZ": "TIMESTAMP_NTZ'2020-01-02 03:04:05'",
    }
    columns = ", ".join(f"p{index} {kind}" for index, kind in enumerate(values))
    with tables(spark, "parted"):
        spark.sql(f"CREATE TABLE parted (id INT) USING parquet PARTITIONED BY ({columns})")
        nulls = ", ".join("NULL" for _ in values)
        spark.sql(f"INSERT INTO parted VALUES (1, {', '.join(values.values())}), (2, {nulls})")
        assert len(assert_parity(spark, "SELECT * FROM parted").rows) == 2
        assert assert_parity(spark, "SELECT p3 FROM parted WHERE p0").rows == [[-70000]]


def test_file_metadata_and_input_file_functions(spark, odd_folder):
    read = reader(spark, odd_folder)
    functions = ["input_file_name()", "input_file_block_start()", "input_file_block_length()"]
    with conf(spark, {"spark.sql.files.maxPartitionBytes": 3000, "spark.sql.files.openCostInBytes": 0}):
        assert len(assert_parity(spark, lambda: read().select("*", "_metadata")).rows) == 3000
        assert_parity(spark, lambda: read().selectExpr("id", *functions), fails=False)


def test_input_file_name_follows_the_files_of_one_task(spark, odd_folder):
    read = reader(spark, odd_folder)
    with conf(spark, {"spark.sql.files.minPartitionNum": 1}):
        assert read().rdd.getNumPartitions() == 1
        assert_parity(spark, lambda: read().selectExpr("id", "input_file_name()"), fails=False)


def test_row_index_counts_skipped_rows(spark, odd_folder):
    def query():
        frame = spark.read.parquet(str(odd_folder)).select("id", "_metadata")
        return frame.where("id IN (7, 1777)").select("id", "_metadata.row_index")

    assert sorted(assert_parity(spark, query).rows) == [[7, 7], [1777, 777]]
    assert run_for_metrics(query())["numOutputRows"] == 2


def test_filters_on_metadata(spark, odd_folder):
    read = reader(spark, odd_folder)
    condition = "_metadata.row_index < 2 AND _metadata.file_name LIKE '%1%25.parquet'"
    assert sorted(assert_parity(spark, lambda: read().where(condition)).rows) == [[1000, 1], [1001, 1]]


def test_default_values_fill_only_files_that_lack_the_column(spark):
    with tables(spark, "defaulted"):
        spark.sql("CREATE TABLE defaulted (id INT) USING parquet")
        spark.sql("INSERT INTO defaulted SELECT /*+ COALESCE(1) */ int(id) FROM range(3)")
        spark.sql("""
            ALTER TABLE defaulted ADD COLUMNS (
              n BIGINT DEFAULT 42, s STRING DEFAULT 'x', d DECIMAL(12, 2) DEFAULT 1.5, b BOOLEAN DEFAULT true,
              day DATE DEFAULT DATE'2020-01-01', none INT)""")
        spark.sql("INSERT INTO defaulted VALUES (3, NULL, 'y', 2, false, NULL, 1)")
        assert [0, 42, "x", "1.50", True, 18262, None] in assert_parity(spark, "SELECT * FROM defaulted").rows
        assert len(assert_parity(spark, "SELECT id FROM defaulted WHERE n = 42 AND s = 'x'").rows) == 3
        assert assert_parity(spark, "SELECT id FROM defaulted WHERE n IS NULL").rows == [[3]]


def test_default_values_that_spark_mishandles(spark):
    with tables(spark, "defaulted"):
        spark.sql("CREATE TABLE defaulted (id INT) USING parquet")
        spark.sql("INSERT INTO defaulted SELECT /*+ COALESCE(1) */ int(id) FROM range(3)")
        spark.sql("""
            ALTER TABLE defaulted ADD COLUMNS (
              xs ARRAY<INT> DEFAULT array(1, 2), m MAP<STRING, INT> DEFAULT map('a', 1),
              s STRUCT<a: INT, b: STRING> DEFAULT named_struct('a', 1, 'b', 'x'),
              d DECIMAL(20, 2) DEFAULT 1.5)""")
        # No parity here: Spark 4.1 gives a default map to the first row only, and 3.5 fails on the decimal.
        result = answer(spark, "SELECT xs, m, s, d FROM defaulted")
    assert_native(result.plan)
    assert result.rows == [[[1, 2], [["a", 1]], [1, "x"], "1.50"]] * 3


def with_ids(**ids):
    schema = StructType()
    for name, field_id in ids.items():
        schema.add(name, LongType(), metadata={"parquet.field.id": field_id})
    return schema


def write_with_ids(path, **ids):
    fields = [pa.field(name, pa.int64(), metadata={"PARQUET:field_id": str(i)}) for name, i in ids.items()]
    return write(path, pa.table([[10 + index] for index in range(len(ids))], pa.schema(fields)))


@pytest.mark.parametrize(("by_id", "row"), [(True, [11, 10, None]), (False, [10, 11, None])])
def test_field_ids(spark, tmp_path, by_id, row):
    read = reader(spark, write_with_ids(tmp_path / "t.parquet", a=1, b=2), with_ids(a=2, b=1, c=3))
    with conf(spark, {READ_IDS: by_id, IGNORE_MISSING_IDS: True}):
        assert assert_parity(spark, lambda: read().where(f"a = {row[0]}")).rows == [row]


@pytest.mark.parametrize("by_id", [True, False])
@pytest.mark.parametrize("ignore_missing", [True, False])
def test_file_without_field_ids(spark, tmp_path, by_id, ignore_missing):
    read = reader(spark, write(tmp_path / "t.parquet", {"a": [1]}), with_ids(a=1))
    with conf(spark, {READ_IDS: by_id, IGNORE_MISSING_IDS: ignore_missing}):
        assert_parity(spark, read, fails=not ignore_missing, native="Scan" if by_id or ignore_missing else ())


def test_one_stored_column_can_fill_two_fields(spark, tmp_path):
    schema = with_ids(first=1, second=1).add("a", LongType())
    with conf(spark, {READ_IDS: True}):
        result = answer(spark, reader(spark, write_with_ids(tmp_path / "t.parquet", a=1, b=2), schema))
    assert_native(result.plan)
    assert result.rows == [[10, 10, 10]]


def test_ambiguous_field_id(spark, tmp_path):
    read = reader(spark, write_with_ids(tmp_path / "t.parquet", a=1, b=1), with_ids(a=1))
    with conf(spark, {READ_IDS: True}):
        assert_parity(spark, read, fails=True)


@pytest.mark.parametrize("sensitive", [True, False])
def test_case_sensitivity(spark, tmp_path, sensitive):
    path = write(tmp_path / "t.parquet", {"a": [1], "A": [2], "B.c": [3]})
    with conf(spark, {"spark.sql.caseSensitive": sensitive}):
        assert assert_parity(spark, reader(spark, path, "`b.c` LONG")).rows == [[None if sensitive else 3]]
        assert_parity(spark, reader(spark, path, "A LONG"), fails=not sensitive)


@needs_spark_4_1
@pytest.mark.parametrize("legacy", [True, False])
def test_struct_whose_requested_fields_are_all_missing(spark, tmp_path, legacy):
    path = write(tmp_path / "t.parquet", {"s": [{"a": 1}, None]})
    with conf(spark, {"spark.sql.legacy.parquet.returnNullStructIfAllFieldsMissing": legacy}):
        rows = assert_parity(spark, reader(spark, path, "s STRUCT<z: INT>"), ordered=True).rows
    assert rows == [[None if legacy else [None]], [None]]
