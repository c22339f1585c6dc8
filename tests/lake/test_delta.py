"""Native scans of Delta tables give the rows of Delta's own reader."""

import pytest

from lake.tables import SMALL_DELTA_SPLITS, check, check_left_to_library, create
from spark.helpers import assert_nothing_held, metrics_of, nodes
from support import assert_parity, conf, spark_line
from support.plans import SIMPLE_PLANS, executed_plan

VECTORS = {"delta.enableDeletionVectors": "true"}
ROW_INDEX = "spark.databricks.delta.deletionVectors.useMetadataRowIndex"


def fill(spark, table, properties):
    create(spark, table, "id BIGINT, s STRING, p INT", properties, "p")
    spark.sql(f"INSERT INTO {table} SELECT id, md5(string(id)), nullif(id % 3, 2) FROM range(0, 3000, 1, 1)")


@pytest.mark.every_line
@pytest.mark.parametrize("uses_row_index", [True, pytest.param(False, marks=pytest.mark.full)])
def test_deletion_vectors(spark, delta, tmp_path, uses_row_index):
    with conf(spark, SMALL_DELTA_SPLITS | {ROW_INDEX: uses_row_index}):
        fill(spark, delta, VECTORS)
        spark.sql(f"DELETE FROM {delta} WHERE id > 1200 AND id % 7 = 0")
        assert any(tmp_path.rglob("deletion_vector*"))
        everything, *_ = check(
            spark,
            delta,
            "SELECT id FROM {}",
            "SELECT p, count(*) FROM {} GROUP BY p",
            "SELECT id, s, input_file_name(), _metadata.file_size FROM {} WHERE id BETWEEN 2490 AND 2530",
            "SELECT sum(id) FROM {} VERSION AS OF 1",
        )
    assert sorted(everything.rows) == [[row] for row in range(3000) if row <= 1200 or row % 7]
    frame = spark.sql(f"SELECT id FROM {delta}")
    frame.collect()
    assert metrics_of(nodes(frame, "FiresteelScanExec")[0])["rowsDeleted"] == 3000 - len(everything.rows)
    assert_nothing_held(spark)


@pytest.mark.parametrize("mode", ["name", "id"])
def test_column_mapping(spark, delta, mode):
    columns = "a INT, b INT, o STRUCT<x: INT, y: ARRAY<STRUCT<z: STRING>>>, `p q` STRING"
    create(spark, delta, columns, {"delta.columnMapping.mode": mode}, "`p q`")
    nested = "named_struct('x', id, 'y', array(named_struct('z', string(id))))"
    spark.sql(f"INSERT INTO {delta} SELECT id, id + 100, {nested}, string(id % 2) FROM range(6)")
    renames = ["a TO spare", "b TO a", "o.x TO w"]
    for change in [*(f"RENAME COLUMN {it}" for it in renames), "DROP COLUMN spare", "ADD COLUMN b INT"]:
        spark.sql(f"ALTER TABLE {delta} {change}")
    _, found = check(spark, delta, "SELECT * FROM {}", "SELECT a, b, o.y.z FROM {} WHERE a > 103 AND o.w < 5")
    assert found.rows == [[104, None, ["4"]]]


@pytest.mark.full
def test_type_widening(spark, delta):
    create(
        spark, delta, "i SMALLINT, f FLOAT, d DECIMAL(5, 1), day DATE", {"delta.enableTypeWidening": "true"}
    )
    spark.sql(f"INSERT INTO {delta} VALUES (-7, 0.1, -12.5, DATE '1950-01-02')")
    changes = ["i TYPE INT"]
    if spark_line() != "3.5":
        changes += ["i TYPE BIGINT", "f TYPE DOUBLE", "d TYPE DECIMAL(25, 3)"]
    for change in changes:
        spark.sql(f"ALTER TABLE {delta} ALTER COLUMN {change}")
    spark.sql(f"INSERT INTO {delta} VALUES (100000, 0.5, 1, NULL)")
    check(spark, delta, "SELECT * FROM {}", "SELECT d FROM {} WHERE i < 0 AND d < 0")


@pytest.mark.full
def test_row_tracking(spark, delta):
    fill(spark, delta, VECTORS | {"delta.enableRowTracking": "true"})
    spark.sql(f"UPDATE {delta} SET s = 'new' WHERE id % 100 = 1")
    tracked = "id, _metadata.row_id, _metadata.row_commit_version, _metadata.base_row_id"
    check(spark, delta, f"SELECT {tracked} FROM {{}}", "SELECT id FROM {} WHERE _metadata.row_id < 20")


def test_change_data_feed(spark, delta, tmp_path):
    fill(spark, delta, VECTORS | {"delta.enableChangeDataFeed": "true"})
    spark.sql(f"DELETE FROM {delta} WHERE id % 11 = 0")
    spark.sql(f"DELETE FROM {delta} WHERE id % 13 = 0")
    spark.sql(f"RESTORE {delta} VERSION AS OF 2")

    def feed():
        reader = spark.read.format("delta").option("readChangeFeed", True).option("startingVersion", 2)
        return reader.load(f"{tmp_path}/table")

    def changes():
        return feed().groupBy("_change_type", "_commit_version").sum("id")

    # Delta plans the feed's scans itself, and gives Spark their rows.
    with conf(spark, {"spark.firesteel.enabled": True}):
        got = sorted(changes().collect())
        lineage = feed()._jdf.queryExecution().toRdd().toDebugString()
        assert "FragmentRDD" in lineage
        assert "FileScanRDD" not in lineage
    with conf(spark, {"spark.firesteel.enabled": False}):
        assert got == sorted(changes().collect())
    second = sum(row for row in range(3000) if row % 13 == 0 and row % 11)
    assert [tuple(row) for row in got][1:] == [("delete", 3, second), ("insert", 4, second)]


@pytest.mark.full
def test_streaming(spark, delta, tmp_path):
    fill(spark, delta, VECTORS)
    spark.sql(f"DELETE FROM {delta} WHERE id % 2 = 0")
    rows = spark.readStream.format("delta").load(f"{tmp_path}/table").where("id < 10").select("id")
    query = rows.writeStream.format("memory").queryName("streamed").trigger(availableNow=True).start()
    query.awaitTermination()
    assert "FiresteelScan delta" in query._jsq.explainInternal(False)
    assert sorted(row.id for row in spark.table("streamed").collect()) == [1, 3, 5, 7, 9]


COMMANDS = [
    "DELETE FROM {} WHERE id % 10 = 3",
    "UPDATE {} SET s = upper(s) WHERE id < 500 AND p = 1",
    """MERGE INTO {} t USING (SELECT id * 7 id FROM range(600)) c ON t.id = c.id
    WHEN MATCHED AND t.p = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET s = 'merged'
    WHEN NOT MATCHED THEN INSERT (id, s, p) VALUES (c.id, 'new', 5)
    WHEN NOT MATCHED BY SOURCE AND t.id > 2900 THEN DELETE""",
]


@pytest.mark.parametrize(
    "properties", [VECTORS, pytest.param({}, marks=pytest.mark.full)], ids=["vectors", "copies"]
)
def test_commands_give_deltas_rows_and_metrics(spark, tmp_path, properties):
    store = spark._jsparkSession.sharedState().statusStore()

    def outcome(is_on):
        table = f"delta.`{tmp_path}/{is_on}`"
        with conf(spark, SIMPLE_PLANS | {"spark.firesteel.enabled": is_on}):
            fill(spark, table, properties)
            for command in COMMANDS:
                before = store.executionsCount()
                spark.sql(command.replace("{}", table))
                spark._jsc.sc().listenerBus().waitUntilEmpty(60_000)
                run = store.executionsList(before, 100)
                plans = [executed_plan(run.apply(it).physicalPlanDescription()) for it in range(run.size())]
                assert any("FiresteelScan delta" in plan for plan in plans) == is_on
        with conf(spark, {"spark.firesteel.enabled": False}):
            history = spark.sql(f"DESCRIBE HISTORY {table}").select("operationMetrics").collect()
            # The files that a command writes depend on how adaptive execution groups partitions.
            counts = [{key: it for key, it in row[0].items() if "Rows" in key} for row in history]
            return counts, sorted(spark.table(table).collect())

    assert outcome(True) == outcome(False)


def test_switch(spark, delta):
    fill(spark, delta, {})
    with conf(spark, {"spark.firesteel.operator.deltaScan": False}):
        check_left_to_library(spark, f"SELECT p, s FROM {delta}", "deltaScan is false")


@pytest.mark.full
def test_missing_deletion_vector_is_an_error(spark, delta, tmp_path):
    fill(spark, delta, VECTORS)
    spark.sql(f"DELETE FROM {delta} WHERE id % 2 = 0")
    for vector in tmp_path.rglob("deletion_vector*"):
        vector.unlink()
    assert_parity(spark, f"SELECT id FROM {delta}", native="DeltaScan", fails=True)
