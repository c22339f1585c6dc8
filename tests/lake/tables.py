"""What the tests of both table formats share."""

from support import assert_parity

MERGE_ON_READ = {f"write.{command}.mode": "merge-on-read" for command in ("delete", "update", "merge")}
# So that a few thousand rows make several row groups and splits.
SMALL_ICEBERG_SPLITS = {
    "write.parquet.row-group-size-bytes": 4096,
    "read.split.target-size": 16384,
    "read.split.open-file-cost": 1,
}
SMALL_DELTA_SPLITS = {
    "parquet.block.size": 2048,
    "parquet.page.size": 512,
    "spark.sql.files.maxPartitionBytes": "12k",
}


def create(spark, table, columns, properties=None, partitions=""):
    kind = "delta" if table.startswith("delta.") else "iceberg"
    pairs = ", ".join(f"'{key}' = '{value}'" for key, value in (properties or {}).items())
    clauses = [partitions and f"PARTITIONED BY ({partitions})", pairs and f"TBLPROPERTIES ({pairs})"]
    spark.sql(f"CREATE TABLE {table} ({columns}) USING {kind} {' '.join(clauses)}")


def check(spark, table, *queries):
    """Each query, with `{}` for the table, scans natively and gives the rows of the library's own reader."""
    kind = "DeltaScan" if table.startswith("delta.") else "IcebergScan"
    return [assert_parity(spark, it.replace("{}", table), native=kind, fails=False) for it in queries]


def check_left_to_library(spark, query, reason):
    with_reason = assert_parity(spark, f"SELECT DISTINCT * FROM ({query})", native="Aggregate", fails=False)
    assert reason in with_reason.plan
    return with_reason.rows


def java_table(spark, table):
    """Iceberg's own object for a table."""
    catalog = spark._jsparkSession.sessionState().catalogManager().catalog("ice")
    namespace = spark._sc._gateway.new_array(spark._jvm.String, 1)
    _, namespace[0], name = table.split(".")
    identifier = spark._jvm.org.apache.spark.sql.connector.catalog.Identifier.of(namespace, name)
    return catalog.loadTable(identifier).table()
