"""Strings in tables and of sizes that a .sql file cannot describe."""

from support.expressions import compare, create_table


def test_char_columns_are_padded_when_read(spark, tmp_path):
    create_table(
        spark, "unpadded", "SELECT explode(array('', 'a', 'é語', 'abcd', 'too long', NULL)) c", tmp_path
    )
    spark.sql(f"CREATE TABLE padded (c CHAR(4)) USING parquet LOCATION '{tmp_path}/unpadded'")
    try:
        outcome = compare(spark, "SELECT c, c = 'a' FROM padded")
    finally:
        spark.sql("DROP TABLE padded")
        spark.catalog.dropTempView("unpadded")
    assert ["é語  ", False] in outcome.answer.rows
    assert outcome.is_all_native
    assert outcome.deferred_rows == 0


def test_one_batch_can_make_over_2_gib_of_strings(spark, tmp_path):
    create_table(spark, "counts", "SELECT int(id) + 300000 n FROM range(8000)", tmp_path)
    try:
        outcome = compare(spark, "SELECT octet_length(repeat('x', n)) FROM counts")
    finally:
        spark.catalog.dropTempView("counts")
    assert sum(length for (length,) in outcome.answer.rows) > 2**31
    assert outcome.is_all_native
    assert outcome.deferred_rows == 0
