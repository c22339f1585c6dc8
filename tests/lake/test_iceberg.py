"""Native scans of Iceberg tables give the rows of Iceberg's own reader."""

import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lake.tables import MERGE_ON_READ, SMALL_ICEBERG_SPLITS, check, check_left_to_library, create, java_table
from spark.helpers import assert_nothing_held, metrics_of, nodes
from support import assert_parity, conf
from support.plans import SIMPLE_PLANS, count_native, count_stock, last_plan

NO_BROADCAST = {"spark.sql.autoBroadcastJoinThreshold": -1}


def fill(spark, table, properties=None, partitions=""):
    create(spark, table, "id BIGINT, s STRING, p INT", SMALL_ICEBERG_SPLITS | (properties or {}), partitions)
    spark.sql(f"INSERT INTO {table} SELECT id, md5(string(id)), nullif(id % 4, 3) FROM range(0, 3000, 1, 1)")


@pytest.mark.every_line
@pytest.mark.parametrize("version", [2, 3])
def test_position_deletes(spark, iceberg, version):
    fill(spark, iceberg, MERGE_ON_READ | {"format-version": version})
    spark.sql(f"DELETE FROM {iceberg} WHERE id % 9 = 0 OR id BETWEEN 1000 AND 1600")
    spark.sql(f"UPDATE {iceberg} SET p = 7 WHERE id BETWEEN 2500 AND 2520")
    assert spark.table(f"{iceberg}.delete_files").count() > 0
    everything, *_ = check(
        spark,
        iceberg,
        "SELECT id FROM {}",
        "SELECT count(*) FROM {}",
        "SELECT id, s, _pos, _file, _spec_id, input_file_name() FROM {} WHERE id BETWEEN 990 AND 1610",
        "SELECT _deleted, count(*), sum(id) FROM {} GROUP BY 1",
        "SELECT id FROM {} WHERE _deleted AND _pos < 30",
    )
    assert sorted(everything.rows) == [[row] for row in range(3000) if row % 9 and not 1000 <= row <= 1600]
    assert_nothing_held(spark)


def test_row_lineage(spark, iceberg):
    fill(spark, iceberg, {"format-version": 2})
    spark.sql(f"ALTER TABLE {iceberg} SET TBLPROPERTIES ('format-version' = 3)")
    lineage = "SELECT id, _row_id, _last_updated_sequence_number FROM {}"
    check(spark, iceberg, lineage)
    spark.sql(f"INSERT INTO {iceberg} VALUES (5000, 'new', 1)")
    spark.sql(f"UPDATE {iceberg} SET s = 'changed' WHERE id % 100 = 1")
    spark.sql(f"INSERT INTO {iceberg} VALUES (5001, 'new', 1), (5002, 'new', 1)")
    joined = "SELECT t.id FROM {} t JOIN range(2990, 9000) r ON t._row_id = r.id"
    check(spark, iceberg, lineage, f"{lineage} WHERE _row_id > 2990", joined)


@pytest.mark.every_line
def test_types_and_schema_changes(spark, iceberg):
    columns = "a INT, b INT, f FLOAT, d DECIMAL(8, 2), o STRUCT<x: INT, y: STRING>, day DATE, ts TIMESTAMP"
    create(spark, iceberg, f"{columns}, ntz TIMESTAMP_NTZ, m MAP<STRING, ARRAY<STRUCT<v: BINARY>>>")
    values = "id, id + 100, id / 10, id - 2.25, if(id = 1, NULL, named_struct('x', id, 'y', 'old'))"
    times = "DATE '1000-02-28', TIMESTAMP '1400-01-01 01:02:03', TIMESTAMP_NTZ '2024-03-10 02:30:00'"
    spark.sql(f"INSERT INTO {iceberg} SELECT {values}, {times}, map('k', array(struct(X'ff'))) FROM range(6)")
    for change in [
        *(f"RENAME COLUMN {it}" for it in ("a TO spare", "b TO a", "spare TO b", "o.x TO z")),
        *(f"ALTER COLUMN {it}" for it in ("a TYPE BIGINT", "f TYPE DOUBLE", "d TYPE DECIMAL(24, 2)")),
        *("DROP COLUMN o.y", "ADD COLUMN o.y STRING", "ADD COLUMN m.value.element.w INT", "ADD COLUMN n INT"),
    ]:
        spark.sql(f"ALTER TABLE {iceberg} {change}")
    check(
        spark,
        iceberg,
        "SELECT * FROM {}",
        "SELECT b, f FROM {} WHERE a > 103 AND d > 0 AND day < DATE '1582-01-01'",
        "SELECT o.y, n, count(*) FROM {} WHERE n IS NULL GROUP BY 1, 2",
    )


def test_partition_changes(spark, iceberg):
    fill(spark, iceberg, partitions="p")
    for change in ["ADD PARTITION FIELD bucket(2, id)", "DROP PARTITION FIELD p"]:
        spark.sql(f"ALTER TABLE {iceberg} {change}")
        spark.sql(f"INSERT INTO {iceberg} SELECT id, 'later', id % 2 FROM range(5)")
    check(
        spark,
        iceberg,
        "SELECT _spec_id, _partition, p, count(*) FROM {} GROUP BY ALL",
        "SELECT id, _partition.id_bucket_2 FROM {} WHERE p = 1 AND id < 9",
        "SELECT id FROM {} WHERE p IS NULL AND id < 9",
    )


def test_default_values(spark, iceberg):
    create(spark, iceberg, "id INT, o STRUCT<x: INT>", {"format-version": 3})
    spark.sql(f"INSERT INTO {iceberg} VALUES (1, named_struct('x', 1)), (2, NULL)")
    table = java_table(spark, iceberg)
    loader, arguments = table.getClass().getClassLoader(), spark._sc._gateway.new_array(spark._jvm.Object, 1)
    text = (
        loader.loadClass("org.apache.iceberg.types.Types$StringType")
        .getMethod("get", None)
        .invoke(None, None)
    )
    literals = loader.loadClass("org.apache.iceberg.expressions.Expressions").getMethods()
    arguments[0] = "unknown"
    default = next(it for it in literals if it.getName() == "lit").invoke(None, arguments)
    table.updateSchema().addColumn("s", text, default).addColumn("o", "t", text, default).commit()
    spark.sql(f"REFRESH TABLE {iceberg}")
    spark.sql(f"INSERT INTO {iceberg} VALUES (3, named_struct('x', 3, 't', NULL), NULL)")
    filters = ["s = 'unknown'", "s IS NULL", "o.t IS NULL"]
    everything, *_ = check(
        spark, iceberg, "SELECT * FROM {}", *(f"SELECT * FROM {{}} WHERE {it}" for it in filters[1:2])
    )
    assert [1, [1, "unknown"], "unknown"] in everything.rows
    found = [
        sorted(row.id for row in spark.sql(f"SELECT id FROM {iceberg} WHERE {it}").collect())
        for it in filters
    ]
    assert found == [[1, 2], [3], [2, 3]]


def test_added_files_are_matched_by_their_old_names(spark, iceberg, tmp_path):
    (tmp_path / "p=7").mkdir()
    rows = {"o": [{"x": 1, "y": [2]}], "id": [5], "ts": [datetime.datetime(1400, 1, 2, tzinfo=datetime.UTC)]}
    pq.write_table(pa.table(rows), tmp_path / "p=7/file.parquet")
    create(
        spark,
        iceberg,
        "id BIGINT, o STRUCT<x: BIGINT, y: ARRAY<BIGINT>>, ts TIMESTAMP, p INT",
        partitions="p",
    )
    spark.sql(f"CALL ice.system.add_files('{iceberg}', '`parquet`.`{tmp_path}`')")
    for change in ["RENAME COLUMN id TO key", "RENAME COLUMN o.x TO z", "ADD COLUMN n INT"]:
        spark.sql(f"ALTER TABLE {iceberg} {change}")
    _, found = check(spark, iceberg, "SELECT * FROM {}", "SELECT key, o.z, p, n FROM {} WHERE key = 5")
    assert found.rows == [[5, 1, 7, None]]


def test_scans_that_differ_share_no_exchange(spark, iceberg):
    fill(spark, iceberg, partitions="p")
    first = spark.table(f"{iceberg}.snapshots").first().snapshot_id
    spark.sql(f"INSERT INTO {iceberg} VALUES (1, 'more', 0)")
    sums = "SELECT id % 2, sum(id) FROM {}"
    sides = ["", "WHERE p = 0", "WHERE p < 2", f"VERSION AS OF {first}", ""]
    (found,) = check(spark, iceberg, " UNION ALL ".join(f"{sums} {side} GROUP BY 1" for side in sides))
    assert found.plan.count("ReusedExchange") == 1


@pytest.mark.parametrize("is_adaptive", [True, False])
def test_runtime_filter_prunes_files(spark, iceberg, tmp_path, is_adaptive):
    fill(spark, iceberg, partitions="p")
    spark.sql("SELECT int(id) p, string(id) name FROM range(4)").write.parquet(f"{tmp_path}/names")
    query = f"SELECT sum(id) FROM {iceberg} JOIN parquet.`{tmp_path}/names` USING (p) WHERE name LIKE '%1'"
    with conf(spark, {"spark.sql.adaptive.enabled": is_adaptive, "spark.firesteel.operator.join": False}):
        check(spark, iceberg, query, *([] if is_adaptive else [query.replace("%1", "%none")]))
        frame = spark.sql(query)
        frame.collect()
    assert metrics_of(nodes(frame, "FiresteelIcebergScanExec")[0])["numOutputRows"] == 750


def test_storage_partitioned_join(spark, iceberg):
    fill(spark, iceberg, partitions="p")
    create(spark, f"{iceberg}b", "k BIGINT, p INT", partitions="p")
    spark.sql(f"INSERT INTO {iceberg}b SELECT id, id % 3 * 2 FROM range(7)")
    grouping = ["spark.sql.sources.v2.bucketing.enabled", "spark.sql.iceberg.planning.preserve-data-grouping"]
    grouping.append("spark.sql.sources.v2.bucketing.pushPartValues.enabled")
    with conf(spark, NO_BROADCAST | dict.fromkeys(grouping, True)):
        (found,) = check(spark, iceberg, "SELECT id, k FROM {} FULL JOIN {}b USING (p)")
    assert "Exchange" not in found.plan
    assert count_native(found.plan, "Join") == 1


@pytest.mark.parametrize("properties", [{}, MERGE_ON_READ], ids=["copy-on-write", "merge-on-read"])
@pytest.mark.parametrize(("version", "partitions"), [(2, ""), pytest.param(3, "p", marks=pytest.mark.full)])
def test_commands(spark, iceberg, properties, version, partitions):
    commands = [
        "DELETE FROM {} WHERE id % 10 = 3",
        "UPDATE {} SET s = upper(s) WHERE id BETWEEN 400 AND 500",
        """MERGE INTO {} t USING (SELECT id * 7 id FROM range(600)) c ON t.id = c.id
        WHEN MATCHED AND t.p = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET s = 'merged'
        WHEN NOT MATCHED THEN INSERT (id, s, p) VALUES (c.id, 'new', 5)""",
    ]

    def outcome(is_on):
        table = f"{iceberg}{is_on}"
        with conf(spark, SIMPLE_PLANS | {"spark.firesteel.enabled": is_on}):
            fill(spark, table, properties | {"format-version": version}, partitions)
            for command in commands:
                spark.sql(command.replace("{}", table))
                assert (count_stock(last_plan(spark), "IcebergScan") == 0) == is_on
        with conf(spark, {"spark.firesteel.enabled": False}):
            updated = ", _last_updated_sequence_number" if version == 3 else ""
            return sorted(spark.sql(f"SELECT *{updated} FROM {table}").collect())

    assert outcome(True) == outcome(False)


def test_equality_deletes_are_left_to_iceberg(spark, iceberg, tmp_path):
    fill(spark, iceberg, {"format-version": 2})
    path = tmp_path / "deletes.parquet"
    key = pa.field("id", pa.int64(), metadata={"PARQUET:field_id": "1"})
    pq.write_table(pa.table([[1, 2, 2999]], schema=pa.schema([key])), path)
    table, gateway = java_table(spark, iceberg), spark._sc._gateway
    files = table.getClass().getClassLoader().loadClass("org.apache.iceberg.FileMetadata")
    arguments, ids = gateway.new_array(spark._jvm.Object, 1), gateway.new_array(spark._jvm.int, 1)
    arguments[0], ids[0] = table.spec(), 1
    builder = next(it for it in files.getMethods() if it.getName() == "deleteFileBuilder").invoke(
        None, arguments
    )
    builder.ofEqualityDeletes(ids).withPath(str(path)).withFormat("parquet").withRecordCount(3)
    table.newRowDelta().addDeletes(builder.withFileSizeInBytes(path.stat().st_size).build()).commit()
    spark.sql(f"REFRESH TABLE {iceberg}")
    rows = check_left_to_library(spark, f"SELECT id FROM {iceberg} WHERE id < 4", "has equality deletes")
    assert sorted(rows) == [[0], [3]]


def test_other_files_are_left_to_iceberg(spark, iceberg):
    fill(spark, iceberg, {"write.format.default": "orc"})
    check_left_to_library(spark, f"SELECT p FROM {iceberg}", "the table has ORC files")
    assert "it reads a metadata table" in spark.table(f"{iceberg}.files")._jdf.queryExecution().toString()


def test_bytes_come_through_the_tables_file_io(spark):
    catalog = "spark.sql.catalog.memory"
    settings = {
        catalog: "org.apache.iceberg.spark.SparkCatalog",
        f"{catalog}.catalog-impl": "org.apache.iceberg.inmemory.InMemoryCatalog",
    }
    with conf(spark, settings):
        spark.sql("CREATE NAMESPACE memory.db")
        fill(spark, "memory.db.t", MERGE_ON_READ)
        spark.sql("DELETE FROM memory.db.t WHERE id % 2 = 0")
        check(spark, "memory.db.t", "SELECT * FROM {}")


def test_missing_file_is_an_error_whatever_spark_ignores(spark, iceberg):
    fill(spark, iceberg)
    java_table(spark, iceberg).io().deleteFile(spark.table(f"{iceberg}.files").first().file_path)
    with conf(spark, {"spark.sql.files.ignoreMissingFiles": True}):
        assert_parity(spark, f"SELECT * FROM {iceberg}", native="IcebergScan", fails=True)


def test_a_filter_fails_only_in_row_groups_that_iceberg_reads(spark, iceberg):
    create(spark, iceberg, "x INT, s STRING, f DOUBLE")
    spark.sql(f"INSERT INTO {iceberg} SELECT id, 'a', id % 2 * 100 - 50 FROM range(0, 200, 1, 1)")
    query = f"SELECT x FROM {iceberg} WHERE 10 / x > 0 AND "
    with conf(spark, {"spark.sql.ansi.enabled": True}):
        with_zero = f"f IN ({', '.join(map(str, range(12)))})"
        counted = f"SELECT count(*) FROM ({query}{with_zero})"
        assert check_left_to_library(spark, counted, "rows that only Iceberg skips") == [[0]]
        assert_parity(spark, query + "s LIKE '%q'", native="IcebergScan", fails=True)
