"""Random tables, written by three writers under random settings, read as stock Spark reads them.

A seed fixes everything. FIRESTEEL_SEEDS=500-599 (or a single number) chooses other seeds.
"""

from functools import partial
from random import Random

import pytest

from support import STOCK, answer, assert_native, assert_same, conf
from support.parity import has_stock_scan
from support.random_parquet import queries, writers
from support.random_parquet.tables import random_table
from support.seeds import seeds

WRITERS = {
    "parquet-java": writers.with_parquet_java,
    "parquet-crate": writers.with_parquet_crate,
    "pyarrow": writers.with_pyarrow,
}
QUICK_SEEDS = 3
FULL_SEEDS = 60
FILTERED_QUERIES = 4


def read_settings(rng, file_size, rebase_modes):
    return {
        "spark.sql.files.maxPartitionBytes": file_size // rng.choice((1, 1, 2, 5)) + 1,
        "spark.sql.parquet.columnarReaderBatchSize": rng.choice((13, 256, 4096)),
        "spark.sql.parquet.datetimeRebaseModeInRead": rng.choice(rebase_modes),
        "spark.sql.parquet.int96RebaseModeInRead": rng.choice(rebase_modes),
        "spark.sql.session.timeZone": rng.choice(writers.ZONES),
    }


def check(spark, written, settings, schema=None, condition="true", projection=("*",)):
    def query(path):
        reader = spark.read.schema(schema) if schema else spark.read
        return reader.parquet(str(path)).where(condition).selectExpr(*projection)

    print(f"\nschema {schema}\nSELECT {', '.join(projection)} WHERE {condition}\n{settings}")
    with conf(spark, settings):
        got = answer(spark, partial(query, written.path))
        with conf(spark, STOCK):
            want = answer(spark, partial(query, written.reference))
    assert_same(got, want)
    assert want.plan, want.message
    # The optimizer removes the scan when it can tell that a filter keeps nothing.
    if has_stock_scan(want.plan):
        assert_native(got.plan)
    return got


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("seed", seeds(QUICK_SEEDS, FULL_SEEDS))
def test_random_file_reads_as_in_spark(spark, spark_line, tmp_path, writer, seed):
    rng = Random(f"{writer} {seed}")
    columns, table = random_table(rng)
    written = WRITERS[writer](rng, table, tmp_path, spark)
    size = written.path.stat().st_size
    print(f"{written}\n{table.num_rows} rows of {queries.ddl(columns)}")

    whole = check(spark, written, read_settings(rng, size, ("CORRECTED", "LEGACY")))
    assert whole.error is None, whole.message
    assert len(whole.rows) == table.num_rows

    # Errors are compared only without a filter, since any reader may skip the rows that would raise them.
    if rng.random() < 0.4:
        schema = queries.ddl(queries.vary(rng, columns, widen=spark_line != "3.5"))
        check(spark, written, read_settings(rng, size, ("EXCEPTION",)), schema)
    for _ in range(FILTERED_QUERIES):
        fields = queries.vary(rng, columns, widen=spark_line != "3.5") if rng.random() < 0.4 else columns
        settings = read_settings(rng, size, ("CORRECTED", "LEGACY"))
        condition, projection = queries.random_filter(rng, fields), queries.random_projection(rng, fields)
        check(spark, written, settings, queries.ddl(fields), condition, projection)
