"""Which operators of an executed plan ran natively."""

import re

from support import assert_parity

# These only wrap or connect operators. CollectLimit is the driver's part of a LIMIT.
PLUMBING = re.compile(
    r"AdaptiveSparkPlan|AQEShuffleRead|\w+QueryStage|Reused\w+|Subquery\w*|ColumnarToRow|CollectLimit|"
    r"NotAccelerated|FiresteelShuffleRead"
)


def final_lines(frame_or_text):
    """The lines of a plan, without the initial plans of an adaptive query and its subqueries."""
    text = frame_or_text
    if not isinstance(text, str):
        text = text._jdf.queryExecution().executedPlan().toString()
    skipped_from = None
    for line in text.splitlines():
        depth = len(line) - len(line.lstrip(" :+-|"))
        if skipped_from is None or depth < skipped_from:
            skipped_from = depth if "== Initial Plan ==" in line else None
        if skipped_from is None:
            yield line


def operators(plan):
    """The name of each operator, from the top down."""
    names = (re.match(r"[ :+\-|]*(?:\*\(\d+\) )?!?([A-Z]\w+)", line) for line in final_lines(plan))
    return [name[1] for name in names if name and not PLUMBING.fullmatch(name[1])]


def left_to_spark(plan):
    return [name for name in operators(plan) if not name.startswith("Firesteel")]


def run(spark, query, *, stays=(), **options):
    """Asserts parity, and that exactly the operators in `stays` ran on Spark. Returns the plan."""
    frames = []

    def make():
        frames.append(spark.sql(query) if isinstance(query, str) else query())
        return frames[-1]

    assert_parity(spark, make, **{"fails": False, **options})
    plan = "\n".join(final_lines(frames[0]))
    assert sorted(left_to_spark(plan)) == sorted(stays), plan
    return plan
