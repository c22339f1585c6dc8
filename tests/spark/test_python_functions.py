"""Python functions, `toPandas` and `toArrow` exchange batches with native code."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pytest
from pyspark.errors import PythonException
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions as f

from spark.helpers import either_way, needs_spark_4, needs_spark_4_1, reader, save, write
from support import STOCK, assert_native, assert_parity, conf, run_in_child
from support.plans import executed_plan

BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"


@pytest.fixture(scope="module")
def read(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("python")
    for part in range(2):
        ids = range(100 * part, 100 * part + 100)
        columns = {
            "id": ids,
            "k": [[None, 0.0, -0.0, float("nan"), 1.5][row % 5] for row in ids],
            "s": [None if row % 9 == 0 else f"s{row % 4}" for row in ids],
            "at": pa.array([row * 10**10 for row in ids], pa.timestamp("us", "UTC")),
            "price": pa.array(ids, pa.int32()).cast(pa.decimal128(12, 2)),
            "xs": [[1.0 * row] * (row % 3) for row in ids],
        }
        write(folder / f"{part}.parquet", columns, row_group_size=30)
    return reader(spark, folder)


def assert_no_row_step(plan):
    assert plan.count("ColumnarToRow") == 1
    assert "FromRows" not in plan


@either_way
@pytest.mark.every_line
def test_scalar_functions_see_sparks_batches(spark, read):
    size = f.pandas_udf(lambda values: values * 0 + len(values), "long")
    shout = f.pandas_udf(lambda text, prices: text.str.upper() + prices.astype(str), "string")
    hour = f.pandas_udf(lambda times: times.dt.hour, "int")

    def query():
        rows = read().where("id % 7 > 0")
        return rows.select(
            "xs", "id", size("id"), size(size(f.col("id") + 1)), shout("s", "price"), hour("at")
        )

    with conf(spark, {BATCH_ROWS: 16, "spark.sql.session.timeZone": "Asia/Kolkata"}):
        assert_no_row_step(assert_parity(spark, query, native=("EvalPython", "Project"), fails=False).plan)


@pytest.mark.every_line
def test_arrow_optimized_function_feeds_an_aggregate(spark, read):
    pair = f.udf(lambda text, items: {"n": len(items), "t": [text]}, "n int, t array<string>", useArrow=True)

    def query():
        return read().select(pair("s", "xs").alias("p")).groupBy("p.t").agg(f.sum("p.n"))

    assert_no_row_step(assert_parity(spark, query, native=("EvalPython", "Aggregate"), fails=False).plan)


def test_argument_gets_sparks_partition_index(spark, read):
    same = f.pandas_udf(lambda values: values, "int")
    with conf(spark, {"spark.sql.files.minPartitionNum": 2}):
        assert_parity(spark, lambda: read().select("id", same(f.spark_partition_id())).coalesce(1))


@needs_spark_4_1
def test_arrow_function_with_a_keyword(spark, read):
    minus = f.arrow_udf(lambda left, right: pa.compute.subtract(left, right), "long")
    assert_parity(
        spark, lambda: read().select("s", minus(right=f.lit(1), left="id")), native="EvalPython", fails=False
    )


def test_function_that_reads_everything_before_it_answers(spark, read):
    def running_sums(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        yield pd.concat([pd.Series([], dtype="int64"), *batches]).cumsum()

    running = f.pandas_udf(running_sums, "long")
    with conf(spark, {BATCH_ROWS: 7}):
        assert_parity(
            spark, lambda: read().withColumn("sum", running("id")), native="EvalPython", fails=False
        )


def test_exception_in_python_arrives(spark, read):
    broken = f.pandas_udf(lambda values: values.no_such_method(), "long")
    frame = read().select(broken("id"))
    with pytest.raises(PythonException, match="no_such_method"):
        frame.collect()
    assert_native(frame, "EvalPython")


@pytest.mark.every_line
@pytest.mark.parametrize("keys", ["s", "k", None])
def test_groups_arrive_whole(spark, read, keys):
    def summary(key, rows):
        return pd.DataFrame({"keys": [len(key)], "rows": [len(rows)], "total": [rows.id.sum()]})

    def query():
        groups = read().groupBy(*([keys, f.col("id") % 2] if keys else []))
        return groups.applyInPandas(summary, "keys int, rows int, total long").where("rows > 0")

    with conf(spark, {BATCH_ROWS: 6}):
        assert_no_row_step(assert_parity(spark, query, native=("MapGroups", "Filter"), fails=False).plan)


@needs_spark_4
@pytest.mark.every_line
def test_groups_as_arrow_tables(spark, read):
    def query():
        return read().groupBy("s").applyInArrow(lambda rows: rows.sort_by("id").slice(1, 3), read().schema)

    assert_parity(spark, query, native=("MapGroups", "Sort"), fails=False)


def test_results_of_a_map_stay_columnar(spark, read):
    def query():
        return read().mapInArrow(lambda batches: batches, read().schema).groupBy("s").agg(f.max("price"))

    assert_no_row_step(assert_parity(spark, query, native=("MapInBatch", "Aggregate"), fails=False).plan)


@either_way
@pytest.mark.every_line
def test_collecting_as_arrow_makes_no_rows(spark, read):
    def collected():
        frame = read().where("id % 3 > 0").orderBy("id")
        return frame, pa.Table.from_batches(frame._collect_as_arrow())

    with conf(spark, {BATCH_ROWS: 50}):
        frame, got = collected()
        with conf(spark, STOCK):
            want = collected()[1]
    assert_native(frame, "ToArrow")
    assert got.schema == want.schema
    assert repr(got.to_pylist()) == repr(want.to_pylist())
    assert "ColumnarToRow" not in executed_plan(frame)
    # The same plan still gives rows.
    assert [row.id for row in frame.collect()] == want["id"].to_pylist()


@pytest.mark.every_line
@needs_spark_4_1
def test_a_result_whose_type_arrow_widens(spark, read):
    days = f.pandas_udf(lambda ids: pd.to_timedelta(ids, unit="D"), "interval day")
    assert_parity(spark, lambda: read().select(days("id").alias("d")), native="EvalPython", fails=False)


@either_way
@pytest.mark.every_line
def test_a_function_left_to_spark_passes_on_every_type(spark, tmp_path):
    vectors = spark.createDataFrame([(row, Vectors.dense([row])) for row in range(9)], ["id", "v"])
    stored = spark.read.parquet(save(vectors, tmp_path / "t"))
    plus_one = f.pandas_udf(lambda ids: ids + 1, "long")
    frame = (
        stored.select("v", plus_one("id").alias("next")).repartition(2, "next").sortWithinPartitions("next")
    )
    # Stock Spark 4.2 is no oracle here, since it refuses the vectors under adaptive execution.
    with conf(spark, {"spark.firesteel.operator.python": False}):
        assert sorted((row.v[0], row.next) for row in frame.collect()) == [(row, row + 1) for row in range(9)]
    assert_native(frame, "Scan", "Sort")


@pytest.mark.full
def test_rows_that_wait_for_python_spill():
    """1.6 GB wait beside a heap of 600 MB."""
    script = """
        from typing import Iterator
        import pandas as pd
        from pyspark.sql import functions as f

        def at_the_end(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
            yield from list(batches)

        rows = spark.range(0, 400_000, 1, 1).withColumn("text", f.expr("repeat(lpad(string(id), 8), 500)"))
        late = rows.withColumn("same", f.pandas_udf(at_the_end, "long")("id"))
        total = late.selectExpr("count_if(bigint(trim(substr(text, 9, 8))) = same)")
        assert total.collect()[0][0] == 400_000
        support.assert_native(total, "EvalPython")
        assert support.native_memory(spark).peakHeapBytes() < 64 << 20
    """
    run_in_child(script, {"spark.driver.memory": "600m", "spark.firesteel.memory": "32m"})
