"""Comparing the files of a native write with those of stock Spark's."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from support.answers import answer, error_class
from support.parity import STOCK, assert_native, assert_same
from support.plans import SIMPLE_PLANS, count_native, last_plan
from support.session import NATIVE_WRITES, conf

_JOB_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_BOOKKEEPING = ("_", ".")


@dataclass(frozen=True)
class Written:
    folder: Path
    plan: str
    error: str | None

    def files(self) -> list[Path]:
        """The data files, in an order that two jobs share."""
        found = (path for path in self.folder.rglob("*.parquet") if not path.name.startswith(_BOOKKEEPING))
        return sorted(found, key=lambda path: _JOB_ID.sub("", str(path)))

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.files())


def listing(folder: Path) -> list[str]:
    """Every file and folder below `folder`, without the job's id in its name."""
    return sorted(_JOB_ID.sub("JOB", str(path.relative_to(folder))) for path in folder.rglob("*"))


def write_both_ways(
    spark: SparkSession, folder: Path, write: Callable[[str], object]
) -> tuple[Written, Written]:
    """Calls `write` with a path, with Firesteel and without."""

    def run(name: str, settings: dict[str, str]) -> Written:
        error = None
        with conf(spark, SIMPLE_PLANS | settings):
            try:
                write(str(folder / name))
            except (PySparkException, Py4JJavaError) as failure:
                error = error_class(spark, failure)
        return Written(folder / name, last_plan(spark), error)

    return run("native", NATIVE_WRITES), run("stock", STOCK)


def assert_written_as_by_spark(
    spark: SparkSession, folder: Path, write: Callable[[str], object], *, is_native: bool = True
) -> tuple[Written, Written]:
    """Asserts the same error, names, footers and rows in each file, as stock Spark reads them."""
    got, want = write_both_ways(spark, folder, write)
    assert got.error == want.error
    if is_native:
        assert_native(got.plan, "Write")
    else:
        assert count_native(got.plan, "Write") == 0
    assert listing(got.folder) == listing(want.folder)
    got_footers, want_footers = (sorted(_footer(spark, path) for path in it.files()) for it in (got, want))
    assert got_footers == want_footers
    if got.files():
        with conf(spark, STOCK):
            rows = [answer(spark, _rows_in_order(spark, side)) for side in (got, want)]
        assert rows[1].error is None, rows[1].message
        assert_same(*rows)
    return got, want


def _rows_in_order(spark: SparkSession, written: Written) -> Callable[[], Any]:
    name = f"regexp_replace(_metadata.file_name, '{_JOB_ID.pattern}', '')"
    return lambda: spark.read.parquet(str(written.folder)).selectExpr("*", name, "_metadata.row_index")


def _footer(spark: SparkSession, path: Path) -> str:
    """The schema as parquet-java reads it, and the metadata."""
    jvm: Any = spark._jvm
    hadoop = spark._jsparkSession.sessionState().newHadoopConf()
    reader = jvm.org.apache.parquet.hadoop.ParquetFileReader
    schema = reader.readFooter(hadoop, jvm.org.apache.hadoop.fs.Path(str(path))).getFileMetaData().getSchema()
    metadata = pq.read_metadata(path)
    return json.dumps([schema.toString(), metadata.num_rows, sorted(map(repr, metadata.metadata.items()))])
