"""Every TPC-DS query at scale factor 1 returns stock Spark's rows, and needs none of Spark's operators."""

import hashlib
import json
import math
import re
import time
from collections import Counter
from dataclasses import dataclass, field

import pytest

from bench import datasets
from support import STOCK, answer, assert_native, cache_folder, conf
from support.plans import left_to_spark

pytestmark = pytest.mark.full

QUERIES = [f"q{n}{part}" for n in range(1, 100) for part in ("ab" if n in (14, 23, 24, 39) else [""])]

# In ANSI mode these divide in a join condition, which Spark may skip for some rows.
KEEP_SPARKS_ERRORS = ("q4", "q31")

# Nodes that only wrap or connect operators.
PLUMBING = re.compile(
    r"AdaptiveSparkPlan|AQEShuffleRead|\w*QueryStage|Reused\w+|\w*Subquery\w*|NotAccelerated"
)

# More than a query's LIMIT and the rows that tie with its last row.
BEYOND_TIES = 5000


@dataclass
class Report:
    operators: Counter = field(default_factory=Counter)
    reasons: Counter = field(default_factory=Counter)
    seconds: dict = field(default_factory=dict)

    def add(self, name, plan, stock_seconds, seconds):
        nodes = re.findall(r"(?m)^[ :+\-|]*(?:\*\(\d+\) )?!?([A-Z]\w+)", plan)
        self.operators.update(node for node in nodes if not PLUMBING.fullmatch(node))
        self.reasons.update(re.findall(r"(?m)\[firesteel: (.*)\]$", plan))
        self.seconds[name] = (stock_seconds, seconds)

    def lines(self):
        yield "\nSeconds on stock Spark (when its answer was cached) and on Firesteel:"
        totals = {"total": [sum(side) for side in zip(*self.seconds.values(), strict=True)]}
        for name, (stock, ours) in (self.seconds | totals).items():
            yield f"  {name:6}{stock:8.1f}{ours:8.1f}"
        left = Counter({node: n for node, n in self.operators.items() if not node.startswith("Firesteel")})
        share = 1 - left.total() / self.operators.total()
        yield f"Native: {share:.1%} of {self.operators.total()} operators. Left to Spark:"
        yield from (f"  {count:5} {node}" for node, count in left.most_common())
        yield "Commonest reasons:"
        yield from (f"  {count:5} {reason}" for reason, count in self.reasons.most_common(10))


@pytest.fixture(scope="module")
def report(pytestconfig):
    report = Report()
    yield report
    if report.seconds:
        with pytestconfig.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
            print("\n".join(report.lines()))


@pytest.fixture(scope="module")
def queries(spark):
    tables = create_views(spark)
    texts = datasets.tpcds_queries()
    assert sorted(texts) == sorted(QUERIES)
    yield texts
    for table in tables:
        spark.catalog.dropTempView(table)


def create_views(spark):
    tables = datasets.tpcds(1)
    for table, path in tables.items():
        spark.read.parquet(path).createOrReplaceTempView(table)
    return tables


def timed_answer(spark, text):
    start = time.monotonic()
    result = answer(spark, text)
    assert result.error is None, result.message
    return result, time.monotonic() - start


def stock_answer(spark, text):
    """Cached beside the data, so that new data gets new answers."""
    name = hashlib.sha256(text.encode()).hexdigest()[:16]
    path = cache_folder() / f"data/tpcds-1/answers-{spark.version}/{name}.json"
    if not path.exists():
        with conf(spark, STOCK):
            result, seconds = timed_answer(spark, text)
        floats = [column.dataType.typeName() in ("float", "double") for column in spark.sql(text).schema]
        path.parent.mkdir(exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps({"rows": result.rows, "floats": floats, "seconds": seconds}))
        partial.replace(path)
    return json.loads(path.read_text())


def same_row(got, want, floats):
    return all(
        a == b or (is_float and None not in (a, b) and math.isclose(float(a), float(b), rel_tol=1e-12))
        for a, b, is_float in zip(got, want, floats, strict=True)
    )


def ends_with_order_by(text):
    _, *clauses = re.split(r"(?i)\border\s+by\b", text)
    return bool(clauses) and clauses[-1].count("(") == clauses[-1].count(")")


def tied_groups(spark, text, columns):
    """Stock's rows, in groups that the query's ORDER BY leaves in no order.

    With ties broken one way and then the other, the two answers hold the same rows up to each group's end.
    """
    unlimited = re.sub(r"(?i)\blimit\s+\d+\s*$", "", text)
    limit = "" if unlimited == text else f"LIMIT {BEYOND_TIES}"

    def rows(direction):
        tie_breakers = "".join(f", {column + 1} {direction}" for column in range(columns))
        return stock_answer(spark, f"{unlimited}{tie_breakers} {limit}")["rows"]

    group, balance = [], Counter()
    for one, other in zip(rows("ASC"), rows("DESC"), strict=True):
        group.append(one)
        balance[tuple(one)] += 1
        balance[tuple(other)] -= 1
        if not any(balance.values()):
            yield group
            group, balance = [], Counter()


@pytest.mark.parametrize("name", QUERIES)
def test_query_returns_stock_rows(spark, queries, report, name):
    text = queries[name]
    stock = stock_answer(spark, text)
    want, floats = stock["rows"], stock["floats"]
    got, seconds = timed_answer(spark, text)
    assert_native(got.plan)
    report.add(name, got.plan, stock["seconds"], seconds)
    with conf(spark, {"spark.sql.ansi.enabled": False}):
        plan = answer(spark, text).plan if name in KEEP_SPARKS_ERRORS else got.plan
    assert left_to_spark(plan) == [], plan

    assert len(got.rows) == len(want)
    if all(same_row(*pair, floats) for pair in zip(got.rows, want, strict=True)):
        return
    groups = tied_groups(spark, text, len(floats)) if ends_with_order_by(text) else iter([want])
    allowed = []
    for position, row in enumerate(got.rows):
        allowed = allowed or next(groups)
        match = next((other for other in allowed if same_row(row, other, floats)), None)
        assert match is not None, f"row {position} is {row}, and stock Spark has {allowed[:3]}"
        allowed.remove(match)
