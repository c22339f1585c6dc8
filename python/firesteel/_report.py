"""What ran natively in a query or an application, and why the rest did not."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from firesteel._table_functions import call, call_on, is_a

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_PRINTED_OBSTACLES = 20


@dataclass(frozen=True)
class Operator:
    """One operator of the plan that ran. `reason` says why it was not native."""

    depth: int
    name: str
    native: bool
    rows: int | None
    reason: str | None


@dataclass(frozen=True)
class Cost:
    """Some of the tasks' time. Its `kind` is native, operator, expression or other."""

    kind: str
    name: str
    seconds: float
    share: float
    reason: str | None
    advice: str | None


@dataclass(frozen=True, repr=False)
class Report:
    """Print it to see it all. That of an application has no `operators`."""

    operators: tuple[Operator, ...]
    costs: tuple[Cost, ...] = ()

    @property
    def native_share(self) -> float:
        """From 0 to 1, of the time in tasks."""
        return sum(cost.share for cost in self.costs if cost.kind == "native")

    @property
    def obstacles(self) -> tuple[Cost, ...]:
        """The costliest first."""
        return tuple(cost for cost in self.costs if cost.kind in ("operator", "expression"))

    def __repr__(self) -> str:
        seconds = sum(cost.seconds for cost in self.costs)
        lines = [f"{self.native_share:.0%} of {seconds:.1f} s in tasks was native"]
        rest = [cost for cost in self.costs if cost.kind == "other"]
        for cost in [*self.obstacles[:_PRINTED_OBSTACLES], *rest]:
            where = " (Spark's expression, in a native operator)" if cost.kind == "expression" else ""
            lines.append(f"{cost.share:5.0%} {cost.name}{where}: {cost.reason}")
            if cost.advice:
                lines.append(f"      {cost.advice}")
        if len(self.obstacles) > _PRINTED_OBSTACLES:
            lines.append(f"`obstacles` has {len(self.obstacles) - _PRINTED_OBSTACLES} more.")
        if self.operators:
            lines.append("")
        for operator in self.operators:
            rows = "" if operator.rows is None else f" ({operator.rows:,} rows)"
            reason = "" if operator.native else f": {operator.reason}"
            lines.append(f"{'  ' * operator.depth}{operator.name}{rows}{reason}")
        return "\n".join(lines)


def report(df: DataFrame | SparkSession) -> Report:
    """Tells how much of the time was native, what stood in the way, and what to do about it.

    A DataFrame is run, and its rows are discarded. A session gives its application so far, and runs nothing.
    """
    if is_a(df, "SparkSession"):
        return Report((), tuple(Cost(*row) for row in call(cast("SparkSession", df), "firesteel_report")))
    if not is_a(df, "DataFrame"):
        raise TypeError(f"report takes a Spark DataFrame or a SparkSession, not a {type(df).__qualname__}.")
    operators, costs = call_on(cast("DataFrame", df), "firesteel_report", "'all'")
    return Report(tuple(Operator(*row[1:]) for row in operators), tuple(Cost(*row) for row in costs))
