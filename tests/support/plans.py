"""Reading the text of an executed plan: which operators it has, and on which side they ran."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pyspark.sql import DataFrame, SparkSession


class Kind(NamedTuple):
    """Patterns for the name of a Firesteel node, and for those of Spark's nodes that it replaces."""

    native: str
    stock: str | None = None


KINDS = {
    "Scan": Kind("FiresteelScan", "FileScan parquet|BatchScan"),
    "TextScan": Kind("FiresteelScan (csv|json|text)", "FileScan (csv|json|text)"),
    # Delta reads its log with plain scans, but no query that a test looks at has those.
    "DeltaScan": Kind("FiresteelScan delta", "FileScan parquet"),
    "IcebergScan": Kind("FiresteelScan iceberg", "BatchScan"),
    "Filter": Kind("FiresteelFilter", "Filter"),
    "Project": Kind("FiresteelProject", "Project"),
    "Sample": Kind("FiresteelSample", "Sample"),
    "Expand": Kind("FiresteelExpand", "Expand"),
    "Generate": Kind("FiresteelGenerate", "Generate"),
    # CollectLimit is the driver's part of a LIMIT, and always stays.
    "Limit": Kind("FiresteelLimit", "LocalLimit|GlobalLimit"),
    "Union": Kind("FiresteelUnion", "Union"),
    "Coalesce": Kind("FiresteelCoalesce", "Coalesce"),
    "Sort": Kind("FiresteelSort", "Sort"),
    "TopK": Kind("FiresteelTopK", "TakeOrderedAndProject"),
    "Aggregate": Kind("FiresteelAggregate", "(Hash|ObjectHash|Sort)Aggregate"),
    "Window": Kind("FiresteelWindow", "Window"),
    "GroupLimit": Kind("FiresteelGroupLimit", "WindowGroupLimit"),
    "Join": Kind(r"Firesteel\w*Join", r"(SortMerge|(Shuffled|Broadcast)\w+)Join|CartesianProduct"),
    "Shuffle": Kind("FiresteelShuffleExchange", "Exchange"),
    "Broadcast": Kind("FiresteelBroadcastExchange", "BroadcastExchange"),
    "MapInBatch": Kind("FiresteelMapInBatch", "(Python)?MapIn(Arrow|Pandas)"),
    "EvalPython": Kind("FiresteelEvalPython", "ArrowEvalPython"),
    "MapGroups": Kind("FiresteelMapGroups", "FlatMapGroupsIn(Arrow|Pandas)"),
    "Write": Kind("FiresteelWriteFiles", "WriteFiles"),
    "Range": Kind("FiresteelRange", "Range"),
    "LocalTable": Kind("FiresteelLocalTableScan", "LocalTableScan"),
    "FromRows": Kind("FiresteelFromRows"),
    "FromColumns": Kind("FiresteelFromColumns"),
    "FromCache": Kind("FiresteelFromCache"),
    "ToArrow": Kind("FiresteelToArrow"),
    "KeyFilter": Kind("FiresteelKeyFilter"),
}

SIMPLE_PLANS = {"spark.sql.ui.explainMode": "simple"}

# A node's name starts a line, after the drawing of the tree and a code generation stage's number.
_NODE = r"(?m)^[ :+\-|]*(?:\*\(\d+\) )?!?"

# These only wrap or connect operators.
_PLUMBING = re.compile(
    r"AdaptiveSparkPlan|AQEShuffleRead|\w+QueryStage|Reused\w+|Subquery\w*|ColumnarToRow|CollectLimit|"
    r"NotAccelerated|FiresteelShuffleRead"
)


def final_lines(plan: str | DataFrame) -> Iterator[str]:
    """The lines of a plan, without the initial plans of an adaptive query and its subqueries."""
    text = plan if isinstance(plan, str) else plan._jdf.queryExecution().executedPlan().toString()
    skipped_from = None
    for line in text.splitlines():
        depth = len(line) - len(line.lstrip(" :+-|"))
        if skipped_from is None or depth < skipped_from:
            skipped_from = depth if "== Initial Plan ==" in line else None
        if skipped_from is None:
            yield line


def executed_plan(plan: str | DataFrame) -> str:
    return "\n".join(final_lines(plan))


def last_plan(spark: SparkSession) -> str:
    """The plan of the last action, such as a write, as Spark's UI has it. Run that with `SIMPLE_PLANS`."""
    session: Any = spark._jsparkSession
    session.sparkContext().listenerBus().waitUntilEmpty(60_000)
    text = session.sharedState().statusStore().executionsList().last().physicalPlanDescription()
    return executed_plan(text.removeprefix("== Physical Plan ==\n"))


def operators(plan: str | DataFrame) -> list[str]:
    """The name of each operator, from the top down."""
    names = re.findall(_NODE + r"([A-Z]\w+)", executed_plan(plan))
    return [name for name in names if not _PLUMBING.fullmatch(name)]


def left_to_spark(plan: str | DataFrame) -> list[str]:
    return [name for name in operators(plan) if not name.startswith("Firesteel")]


def count_native(plan: str, kind: str) -> int:
    return _count(plan, KINDS[kind].native)


def count_stock(plan: str, kind: str) -> int:
    pattern = KINDS[kind].stock
    return _count(plan, pattern) if pattern else 0


def is_native(plan: str | DataFrame) -> bool:
    """Whether the plan has a Firesteel node. A path or a fallback reason with that word is not one."""
    return _count(executed_plan(plan), r"Firesteel\w+") > 0


def _count(plan: str, names: str) -> int:
    return len(re.findall(rf"{_NODE}(?:{names})\b", plan))
