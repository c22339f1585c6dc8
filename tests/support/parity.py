"""Comparing Firesteel's answers with stock Spark's."""

import json
import re
from itertools import zip_longest

from pyspark.sql import DataFrame, SparkSession

from support.answers import Answer, Query, answer, executed_plan
from support.session import conf

# With filter pushdown, Spark itself loses rows that hold NaN or -0.0.
STOCK = {"spark.firesteel.enabled": "false", "spark.sql.parquet.filterPushdown": "false"}

# A node's name starts a line, after the drawing of the tree and a code generation stage's number.
_NODE = r"(?m)^[ :+\-|]*(\*\(\d+\) )?!?"


def is_native(plan: str | DataFrame) -> bool:
    """Whether the plan has a Firesteel node. A path or a fallback reason with that word is not one."""
    return bool(re.search(_NODE + "Firesteel", plan if isinstance(plan, str) else executed_plan(plan)))


def has_stock_scan(plan: str) -> bool:
    return bool(re.search(_NODE + "(FileScan parquet|BatchScan)", plan))


def assert_native(plan: str | DataFrame) -> None:
    text = plan if isinstance(plan, str) else executed_plan(plan)
    if not is_native(text):
        raise AssertionError(f"the plan has no Firesteel node:\n{text}")


def assert_same(got: Answer, want: Answer, *, ordered: bool = False) -> None:
    """Asserts the same rows or the same error class."""
    if got.error != want.error:
        raise AssertionError(f"expected {_summary(want)}\nbut got {_summary(got)}")
    if got.schema and want.schema and got.schema != want.schema:
        raise AssertionError(f"expected the schema {want.schema}\nbut got {got.schema}")
    got_rows, want_rows = ([json.dumps(row) for row in side.rows or []] for side in (got, want))
    if not ordered:
        got_rows.sort()
        want_rows.sort()
    for index, (got_row, want_row) in enumerate(zip_longest(got_rows, want_rows, fillvalue="no row")):
        if got_row != want_row:
            raise AssertionError(
                f"expected {len(want_rows)} rows and got {len(got_rows)}; they first differ at row {index}:\n"
                f"  expected {want_row[:2000]}\n  got      {got_row[:2000]}"
            )


def assert_parity(
    spark: SparkSession,
    query: Query,
    *,
    ordered: bool = False,
    native: bool = True,
    fails: bool | None = None,
) -> Answer:
    """Asserts that Firesteel and stock Spark agree, and returns Firesteel's answer.

    `query` is SQL text or a function that makes a DataFrame. With `native=False` the plan must stay
    with Spark. `fails=True` requires an error, and `fails=False` forbids one. A query that cannot be
    planned passes only with `fails=True`, so that a typing mistake is not taken for parity.
    """
    with conf(spark, {"spark.firesteel.enabled": "true"}):
        got = answer(spark, query)
    with conf(spark, STOCK):
        want = answer(spark, query)
    if is_native(want.plan):
        raise AssertionError(f"the reference did not run on stock Spark:\n{want.plan}")
    assert_same(got, want, ordered=ordered)
    if fails is not None and fails != (got.error is not None):
        raise AssertionError(f"expected {'an error' if fails else 'rows'}, but both gave {_summary(got)}")
    if not got.plan:
        if not fails:
            raise AssertionError(f"the query could not be planned: {_summary(got)}")
    elif native:
        assert_native(got.plan)
    elif is_native(got.plan):
        raise AssertionError(f"the plan should have stayed with Spark:\n{got.plan}")
    return got


def _summary(result: Answer) -> str:
    if result.error:
        return f"the error {result.error}: {result.message[:1500]}"
    return f"{len(result.rows or [])} rows: {json.dumps(result.rows)[:300]}"
