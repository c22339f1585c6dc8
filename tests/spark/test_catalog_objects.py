"""Bucketed tables and stored views, whose plans depend on more than the query and the session."""

import pytest

from spark.helpers import tables
from support import STOCK, assert_native, assert_parity, conf, spark_line

BUCKETED = [
    "SELECT k, count(*) FROM eight WHERE k IN (2, 99) OR k IS NULL GROUP BY k",
    "SELECT k, count(*) FROM (SELECT k FROM eight UNION ALL SELECT k FROM eight WHERE p = 1) GROUP BY k",
    "SELECT /*+ MERGE(b) */ a.k, b.k, count(*) FROM eight a FULL JOIN four b ON a.k = b.k GROUP BY 1, 2",
    "SELECT /*+ MERGE(b) */ a.k, count(*) FROM eight a JOIN four b ON a.k = b.k WHERE b.k = 3 GROUP BY 1",
]


@pytest.mark.full
@pytest.mark.parametrize("coalesced", [False, True])
def test_empty_and_pruned_buckets_where_the_shuffle_is_skipped(spark, tmp_path, coalesced):
    rows = spark.range(120).selectExpr("id", "CAST(nullif(id % 7, 6) AS DECIMAL(25, 1)) k", "id % 2 p")
    with tables(spark, "eight", "four"):
        for name, buckets, kept in (("eight", 8, rows), ("four", 4, rows.where("id % 5 = 0"))):
            writer = kept.repartition(2).write.partitionBy("p").bucketBy(buckets, "k").sortBy("k")
            writer.option("path", str(tmp_path / name)).saveAsTable(name)
        with conf(spark, {"spark.sql.bucketing.coalesceBucketsInJoin.enabled": coalesced}):
            for query in BUCKETED:
                assert_parity(spark, query, native=("Scan", "Aggregate"), fails=False)


def test_view_computes_with_the_settings_of_its_creation(spark, tmp_path):
    columns = ["id", "CAST(id + 1 AS DECIMAL(38, 18)) / 7 q", "timestamp_seconds(id * 20000) ts"]
    with conf(spark, STOCK):
        spark.range(6).selectExpr(*columns).write.parquet(str(tmp_path / "t"))
    at_creation = {
        "spark.sql.decimalOperations.allowPrecisionLoss": False,
        "spark.sql.ansi.enabled": False,
        "spark.sql.session.timeZone": "Asia/Tokyo",
    }
    # The last two have no kernel.
    values = "q * q a, tinyint(id * 100) b, hour(ts) c, to_json(struct(ts)) d, elt(int(id), 'x') e"
    with conf(spark, at_creation):
        spark.sql(f"CREATE VIEW with_settings AS SELECT {values} FROM parquet.`{tmp_path}/t`")
    try:
        with conf(spark, {"spark.sql.ansi.enabled": True}):
            assert_parity(spark, "SELECT b, c, d, e FROM with_settings", native="Project", fails=False)
            squares = spark.sql("SELECT b, string(a) FROM with_settings")
            assert dict(squares.collect())[0] == "0.020408163265306122408163265306122449"
            assert_native(squares, "Project")
            # Earlier releases round the product by the reading session's setting.
            if spark_line() >= "4.1":
                assert_parity(spark, "SELECT a FROM with_settings", native="Project", fails=False)
    finally:
        spark.sql("DROP VIEW with_settings")
