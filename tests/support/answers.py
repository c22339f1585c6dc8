"""What a query gave, in a form that can be compared exactly."""

import decimal
import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any
from unittest import mock

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession, types

from support.plans import executed_plan

Query = str | Callable[[], DataFrame]


@dataclass(frozen=True)
class Answer:
    """Either `rows` (see `plain`) or an `error` class. `plan` is empty if planning failed."""

    rows: list[Any] | None = None
    error: str | None = None
    message: str = ""
    plan: str = ""
    schema: str = ""


def answer(spark: SparkSession, query: Query) -> Answer:
    """Runs SQL text, or the DataFrame that a function makes, under the current settings."""
    plan = ""
    try:
        frame = spark.sql(query) if isinstance(query, str) else query()
        plan = executed_plan(frame)
        with _raw_times():
            rows = plain(frame.collect())
    except (PySparkException, Py4JJavaError) as error:
        if "AdaptiveSparkPlan" in plan:
            plan = executed_plan(frame)
        return failure(spark, error, plan)
    if "AdaptiveSparkPlan" in plan:
        plan = executed_plan(frame)
    return Answer(rows=rows, plan=plan, schema=frame.schema.simpleString())


def failure(spark: SparkSession, error: Exception, plan: str) -> Answer:
    """The answer for an error from the JVM. Any other is raised again."""
    cause = getattr(error, "java_exception", None) or getattr(error, "_origin", None)
    if cause is None:
        raise error
    return Answer(error=error_class(spark, error), message=_messages(cause), plan=plan)


def plain(value: Any) -> Any:
    """A JSON form in which NaN equals itself, and -0.0, decimal scales and bytes stay distinct."""
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return sorted(([plain(key), plain(item)] for key, item in value.items()), key=json.dumps)
    if isinstance(value, float):
        return repr(value)
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    if isinstance(value, bytes | bytearray):
        return "0x" + value.hex()
    if value is None or isinstance(value, int | str):
        return value
    return repr(value)


def error_class(spark: SparkSession, error: BaseException) -> str:
    """The outermost Spark error class, or else the name of the root cause's type."""
    jvm: Any = spark._jvm
    spark_throwable = jvm.java.lang.Class.forName("org.apache.spark.SparkThrowable")
    cause = getattr(error, "java_exception", None) or getattr(error, "_origin", None)
    name = type(error).__name__
    while cause is not None:
        if spark_throwable.isInstance(cause) and cause.getErrorClass():
            return str(cause.getErrorClass())
        name, cause = cause.getClass().getSimpleName(), cause.getCause()
    return name


def _messages(cause: Any) -> str:
    """The text of a Java exception and of each of its causes."""
    texts = []
    while cause is not None:
        texts.append(cause.toString()[:4000])
        cause = cause.getCause()
    return "\ncaused by ".join(texts)


@contextmanager
def _raw_times() -> Iterator[None]:
    """Leaves dates as days and timestamps as microseconds: Python's calendar is narrower than Spark's."""
    with ExitStack() as patches:
        intervals = (types.DayTimeIntervalType, types.YearMonthIntervalType)
        for kind in (types.DateType, types.TimestampType, types.TimestampNTZType, *intervals):
            patches.enter_context(mock.patch.object(kind, "fromInternal", lambda _, raw: raw))
        yield
