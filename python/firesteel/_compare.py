"""Runs a DataFrame with and without Firesteel."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from firesteel._table_functions import call_on, is_a

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


@dataclass(frozen=True)
class Difference:
    """A row that one side, "spark" or "firesteel", gave `count` times more often. Its values are text."""

    only_in: str
    count: int
    values: tuple[str | None, ...]


@dataclass(frozen=True, repr=False)
class Comparison:
    """Print it to see it all. `examples` has the first 20 of the rows that differ."""

    same: bool
    spark_seconds: float
    firesteel_seconds: float
    native_share: float
    spark_rows: int
    firesteel_rows: int
    only_in_spark: int
    only_in_firesteel: int
    within_tolerance: int
    examples: tuple[Difference, ...]

    def __repr__(self) -> str:
        if self.same:
            verdict = f"The same {self.spark_rows:,} rows"
        else:
            verdict = (
                f"The rows DIFFER: {self.only_in_spark:,} are only Spark's, "
                f"and {self.only_in_firesteel:,} only Firesteel's"
            )
        if self.within_tolerance:
            verdict += f" ({self.within_tolerance:,} are equal but for rounding)"
        lines = [
            verdict,
            f"  without Firesteel {self.spark_seconds:8.2f} s",
            f"  with Firesteel    {self.firesteel_seconds:8.2f} s   "
            f"{self.spark_seconds / self.firesteel_seconds:.1f}x, {self.native_share:.0%} native",
        ]
        if self.spark_rows != self.firesteel_rows:
            lines.append(
                f"timed runs: {self.spark_rows:,} rows without Firesteel, {self.firesteel_rows:,} with"
            )
        lines += [f"only in {it.only_in}, {it.count}x: {it.values}" for it in self.examples]
        return "\n".join(lines)


def compare(df: DataFrame, tolerance: float = 1e-9) -> Comparison:
    """Gives both times, and the rows that differ. The rows are compared on the executors, in any order.

    It runs `df` twice each way: once for the rows, and once for the time. Floating-point values may differ
    by the relative `tolerance`, since sums round by their order.
    """
    if not is_a(df, "DataFrame"):
        raise TypeError(f"compare takes a Spark DataFrame, not a {type(df).__qualname__}.")
    if not 0 <= tolerance < 1:
        raise ValueError(f"The tolerance must be from 0 to below 1, not {tolerance}.")
    found = call_on(df, "firesteel_compare", f"{float(tolerance)!r}D").asDict()
    examples = tuple(Difference(side, count, tuple(values)) for side, count, values in found.pop("examples"))
    return Comparison(**found, examples=examples)
