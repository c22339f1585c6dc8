"""The tables that random programs read."""

import json
import random
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import orc
from pyspark.sql import SparkSession

from support.lake import coordinates
from support.session import conf

FACT_ROWS = 60
DIM_ROWS = 20
# More columns than Spark generates whole-stage code for.
PADDING = tuple(f"p{number}" for number in range(100))
# A column that can fail does so where its input is 3, modulo one of these.
MODULI = (7, 29)
NAMES = ("facts", "dims", "wide", "safe", "facts_orc", "facts_v2", "facts_csv", "facts_json", "dims_local")


def create_tables(
    spark: SparkSession, folder: str | Path, fact_rows: int = FACT_ROWS, spread: int = 1
) -> None:
    """Makes a view for each of `NAMES`. `safe` has only an `id`, on which no column fails.

    `spread` multiplies the files of `facts`.
    """
    rng = random.Random(0)
    wide = _columns(rng, DIM_ROWS)
    safe = [row for row in _shuffled(rng, FACT_ROWS) if all(row % modulus != 3 for modulus in MODULI)]
    tables = {
        "facts": (_columns(rng, fact_rows), 3 * spread),
        "dims": (_columns(rng, DIM_ROWS), 1),
        "wide": (wide | dict.fromkeys(PADDING, wide["v"]), 2),
        "safe": ({"id": safe}, 1),
    }
    for name, (columns, files) in tables.items():
        table, path = pa.table(columns), Path(folder, name)
        path.mkdir(parents=True)
        rows = -(-table.num_rows // files)
        for file in range(files):
            part = table.slice(file * rows, rows)
            pq.write_table(part, path / f"{file}.parquet", row_group_size=rows // 2)
        spark.read.parquet(str(path)).createOrReplaceTempView(name)
    _copy_as_orc(Path(folder, "facts"), Path(folder, "facts_orc"))
    spark.read.orc(str(Path(folder, "facts_orc"))).createOrReplaceTempView("facts_orc")
    with conf(spark, {"spark.sql.sources.useV1SourceList": ""}):
        spark.read.parquet(str(Path(folder, "facts"))).createOrReplaceTempView("facts_v2")
    _copy_as_text(spark, Path(folder))
    _create_local(spark, "dims_local", tables["dims"][0])


def move_into_lake(spark: SparkSession, folder: str | Path) -> None:
    """Makes most views read Delta and Iceberg tables, or only the former where Iceberg has no release.

    Each has the same rows as before, between others that are deleted.
    """
    kinds = {
        "facts": "delta",
        "facts_v2": "iceberg",
        "facts_orc": "iceberg",
        "dims": "iceberg",
        "dims_local": "delta",
    }
    deletes = {
        "delta": "'delta.enableDeletionVectors' = true",
        "iceberg": "'write.delete.mode' = 'merge-on-read'",
    }
    if not coordinates("iceberg"):
        kinds = dict.fromkeys(kinds, "delta")
    for view, kind in kinds.items():
        table = f"delta.`{folder}/delta/{view}`" if kind == "delta" else f"ice.programs.{view}"
        rows = (
            f"SELECT id, k, v, s, text FROM (SELECT explode(array(id, -1)) AS id, k, v, s, text FROM {view})"
        )
        spark.sql(f"CREATE TABLE {table} USING {kind} TBLPROPERTIES ({deletes[kind]}) AS {rows}")
        spark.sql(f"DELETE FROM {table} WHERE id = -1")
        spark.table(table).createOrReplaceTempView(view)


def _create_local(spark: SparkSession, name: str, columns: dict[str, list[Any]]) -> None:
    def literal(value: object) -> str:
        return "NULL" if value is None else f"{value}L" if isinstance(value, int) else f"'{value}'"

    rows = ", ".join(f"({', '.join(map(literal, row))})" for row in zip(*columns.values(), strict=True))
    spark.sql(f"SELECT * FROM VALUES {rows} AS t({', '.join(columns)})").createOrReplaceTempView(name)


def _copy_as_orc(source: Path, target: Path) -> None:
    target.mkdir()
    for file in source.iterdir():
        orc.write_table(pq.read_table(file), target / f"{file.stem}.orc")


def _copy_as_text(spark: SparkSession, folder: Path) -> None:
    """Some lines are odd, so that Spark parses them."""

    def as_json(row: dict[str, Any]) -> str:
        return json.dumps(row).replace('"', "'" if row["id"] % 5 == 0 else '"')

    def as_csv(row: dict[str, Any]) -> str:
        line = ",".join("" if value is None else str(value) for value in row.values())
        return f'"{line}'.replace(",", '" ,', 1) if row["id"] % 5 == 0 else line

    for kind, spell in {"json": as_json, "csv": as_csv}.items():
        target = folder / f"facts_{kind}"
        target.mkdir()
        for file in (folder / "facts").iterdir():
            (target / file.stem).write_text("\n".join(map(spell, pq.read_table(file).to_pylist())))
        frame = spark.read.schema(spark.table("facts").schema).load(str(target), kind)
        frame.createOrReplaceTempView(target.name)


def _columns(rng: random.Random, rows: int) -> dict[str, list[Any]]:
    """`id` is unique, no column is in order, and `text` is a number unless `k` is NULL."""
    keys = [None if row % 9 == 4 else rng.randrange(max(rows // 3, 15)) for row in range(rows)]
    return {
        "id": _shuffled(rng, rows),
        "k": keys,
        "v": [None if row % 11 == 7 else rng.randrange(-3, 25) for row in range(rows)],
        "s": [None if row % 8 == 5 else f"s{rng.randrange(max(rows // 6, 10))}" for row in range(rows)],
        "text": ["n/a" if key is None else str(key) for key in keys],
    }


def _shuffled(rng: random.Random, count: int) -> list[int]:
    return rng.sample(range(count), count)
