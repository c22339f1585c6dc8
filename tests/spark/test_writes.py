"""Native writes leave the files, footers, rows and errors that stock Spark leaves."""

import pyarrow.parquet as pq
import pytest
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions as f

from spark.helpers import assert_nothing_held, run_for_metrics
from support import NATIVE_WRITES, STOCK, assert_native, assert_parity, conf, spark_line
from support.plans import SIMPLE_PLANS, last_plan
from support.written import assert_written_as_by_spark, listing, write_both_ways

COLUMNS = [
    *("id", "id % 3 = 0 AS b", "tinyint(id % 100) t", "smallint(id) sh", "nullif(int(id % 7), 3) k"),
    *("float(id / 3) f", "if(id = 5, double('NaN'), -id / 7D) x", "nullif(string(id % 40), '7') s"),
    *("binary(md5(string(id))) bytes", "CAST(id / 8 AS DECIMAL(7, 2)) d7", "CAST(-id AS DECIMAL(15, 3)) d15"),
    *("CAST(id - 500.5 AS DECIMAL(30, 8)) d30", "date_add(DATE '2024-01-01', int(id)) day"),
    *("timestamp_micros(id * 1234567891 - 99999999999) ts", "TIMESTAMP_NTZ '2024-03-10 02:30:00' ntz"),
    *("make_ym_interval(int(id)) ym", "make_dt_interval(int(id)) dt"),
    "if(id % 4 = 0, NULL, named_struct('a', id, 'b c', array(timestamp_seconds(id), NULL))) `o é.`",
    "if(id % 5 = 0, NULL, map(string(id), array_repeat(struct(id), int(id % 3)))) m",
]


@pytest.fixture(scope="module", autouse=True)
def nothing_is_held(spark):
    yield
    assert_nothing_held(spark)


def rows(spark, count=1000, tasks=2):
    return spark.range(0, count, 1, tasks).selectExpr(*COLUMNS)


def chunks(written):
    footers = [pq.read_metadata(path) for path in written.files()]
    groups = [footer.row_group(at) for footer in footers for at in range(footer.num_row_groups)]
    return [[group.column(at) for at in range(group.num_columns)] for group in groups]


@pytest.mark.every_line
@pytest.mark.parametrize("timestamps", ["INT96", "TIMESTAMP_MICROS", "TIMESTAMP_MILLIS"])
def test_every_type(spark, tmp_path, timestamps):
    with conf(spark, {"spark.sql.parquet.outputTimestampType": timestamps}):
        got, want = assert_written_as_by_spark(spark, tmp_path, rows(spark).write.parquet)
    assert got.error is None

    def bounds(written):
        statistics = [chunk.statistics for group in chunks(written) for chunk in group]
        return [
            it and (it.null_count, it.has_min_max and repr((it.min_raw, it.max_raw))) for it in statistics
        ]

    assert bounds(got) == bounds(want)
    assert repr(pq.read_table(got.files()[0]).to_pylist()) == repr(pq.read_table(want.files()[0]).to_pylist())


@pytest.mark.every_line
@pytest.mark.skipif(spark_line() < "4.1", reason="it lacks these types")
def test_newer_types(spark, tmp_path):
    columns = ["parse_json(string(id)) v", "string(id) COLLATE UTF8_LCASE c", "TIME '01:02:03.5' t"]
    if spark_line() == "4.3":
        columns += ["array(CAST(concat('12:34:5', id, '.123456789') AS TIME(9))) nanos"]
    settings = {"spark.sql.variant.writeShredding.enabled": False, "spark.sql.timeType.enabled": True}
    with conf(spark, settings):
        sides = write_both_ways(spark, tmp_path, spark.range(0, 9, 1, 1).selectExpr(*columns).write.parquet)
        assert_native(sides[0].plan, "Write")
        got, want = (spark.read.parquet(str(side.folder)) for side in sides)
        assert got.schema == want.schema
        texts = [f"string({name})" for name in got.columns]
        assert got.selectExpr(*texts).collect() == want.selectExpr(*texts).collect()


def test_field_ids_and_user_defined_types(spark, tmp_path):
    frame = spark.createDataFrame([(1, Vectors.dense([1, 2])), (2, Vectors.sparse(3, {1: 4}))], ["id", "v"])
    numbered = frame.withMetadata("id", {"parquet.field.id": 7}).coalesce(1)
    got, _ = assert_written_as_by_spark(spark, tmp_path, numbered.write.parquet)
    assert pq.read_schema(got.files()[0]).field("id").metadata == {b"PARQUET:field_id": b"7"}


@pytest.mark.parametrize(
    "codec", ["none", "snappy", "gzip", "zstd", "lz4raw" if spark_line() == "3.5" else "lz4_raw"]
)
def test_files_are_no_larger_than_sparks(spark, tmp_path, codec):
    frame = rows(spark, 30_000, tasks=1).select("id", "k", "x", "s", "bytes", "d30", "ts")
    got, want = write_both_ways(spark, tmp_path, frame.write.option("compression", codec).parquet)
    assert_native(got.plan, "Write")
    assert listing(got.folder) == listing(want.folder)
    assert got.size() <= 1.05 * want.size()
    with conf(spark, STOCK):
        sums = [spark.read.parquet(str(it.folder)).select(f.sum(f.hash("*"))).first() for it in (got, want)]
    assert sums[0] == sums[1]


@pytest.mark.every_line
@pytest.mark.parametrize("mode", ["LEGACY", "EXCEPTION", "CORRECTED"])
@pytest.mark.parametrize("value", ["DATE '1500-03-01'", "array(TIMESTAMP '1000-02-28 12:00:00')"])
def test_ancient_values(spark, tmp_path, mode, value):
    modes = {f"spark.sql.parquet.{kind}RebaseModeInWrite": mode for kind in ("datetime", "int96")}
    frame = spark.range(0, 3, 1, 1).selectExpr(f"if(id = 1, {value}, NULL) v")
    with conf(spark, modes | {"spark.sql.session.timeZone": "Asia/Kolkata"}):
        got, _ = assert_written_as_by_spark(spark, tmp_path, frame.write.parquet)
    assert (got.error is not None) == (mode == "EXCEPTION")


@pytest.mark.every_line
@pytest.mark.parametrize("keys", [[], ["k"], ["s", "b"]])
def test_partitions_and_a_limit_on_rows(spark, tmp_path, keys):
    frame = rows(spark, 200).selectExpr("id", "nvl(k, 9) k", "b", "elt(int(id % 3) + 1, '', 'a/b c', NULL) s")
    assert_written_as_by_spark(
        spark, tmp_path, frame.write.partitionBy(*keys).option("maxRecordsPerFile", 40).parquet
    )


def test_the_two_zeros_are_two_partitions(spark, tmp_path):
    frame = spark.range(0, 4, 1, 1).selectExpr("id", "(id - 1.5D) * 0D z")
    got, _ = assert_written_as_by_spark(spark, tmp_path, frame.write.partitionBy("z").parquet)
    assert len(got.files()) == 2


@pytest.mark.parametrize("keys", [[], ["k"]])
@pytest.mark.parametrize("condition", ["id % 1000 < 0", "false", "id = 999"])
def test_empty_results_and_tasks(spark, tmp_path, keys, condition):
    assert_written_as_by_spark(
        spark, tmp_path, rows(spark, tasks=3).where(condition).write.partitionBy(*keys).parquet
    )


@pytest.mark.parametrize("mode", ["append", "ignore", "static", "dynamic"])
def test_save_modes(spark, tmp_path, mode):
    def write(path):
        first = spark.range(0, 6, 1, 1).selectExpr("id", "id % 3 p")
        first.write.partitionBy("p").parquet(path)
        second = first.selectExpr("id + 10 id", "p + 2 p").write.partitionBy("p")
        if mode in ("static", "dynamic"):
            second.option("partitionOverwriteMode", mode).parquet(path, "overwrite")
        else:
            second.parquet(path, mode)

    assert_written_as_by_spark(spark, tmp_path, write)


@pytest.mark.every_line
def test_buckets_and_static_partitions_of_a_table(spark, tmp_path):
    def write(path):
        layout = "PARTITIONED BY (p, q) CLUSTERED BY (s) SORTED BY (id) INTO 3 BUCKETS"
        spark.sql(
            f"CREATE TABLE sink (id BIGINT, s STRING, p INT, q INT) USING parquet {layout} LOCATION '{path}'"
        )
        try:
            values = "SELECT -id, string(id % 9), id % 2 FROM range(0, 99, 1, 2)"
            spark.sql(f"INSERT INTO sink PARTITION (p = 1, q) {values}")
            plans.append(last_plan(spark))
            partitions.append(spark.sql("SHOW PARTITIONS sink").collect())
        finally:
            spark.sql("DROP TABLE sink")

    plans, partitions = [], []
    assert_written_as_by_spark(spark, tmp_path, write, is_native=False)
    assert_native(plans[0], "Write", "Sort")
    assert partitions[0] == partitions[1]


def test_sizes_dictionaries_and_bloom_filters_are_honoured(spark, tmp_path):
    options = {"parquet.block.size": 100_000, "parquet.page.row.count.limit": 500}
    options |= {"parquet.enable.dictionary#s": False, "parquet.bloom.filter.enabled#bytes": True}
    frame = rows(spark, 10_000, tasks=1).select("id", "k", "s", "bytes")
    got, want = assert_written_as_by_spark(spark, tmp_path, frame.write.options(**options).parquet)
    assert abs(len(chunks(got)) - len(chunks(want))) <= 1 < len(chunks(got))
    assert [chunk.has_dictionary_page for chunk in chunks(got)[0]] == [False, True, False, False]

    def skipped(condition):
        return run_for_metrics(spark.read.parquet(str(got.folder)).where(condition))

    assert skipped("bytes = binary('80')")["rowGroupsSkippedByBloomFilter"] == len(chunks(got))
    assert skipped("id = 700")["rowsSkippedByPageIndex"] > 1000
    found = "SELECT id FROM parquet.`{}` WHERE bytes = binary(md5('4321')) OR id = 700"
    assert sorted(assert_parity(spark, found.format(got.folder), pushdown=True).rows) == [[700], [4321]]


def test_int96_is_not_taken_for_impalas(spark, tmp_path):
    settings = {
        "spark.sql.parquet.int96TimestampConversion": True,
        "spark.sql.session.timeZone": "Asia/Tokyo",
    }
    with conf(spark, settings):
        assert_written_as_by_spark(spark, tmp_path, rows(spark, 9).select("ts").write.parquet)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"parquet.writer.version": "v2"}, "parquet.writer.version is set"),
        ({"parquet.page.write-checksum.enabled": True}, "parquet.page.write-checksum.enabled is set"),
        ({"spark.sql.parquet.compression.codec": "lz4"}, "it compresses with LZ4"),
        ({"spark.sql.parquet.writeLegacyFormat": True}, "writeLegacyFormat is on"),
        ({"spark.sql.maxConcurrentOutputFileWriters": 2}, "maxConcurrentOutputFileWriters is set"),
    ],
)
def test_setting_that_is_not_honoured(spark, tmp_path, settings, reason):
    with conf(spark, NATIVE_WRITES | SIMPLE_PLANS | settings):
        rows(spark, 9).write.partitionBy("b").parquet(f"{tmp_path}/out")
    assert reason in last_plan(spark)
    assert spark.read.parquet(f"{tmp_path}/out").count() == 9


@pytest.mark.every_line
@pytest.mark.parametrize("failing_row", [0, 30_000])
def test_failed_write_leaves_what_spark_leaves(spark, tmp_path, failing_row):
    def write(path):
        spark.range(0, 3, 1, 1).selectExpr("id x").write.parquet(path)
        spark.range(0, 40_000, 1, 1).selectExpr(f"7 div (id - {failing_row}) x").write.parquet(path, "append")

    with conf(spark, {"spark.sql.ansi.enabled": True, "parquet.block.size": 10_000}):
        got, _ = assert_written_as_by_spark(spark, tmp_path, write)
    assert got.error is not None
    assert len(got.files()) == 1


def test_sql_tab_has_sparks_metrics(spark, tmp_path):
    def shown(settings):
        with conf(spark, settings):
            rows(spark).write.partitionBy("k").parquet(f"{tmp_path}/out", "overwrite")
        spark._jsc.sc().listenerBus().waitUntilEmpty(60_000)
        store = spark._jsparkSession.sharedState().statusStore()
        execution = store.executionsList().last().executionId()
        graph, values = store.planGraph(execution).allNodes(), store.executionMetrics(execution)
        command = next(it for it in map(graph.apply, range(graph.size())) if "InsertInto" in it.name())
        metrics = map(command.metrics().apply, range(command.metrics().size()))
        values = dict(pair.split(" -> ") for pair in values.mkString("|").split("|"))
        return {it.name(): values[str(it.accumulatorId())] for it in metrics if "number" in it.name()}

    native = shown(NATIVE_WRITES)
    assert native == shown(STOCK)
    assert native["number of output rows"] == "1,000"


@pytest.mark.parametrize("kind", ["float", "double"])
def test_a_filter_on_zero_finds_both_zeros(spark, tmp_path, kind):
    frame = spark.range(0, 5, 1, 1).selectExpr(f"-{kind}(id) down", f"{kind}(id) up")
    got, _ = assert_written_as_by_spark(spark, tmp_path, frame.write.parquet)
    assert all(chunk.has_column_index for chunk in chunks(got)[0])
    with conf(spark, STOCK):
        for condition in ("down = 0", "down >= 0", f"up <= {kind}('-0.0')"):
            assert spark.read.parquet(str(got.folder)).where(condition).count() == 1, condition


@pytest.mark.every_line
def test_legacy_format_as_an_option(spark, tmp_path):
    writer = spark.range(0, 2, 1, 1).selectExpr("array(id) xs").write
    writer.option("spark.sql.parquet.writeLegacyFormat", True)
    assert_written_as_by_spark(spark, tmp_path, writer.parquet, is_native=False)


@pytest.mark.every_line
def test_legacy_format_as_a_hadoop_setting(spark, tmp_path):
    hadoop, key = spark._jsc.hadoopConfiguration(), "spark.sql.parquet.writeLegacyFormat"
    hadoop.set(key, "true")
    try:
        writer = spark.range(0, 2, 1, 1).selectExpr("array(id) xs").write
        assert_written_as_by_spark(spark, tmp_path, writer.parquet, is_native=False)
    finally:
        hadoop.unset(key)


def test_no_columns(spark, tmp_path):
    with conf(spark, {"spark.sql.legacy.allowEmptySchemaWrite": True}):
        got, want = write_both_ways(spark, tmp_path, spark.range(0, 3, 1, 1).select().write.parquet)
    assert got.error == want.error is not None
