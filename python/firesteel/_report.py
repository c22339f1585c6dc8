"""What ran natively in a query, and why the rest did not."""

from __future__ import annotations

import uuid
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


@dataclass(frozen=True)
class Operator:
    """One operator of the plan that ran. `reason` says why it was not native."""

    depth: int
    name: str
    native: bool
    rows: int | None
    reason: str | None


@dataclass(frozen=True, repr=False)
class Report:
    """The operators from the top of the plan down. Print it to see them as a tree."""

    operators: tuple[Operator, ...]

    def __repr__(self) -> str:
        native = sum(operator.native for operator in self.operators)
        lines = [f"{native} of {len(self.operators)} operators ran natively"]
        for operator in self.operators:
            rows = "" if operator.rows is None else f" ({operator.rows:,} rows)"
            reason = "" if operator.native else f": {operator.reason}"
            lines.append(f"{'  ' * operator.depth}{operator.name}{rows}{reason}")
        return "\n".join(lines)


def report(df: DataFrame) -> Report:
    """Runs `df`, discards its rows, and tells which operators were native. It works on Spark Connect too."""
    from pyspark.errors import AnalysisException

    spark = df.sparkSession
    view = f"reported_{uuid.uuid4().hex}"
    # Dropping a view takes an equal plan out of Spark's cache, so this one differs until it is optimized.
    df.where("true").createTempView(view)
    try:
        rows = spark.sql(f"SELECT * FROM firesteel_report('TABLE {view}')").collect()
    except AnalysisException as error:
        if "UNRESOLVABLE_TABLE_VALUED_FUNCTION" not in str(error):
            raise
        raise RuntimeError(
            "This session lacks Firesteel. See firesteel.enable, and the driver's log."
        ) from None
    finally:
        spark.catalog.dropTempView(view)
    return Report(tuple(Operator(*row[1:]) for row in rows))
