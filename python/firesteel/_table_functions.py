"""Calls the plugin's table functions, which works on Spark Connect too."""

from __future__ import annotations

import uuid
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, Row, SparkSession


def call(spark: SparkSession, function: str, *arguments: str) -> list[Row]:
    """The `arguments` are SQL."""
    from pyspark.errors import AnalysisException

    try:
        return spark.sql(f"SELECT * FROM {function}({', '.join(arguments)})").collect()
    except AnalysisException as error:
        if "UNRESOLVABLE_TABLE_VALUED_FUNCTION" not in str(error):
            raise
        raise RuntimeError(
            "This session lacks Firesteel. See firesteel.enable, and the driver's log."
        ) from None


def call_on(df: DataFrame, function: str, *arguments: str) -> Row:
    """The one row of a function whose first argument is a query."""
    if df.isStreaming:
        raise ValueError("A stream has no end. Use its batches in foreachBatch, or firesteel.report(spark).")
    spark = df.sparkSession
    view = f"firesteel_{uuid.uuid4().hex}"
    # Dropping a view takes an equal plan out of Spark's cache, so this one differs until it is optimized.
    df.where("true").createTempView(view)
    try:
        return call(spark, function, f"'TABLE {view}'", *arguments)[0]
    finally:
        spark.catalog.dropTempView(view)


def is_a(value: object, name: str) -> bool:
    """Spark Connect has classes of its own, and pandas has a DataFrame too."""
    return any(it.__name__ == name and it.__module__.startswith("pyspark.sql.") for it in type(value).__mro__)
