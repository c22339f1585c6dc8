"""What native code cannot do exactly stays with Spark, and EXPLAIN says why."""

import pytest
from pyspark.sql.types import ArrayType, IntegerType, StructType

from spark.helpers import AQE, explain, needs_spark_4, reader, save, write
from support import assert_parity, conf, is_native

CUSTOM_FORMAT = "firesteel.testing.CustomParquetFormat"
CRYPTO = "parquet.crypto.factory.class"
CRYPTO_FACTORY = "org.apache.parquet.crypto.keytools.PropertiesDrivenCryptoFactory"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write(tmp_path_factory.mktemp("fallback") / "t.parquet", {"id": [1, 2, 2], "xs": [[1], [], None]})


def assert_stays_with_spark(spark, query, reason):
    result = assert_parity(spark, query, native=False, fails=False)
    assert reason in result.plan
    assert "Firesteel" not in result.plan


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("spark.sql.parquet.enableVectorizedReader", False),
        ("spark.sql.parquet.enableNestedColumnVectorizedReader", False),
        ("spark.sql.parquet.int96TimestampConversion", True),
    ],
)
def test_settings(spark, path, key, value):
    with conf(spark, {key: value}):
        assert_stays_with_spark(spark, reader(spark, path), key)


def test_flat_columns_are_native_without_the_nested_reader(spark, path):
    with conf(spark, {"spark.sql.parquet.enableNestedColumnVectorizedReader": False}):
        assert_parity(spark, f"SELECT id FROM parquet.`{path}`")


def test_subclass_of_the_parquet_format(spark, path):
    assert_stays_with_spark(spark, lambda: spark.read.format(CUSTOM_FORMAT).load(path), CUSTOM_FORMAT)


def test_crypto_factory_wherever_it_is_set(spark, path):
    def reason(**options):
        frame = reader(spark, path, "id LONG", **options)()
        assert not is_native(frame)
        return explain(frame, "simple")

    assert f"{CRYPTO} is set" in reason(**{CRYPTO: CRYPTO_FACTORY})
    with conf(spark, {CRYPTO: CRYPTO_FACTORY}):
        assert f"{CRYPTO} is set" in reason()
    hadoop = spark._jsc.hadoopConfiguration()
    hadoop.set(CRYPTO, CRYPTO_FACTORY)
    try:
        assert f"{CRYPTO} is set" in reason()
    finally:
        hadoop.unset(CRYPTO)


def test_depth_limit(spark, path):
    def nested(levels):
        kind = IntegerType()
        for _ in range(levels - 1):
            kind = ArrayType(kind)
        read = reader(spark, path, StructType().add("absent", kind))
        return lambda: read().selectExpr("absent IS NULL")

    assert_parity(spark, nested(64), fails=False)
    assert_stays_with_spark(spark, nested(65), "column absent is nested more than 64 levels deep")


@needs_spark_4
@pytest.mark.parametrize(
    ("pushed", "reason"), [(False, "allowReadingShredded is on"), (True, "pushVariantIntoScan")]
)
def test_variant(spark, tmp_path, pushed, reason):
    folder = save(spark.sql("SELECT parse_json('{\"a\": 1}') AS v"), tmp_path / "t")
    settings = {
        "spark.sql.variant.allowReadingShredded": True,
        "spark.sql.variant.pushVariantIntoScan": pushed,
    }
    with conf(spark, settings):
        assert_stays_with_spark(spark, f"SELECT variant_get(v, '$.a', 'int') FROM parquet.`{folder}`", reason)


@pytest.mark.parametrize("adaptive", [True, False])
@pytest.mark.parametrize("mode", ["simple", "formatted"])
def test_explain_before_and_after_running(spark, path, mode, adaptive):
    with conf(spark, {AQE: adaptive}):
        native = spark.read.parquet(path).where("id > 1")
        frame = native.union(spark.read.format(CUSTOM_FORMAT).load(path)).groupBy("id").count()
        before = explain(frame, mode)
        frame.collect()
        for text in (before, explain(frame, mode)):
            assert "FiresteelScan parquet" in text
            assert "PushedFilters: [isnotnull(id" in text
            assert f"{CUSTOM_FORMAT} changes how Parquet is read" in text


def test_switch_leaves_no_trace_in_the_plan(spark, path):
    with conf(spark, {"spark.firesteel.enabled": False}):
        assert "firesteel" not in explain(spark.read.parquet(path), "simple").lower().replace(
            path.lower(), ""
        )
    assert is_native(spark.read.parquet(path))


def test_other_formats_are_left_alone(spark, tmp_path):
    spark.range(1).write.orc(f"{tmp_path}/orc")
    plan = explain(spark.read.orc(f"{tmp_path}/orc"), "simple")
    assert "NotAccelerated" not in plan
    assert not is_native(plan)


def test_misspelled_switch_is_named(spark, path):
    frame = spark.read.parquet(path)
    with (
        conf(spark, {"spark.firesteel.enabled": "yes"}),
        pytest.raises(Exception, match="must be true or false"),
    ):
        frame.collect()


def test_a_malformed_switch_can_be_corrected_in_sql(spark):
    with conf(spark, {"spark.firesteel.enabled": "off"}):
        with pytest.raises(Exception, match="must be true or false, but is 'off'"):
            spark.range(1).collect()
        spark.sql("SET spark.firesteel.enabled=true").collect()
        assert spark.range(1).count() == 1
