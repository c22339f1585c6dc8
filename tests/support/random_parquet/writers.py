"""Three Parquet writers, each under random settings."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from support.answers import answer
from support.parity import STOCK
from support.paths import rust_tool
from support.session import conf

ZONES = ("UTC", "America/Los_Angeles", "Asia/Kolkata")


@dataclass(frozen=True)
class Written:
    """`reference` is what stock Spark reads: `path` itself, or a plain copy if Spark cannot read that."""

    path: Path
    reference: Path
    settings: str


def with_parquet_java(rng: Random, table: pa.Table, folder: Path, spark: SparkSession) -> Written:
    rebase = rng.choice(("LEGACY", "CORRECTED"))
    settings = {
        "spark.sql.session.timeZone": rng.choice(ZONES),
        "spark.sql.parquet.writeLegacyFormat": rng.random() < 0.4,
        "spark.sql.parquet.outputTimestampType": rng.choice(
            ("INT96", "TIMESTAMP_MICROS", "TIMESTAMP_MILLIS")
        ),
        "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
        "spark.sql.parquet.datetimeRebaseModeInWrite": rebase,
        "spark.sql.parquet.int96RebaseModeInWrite": rng.choice((rebase, "LEGACY", "CORRECTED")),
    }
    options: dict[str, Any] = {
        "compression": rng.choice(("none", "snappy", "gzip", "zstd", "lz4", "lz4_raw")),
        "parquet.writer.version": rng.choice(("v1", "v2")),
        "parquet.block.size": rng.choice((2_000, 20_000, 1 << 27)),
        "parquet.page.size": rng.choice((64, 1024, 1 << 20)),
        "parquet.page.row.count.limit": rng.choice((3, 16, 100, 20_000)),
        "parquet.page.size.row.check.min": rng.choice((3, 30)),
        "parquet.enable.dictionary": rng.random() < 0.7,
        "parquet.dictionary.page.size": rng.choice((64, 512, 1 << 20)),
        "parquet.bloom.filter.enabled": rng.random() < 0.5,
        "parquet.bloom.filter.max.bytes": 1024,
        "parquet.columnindex.truncate.length": rng.choice((2, 64)),
        "parquet.statistics.truncate.length": rng.choice((2, 2**31 - 1)),
    }
    with conf(spark, STOCK | settings):
        source = spark.read.parquet(str(_write_plain(table, folder))).coalesce(1)
        for version in {options["parquet.writer.version"], "v1"}:
            writer = source.write.options(**options).option("parquet.writer.version", version)
            writer.parquet(str(folder / version))
    (path,) = (folder / options["parquet.writer.version"]).glob("*.parquet")
    # Spark can misread the DELTA_BYTE_ARRAY pages of its own version 2 files.
    (reference,) = (folder / "v1").glob("*.parquet")
    return Written(path, reference, f"{settings} {options}")


def with_parquet_crate(rng: Random, table: pa.Table, folder: Path, spark: SparkSession) -> Written:
    path = folder / "crate.parquet"
    # The crate stores short decimals as integers, and the copy must have the same physical types.
    plain = _write_plain(table, folder, store_decimal_as_integer=True)
    command = [str(rust_tool("rewrite-parquet")), str(rng.getrandbits(32)), str(plain), str(path)]
    settings = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return Written(path, _reference(spark, path, plain), settings)


def with_pyarrow(rng: Random, table: pa.Table, folder: Path, spark: SparkSession) -> Written:
    path = folder / "pyarrow.parquet"
    # INT96 would turn timestamps without a time zone into another type.
    all_zoned = not any(f"timestamp[{unit}]" in str(table.schema) for unit in ("ms", "us"))
    layout = {
        "store_decimal_as_integer": rng.random() < 0.5,
        "use_deprecated_int96_timestamps": rng.random() < 0.4 and all_zoned,
        "use_compliant_nested_type": rng.random() < 0.7,
    }
    plain = _write_plain(table, folder, **layout)
    leaves = list(pq.read_metadata(plain).schema)
    beyond_spark = rng.random() < 0.3
    encodings = {leaf.path: _encoding(rng, leaf.physical_type, beyond_spark) for leaf in leaves}
    dictionary = [leaf.path for leaf in leaves if rng.random() < 0.5]
    bloom = [leaf.path for leaf in leaves if rng.random() < 0.5 and leaf.physical_type != "BOOLEAN"]
    options = {
        "compression": rng.choice(("none", "snappy", "gzip", "zstd", "lz4", "brotli")),
        "data_page_version": rng.choice(("1.0", "2.0")),
        "row_group_size": rng.choice((37, 200, 1 << 20)),
        "write_batch_size": rng.choice((1, 7, 1024)),
        "data_page_size": rng.choice((64, 1024, 1 << 20)),
        "max_rows_per_page": rng.choice((3, 16, 100, 20_000)),
        "use_dictionary": dictionary,
        "dictionary_pagesize_limit": rng.choice((32, 512, 1 << 20)),
        "column_encoding": {name: encoding for name, encoding in encodings.items() if name not in dictionary},
        "bloom_filter_options": {name: {"ndv": 500} for name in bloom},
        "write_statistics": rng.random() < 0.85,
        "write_page_index": rng.random() < 0.7,
        "write_page_checksum": rng.random() < 0.5,
    }
    pq.write_table(table, path, **layout, **options)
    return Written(path, _reference(spark, path, plain), f"{layout} {options}")


def _encoding(rng: Random, physical_type: str, beyond_spark: bool) -> str:
    if beyond_spark and physical_type not in ("BOOLEAN", "BYTE_ARRAY", "INT96") and rng.random() < 0.5:
        return "BYTE_STREAM_SPLIT"
    others = {
        "BOOLEAN": ["RLE"],
        "INT32": ["DELTA_BINARY_PACKED"],
        "INT64": ["DELTA_BINARY_PACKED"],
        "BYTE_ARRAY": ["DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"],
        "FIXED_LEN_BYTE_ARRAY": ["DELTA_BYTE_ARRAY"],
    }
    return rng.choice(["PLAIN", *others.get(physical_type, [])])


def _write_plain(table: pa.Table, folder: Path, **layout: bool) -> Path:
    path = folder / "plain.parquet"
    pq.write_table(table, path, compression="none", use_dictionary=False, **layout)
    return path


def _reference(spark: SparkSession, path: Path, plain: Path) -> Path:
    """Spark refuses some valid files: Brotli, BYTE_STREAM_SPLIT, and pages without values."""
    # Spark 4.3 reads BYTE_STREAM_SPLIT, but not dates that it has to rebase.
    for mode in ("CORRECTED", "LEGACY"):
        modes = {f"spark.sql.parquet.{kind}RebaseModeInRead": mode for kind in ("datetime", "int96")}
        with conf(spark, STOCK | modes):
            if answer(spark, lambda: spark.read.parquet(str(path))).error:
                return plain
    return path
