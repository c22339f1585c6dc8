"""What one JVM is asked to do, and what it reports."""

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


@dataclass(frozen=True)
class Job:
    """Work for one JVM of each engine. Tables map a name to a path."""

    works: list[Work]
    tables: dict[str, str]
    warm_up_tables: dict[str, str] | None
    repeats: int
    heap_mb: dict[str, int]
    settings: dict[str, str] = field(default_factory=dict)


@dataclass
class Measurement:
    seconds: list[float] = field(default_factory=list)
    rows: list[Any] | None = None
    failure: str | None = None
    peak_native_bytes: int | None = None


@dataclass
class Report:
    """One engine's measurements, by the work's name."""

    measurements: dict[str, Measurement] = field(default_factory=dict)
    peak_resident_bytes: int | None = None
