"""Random tables, written natively under random settings, read by three readers as Spark's own files do.

A seed fixes everything. FIRESTEEL_SEEDS=500-599 chooses other seeds.
"""

import json
import os
import subprocess
import sys
from functools import partial
from random import Random

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from bench.engines import DUCKDB
from support import STOCK, answer, assert_same, conf
from support.downloads import python_package
from support.random_parquet import queries, writers
from support.random_parquet.tables import random_table
from support.seeds import seeds
from support.written import assert_written_as_by_spark

# For each column of a file, the number of rows that equal each of its first values.
COUNT_IN_DUCKDB = """
import duckdb, json, sys
def read(path):
    rows = duckdb.read_parquet(path)
    found = [sorted(rows.query("t", "SELECT CAST(t AS VARCHAR) FROM t").fetchall())]
    for name, kind in zip(rows.columns, rows.types):
        if kind.id not in ("list", "struct", "map"):
            for (value,) in rows.select(f'CAST("{name}" AS VARCHAR)').limit(3).fetchall():
                query = f'SELECT count(*) FROM read_parquet(?) WHERE "{name}" >= CAST(? AS {kind})'
                found.append(duckdb.execute(query, [path, value]).fetchall())
    return found
print(json.dumps([read(path) for path in sys.argv[1:]]))
"""


def write_random_table(spark, folder, rng):
    columns, table = random_table(rng)
    pq.write_table(table, folder / "source.parquet")
    rebase = rng.choice(("LEGACY", "CORRECTED"))
    settings = {
        "spark.sql.session.timeZone": rng.choice(writers.ZONES),
        "spark.sql.parquet.outputTimestampType": rng.choice(
            ("INT96", "TIMESTAMP_MICROS", "TIMESTAMP_MILLIS")
        ),
        "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
        "spark.sql.parquet.datetimeRebaseModeInWrite": rebase,
        "spark.sql.parquet.int96RebaseModeInWrite": rng.choice((rebase, "LEGACY", "CORRECTED")),
    }
    options = {
        "compression": rng.choice(("none", "snappy", "gzip", "zstd", "lz4_raw")),
        "parquet.block.size": rng.choice((2_000, 20_000, 1 << 27)),
        "parquet.page.size": rng.choice((64, 1024, 1 << 20)),
        "parquet.page.row.count.limit": rng.choice((3, 16, 100, 20_000)),
        "parquet.enable.dictionary": rng.random() < 0.7,
        "parquet.dictionary.page.size": rng.choice((64, 512, 1 << 20)),
        "parquet.columnindex.truncate.length": rng.choice((2, 64)),
        **{
            f"parquet.bloom.filter.expected.ndv#{column.name}": 500
            for column in columns
            if rng.random() < 0.3
        },
    }
    print(f"{table.num_rows} rows of {queries.ddl(columns)}\n{settings}\n{options}")

    def write(path):
        spark.read.parquet(f"{folder}/source.parquet").coalesce(1).write.options(**options).parquet(path)

    with conf(spark, settings):
        got, want = assert_written_as_by_spark(spark, folder, write)
    assert got.error is None
    return columns, got, want


@pytest.mark.parametrize("seed", seeds(quick=4, full=60))
def test_spark_and_pyarrow_read_the_same(spark, tmp_path, seed):
    rng = Random(f"write {seed}")
    columns, got, want = write_random_table(spark, tmp_path, rng)
    tables = [pq.read_table(it.files()[0], coerce_int96_timestamp_unit="us") for it in (got, want)]
    # As text, in which NaN equals itself.
    texts = [
        [it.combine_chunks().to_string(window=10**6, container_window=10**6) for it in table]
        for table in tables
    ]
    assert texts[0] == texts[1]

    for name in (
        it.name for it in tables[1].schema if not pa.types.is_nested(it.type) and it.type != pa.null()
    ):
        for value in tables[1][name].drop_null()[:2]:
            # A filter would read INT96 as nanoseconds, which ancient values overflow.
            if not pa.types.is_timestamp(value.type):
                found = pq.read_table(got.files()[0], columns=[name], filters=pc.field(name) >= value)
                assert found.num_rows == tables[1].filter(pc.field(name) >= value).num_rows, (name, value)

    def filtered(written, condition):
        return spark.read.parquet(str(written.folder)).where(condition)

    for _ in range(5):
        condition = queries.random_filter(rng, columns)
        print(condition)
        with conf(spark, STOCK):
            truth = answer(spark, partial(filtered, want, condition))
        assert_same(answer(spark, partial(filtered, got, condition)), truth)
        # parquet-java skips by the bounds and filters. It can lose rows of its own files too.
        with conf(spark, {"spark.firesteel.enabled": False}):
            found, of_stock = (answer(spark, partial(filtered, it, condition)) for it in (got, want))
        if of_stock.rows == truth.rows:
            assert_same(found, truth)


@pytest.mark.full
@pytest.mark.parametrize("seed", range(20))
def test_duckdb_reads_the_same(spark, tmp_path, seed):
    _, got, want = write_random_table(spark, tmp_path, Random(f"write {seed}"))
    command = [sys.executable, "-c", COUNT_IN_DUCKDB, *(str(it.files()[0]) for it in (got, want))]
    env = os.environ | {"PYTHONPATH": str(python_package(DUCKDB))}
    native, stock = json.loads(subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout)
    assert native == stock
