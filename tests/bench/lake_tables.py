"""Parquet tables as Delta Lake or Iceberg tables, which each library writes with its default settings."""

import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from support import plugin_jar, run_in_child
from support.lake import delta_jars, iceberg_jars, lake_settings

FORMATS = ("parquet", "delta", "iceberg")


def settings(table_format: str, warehouse: Path) -> dict[str, str]:
    """What a session needs for such tables, apart from `class_path`."""
    return {} if table_format == "parquet" else lake_settings(warehouse)


def class_path(table_format: str) -> list[Path]:
    return [] if table_format == "parquet" else [*delta_jars(), *iceberg_jars()]


def converted(tables: Mapping[str, str], table_format: str) -> dict[str, str]:
    """The path of each table's copy, which is written on first use."""
    if table_format == "parquet":
        return dict(tables)
    source = Path(next(iter(tables.values()))).parent
    warehouse = source.with_name(f"{source.name}-{table_format}")
    paths = {name: str(warehouse / "db" / name) for name in tables}
    if not (warehouse / "complete").exists():
        print(f"Writing {warehouse}", file=sys.stderr)
        shutil.rmtree(warehouse, ignore_errors=True)
        names = {
            name: f"delta.`{path}`" if table_format == "delta" else f"ice.db.{name}"
            for name, path in paths.items()
        }
        statements = [
            f"CREATE TABLE {names[name]} USING {table_format} AS SELECT * FROM parquet.`{path}`"
            for name, path in tables.items()
        ]
        jars = ",".join(map(str, [plugin_jar(), *class_path(table_format)]))
        session = settings(table_format, warehouse) | {"spark.jars": jars, "spark.driver.memory": "6g"}
        script = f"for statement in {statements!r}: spark.sql(statement)"
        run_in_child(script, session | {"spark.driver.extraJavaOptions": None}, timeout=24 * 3600)
        (warehouse / "complete").touch()
    return paths
