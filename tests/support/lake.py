"""The releases of Delta Lake and Iceberg that tests and benchmarks run against."""

from pathlib import Path

from support.downloads import maven_jar
from support.paths import ROOT, spark_line


def coordinates(table_format: str) -> list[str]:
    """Those of its jars for this Spark line. There are none if it has no release for that."""
    listed = [line.split() for line in (ROOT / "tests/requirements/lake.txt").read_text().splitlines()]
    return [words[2] for words in listed if words[:2] == [spark_line(), table_format]]


def delta_jars() -> list[Path]:
    return [maven_jar(it) for it in coordinates("delta")]


def iceberg_jars() -> list[Path]:
    return [maven_jar(it) for it in coordinates("iceberg")]


def lake_settings(iceberg_warehouse: Path) -> dict[str, str]:
    """Delta Lake as the session's catalog, and Iceberg as the catalog `ice`."""
    extensions = ["io.delta.sql.DeltaSparkSessionExtension"]
    if coordinates("iceberg"):
        extensions.append("org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions")
    return {
        "spark.sql.extensions": ",".join(extensions),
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
