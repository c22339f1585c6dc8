"""The releases of Delta Lake and Iceberg that tests and benchmarks run against."""

from pathlib import Path

from support.downloads import maven_jar
from support.paths import spark_line

DELTA = {
    "3.5": ["delta-spark_2.12:3.3.2", "delta-storage:3.3.2"],
    "4.1": ["delta-spark_4.1_2.13:4.4.1", "delta-storage:4.4.1"],
}
ICEBERG = {"3.5": "3.5_2.12:1.10.2", "4.1": "4.1_2.13:1.12.0"}


def delta_jars() -> list[Path]:
    return [maven_jar(f"io.delta:{name}") for name in DELTA[spark_line()]]


def iceberg_jars() -> list[Path]:
    return [maven_jar(f"org.apache.iceberg:iceberg-spark-runtime-{ICEBERG[spark_line()]}")]


def lake_settings(iceberg_warehouse: Path) -> dict[str, str]:
    """Delta Lake as the session's catalog, and Iceberg as the catalog `ice`."""
    return {
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension,"
        "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": "2",
        **iceberg_catalog("ice", iceberg_warehouse),
    }


def iceberg_catalog(name: str, warehouse: Path) -> dict[str, str]:
    key = f"spark.sql.catalog.{name}"
    return {
        key: "org.apache.iceberg.spark.SparkCatalog",
        f"{key}.type": "hadoop",
        f"{key}.warehouse": str(warehouse),
    }
