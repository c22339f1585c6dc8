"""Other sources than native files: columns enter without becoming rows, and only where that pays."""

import random

import pyarrow as pa
import pytest
from pyspark.sql import functions as f

from spark.helpers import either_way, needs_spark_4, write
from support import STOCK, answer, assert_parity, conf
from support.plans import count_native, operators

ALL_TYPES = """
    SELECT id, id % 3 = 0 AS flag, tinyint(id % 100) AS tiny, smallint(id) AS small, float(id / 3) AS single,
      if(id % 5 = 0, NULL, id / 7D) AS real, CAST(id / 8 AS DECIMAL(9, 3)) AS narrow,
      if(id % 4 = 0, NULL, CAST(-id * 1e20 AS DECIMAL(38, 5))) AS wide,
      date_add(DATE '2020-01-01', int(id)) AS day,
      timestamp_micros(id * 1000003) AS time, if(id % 6 = 0, NULL, repeat('é', int(id % 300))) AS text,
      binary(string(id)) AS bytes, if(id % 7 = 0, NULL, array(float(id), if(id % 2 = 0, NULL, 1F))) AS floats,
      if(id % 8 = 0, NULL,
        named_struct('a', nullif(id % 2, 0), 'b', array(map(string(id), array(id))))) AS nested
    FROM range(0, 5000, 1, 2)"""
V2 = {"spark.sql.sources.useV1SourceList": ""}


@pytest.fixture(scope="module")
def orc(spark, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("orc") / "all")
    with conf(spark, STOCK):
        spark.sql(ALL_TYPES).withColumn("part", f.col("id") % 2).write.partitionBy("part").orc(path)
    return lambda: spark.read.orc(path)


@pytest.mark.every_line
@pytest.mark.parametrize("source", [{}, pytest.param(V2, marks=pytest.mark.full)], ids=["v1", "v2"])
def test_orc_batches_enter_as_columns(spark, orc, source):
    with conf(spark, source):
        got = assert_parity(spark, lambda: orc().repartition(2, "id"), native=("FromColumns", "Shuffle"))
    assert got.plan.count("ColumnarToRow") == 1


def test_file_name_above_other_columns(spark, orc):
    def query():
        return orc().where("tiny > 5").groupBy(f.input_file_name()).count()

    assert_parity(spark, query, native=("FromColumns", "Project", "Aggregate"), fails=False)


@pytest.mark.every_line
@pytest.mark.parametrize(
    "bounds", [(0, 20_000, 1, 3), (50, -7, -3, 4), (0, 2, 1, 5), (-(2**63), 2**63 - 1, 2**61, 3)], ids=str
)
def test_range_has_sparks_partitions(spark, bounds):
    def query():
        return spark.range(*bounds).select("id", f.monotonically_increasing_id(), f.rand(1))

    assert_parity(spark, query, native=("Range", "Project"), ordered=True, fails=False)


@either_way
def test_local_table_in_a_join(spark):
    query = """SELECT name, count(*) FROM range(100) JOIN VALUES (1, 'a'), (2, NULL), (1, 'c') AS v(k, name)
               ON id % 3 = k GROUP BY 1"""
    assert_parity(spark, query, native=("Range", "LocalTable", "Join", "Aggregate"), fails=False)


@either_way
@pytest.mark.every_line
@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM {t}",
        "SELECT pair.b, id FROM {t} WHERE part = 1 AND pair.a > 3 AND id < 25",
        "SELECT PART, count(*) FROM {t} WHERE part > 0 GROUP BY 1",
    ],
)
def test_parquet_through_the_second_source_api(spark, tmp_path, query):
    for part in range(3):
        ids = range(10 * part, 10 * part + 10)
        write(
            tmp_path / f"part={part}/a.parquet", {"id": ids, "pair": [{"a": n % 7, "b": str(n)} for n in ids]}
        )
    with conf(spark, V2):
        assert_parity(spark, lambda: spark.sql(query, t=spark.read.parquet(str(tmp_path))), fails=False)


@pytest.mark.every_line
def test_second_source_api_keeps_its_own_splits(spark, tmp_path):
    for part in range(3):
        for file, rows in enumerate((10, 900, 300)):
            ids = range(10_000 * part + 1000 * file, 10_000 * part + 1000 * file + rows + 50 * part)
            write(tmp_path / f"part={part}/day={part % 2}/{file}.parquet", {"id": ids})

    def query():
        return spark.read.parquet(str(tmp_path)).select("id", "day", f.monotonically_increasing_id())

    with conf(spark, V2):
        assert_parity(spark, query, native="Project", ordered=True, fails=False)


@needs_spark_4
def test_variants_enter_from_rows_and_from_columns(spark, tmp_path):
    documents = "SELECT id, array(parse_json(if(id = 3, NULL, concat('{\"a\":', id, '}')))) v FROM range(9)"
    with conf(spark, STOCK):
        spark.sql(documents).write.parquet(str(tmp_path / "v"))
    for entry, nested_vectors in (("FromColumns", True), ("FromRows", False)):
        settings = {
            "spark.sql.parquet.enableNestedColumnVectorizedReader": nested_vectors,
            # This leaves the scan to Spark. It is off by default on 4.0.
            "spark.sql.variant.allowReadingShredded": True,
        }
        with conf(spark, settings):
            query = (
                f"SELECT id, to_json(v) FROM (SELECT /*+ REPARTITION(2, id) */ * FROM parquet.`{tmp_path}/v`)"
            )
            assert_parity(spark, query, native=(entry, "Shuffle"), fails=False)


def test_island_that_would_not_pay_stays_with_spark(spark, orc, tmp_path):
    (tmp_path / "t.csv").write_text("1\n2\n3\n")
    small = spark.read.parquet(write(tmp_path / "d.parquet", {"k": [1, 2]}))

    def joined():
        return spark.read.csv(str(tmp_path / "t.csv"), "k long", multiLine=True).join(f.broadcast(small), "k")

    got = assert_parity(spark, joined)
    assert "BroadcastHashJoin" in operators(got.plan)
    assert "converting them would not pay" in got.plan
    assert_parity(spark, lambda: joined().groupBy("k").count(), native=("FromRows", "Join", "Aggregate"))
    assert_parity(spark, lambda: orc().select("id").where("id > 3"), native=False)
    assert_parity(spark, lambda: spark.range(9).select(f.soundex(f.col("id").cast("string"))), native=False)


def test_shuffle_between_two_of_sparks_operators_is_sparks(spark, orc):
    got = assert_parity(
        spark, lambda: orc().groupBy("flag").agg(f.size(f.histogram_numeric("tiny", f.lit(2)))), native=False
    )
    assert "Exchange" in operators(got.plan)


@either_way
@pytest.mark.parametrize("source", ["rdd", "csv"])
def test_shuffle_runs_once_for_a_native_reader_and_one_of_sparks(spark, tmp_path, source):
    (tmp_path / "t.csv").write_text("".join(f"{row % 3},{row}\n" for row in range(30)))
    if source == "csv":
        rows = spark.read.csv(str(tmp_path / "t.csv"), "k long, v long")
    else:
        pairs = spark.sparkContext.parallelize(range(30), 2).map(lambda n: (n % 3, random.getrandbits(30)))
        rows = spark.createDataFrame(pairs, "k long, v long")
    groups = rows.repartition(2, "k").groupBy("k")
    both = groups.agg(f.max("v")).union(groups.agg(f.array_max(f.histogram_numeric("v", f.lit(30))["x"])))
    got = answer(spark, lambda: both)
    assert len(set(map(tuple, got.rows))) == 3
    assert "ReusedExchange" in got.plan
    assert count_native(got.plan, "Aggregate")


@pytest.mark.every_line
def test_dictionaries_and_constants_of_sparks_parquet_reader(spark, tmp_path):
    for part, kinds in (("a", 3), ("b", 500), ("__HIVE_DEFAULT_PARTITION__", 1)):
        texts = [None if row % 5 == 0 else f"text {row % kinds}" for row in range(900)]
        columns = {"id": range(900), "text": texts, "none": pa.nulls(900, pa.string())}
        write(tmp_path / f"part={part}/t.parquet", columns, row_group_size=400)
    # With this, the scan is Spark's.
    with conf(spark, {"spark.sql.parquet.int96TimestampConversion": True}):
        assert_parity(
            spark, lambda: spark.read.parquet(str(tmp_path)).repartition(2, "id"), native="FromColumns"
        )
