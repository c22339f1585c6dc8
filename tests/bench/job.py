"""What one JVM is asked to do, and what it reports."""

import resource
import sys
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Work:
    """One row of the results. With `discard`, rows go to the noop sink and a checksum is compared."""

    name: str
    sql: str
    discard: bool = False
    # The right rows, where stock Spark cannot be relied on to give them.
    expected: list[Any] | None = None
    # For queries whose LIMIT may cut through tied rows.
    compares_count_only: bool = False


@dataclass(frozen=True)
class Job:
    """Work for one JVM of each engine. Tables map a name to a path."""

    works: list[Work]
    tables: dict[str, str]
    warm_up_tables: dict[str, str] | None
    repeats: int
    cores: int
    settings: dict[str, str] = field(default_factory=dict)
    warm_up_repeats: int = 1
    table_format: str = "parquet"


@dataclass
class Measurement:
    seconds: list[float] = field(default_factory=list)
    rows: list[Any] | None = None
    failure: str | None = None
    peak_native_bytes: int | None = None
    shuffle_bytes: int = 0


@dataclass
class Report:
    """One engine's measurements, by the work's name."""

    measurements: dict[str, Measurement] = field(default_factory=dict)
    peak_resident_bytes: int | None = None
    start_seconds: float | None = None


def peak_resident_bytes(who: int) -> int:
    return resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
