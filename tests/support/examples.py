"""The examples in Spark's own description of its functions, rewritten to read their values from Parquet."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import expr
from pyspark.sql.types import StructField, StructType

_TOKEN = re.compile(
    r"""<=>|[<>!=]=|<>|>>>?|<<|\|\||r'[^']*'|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|->|\w+|\S""", re.DOTALL
)
_VALUES = re.compile(r"(?is)\bFROM\s+(VALUES\b.*\)\s+(?:AS\s+)?(\w+)\s*\([\w, ]+\))")
# Parquet has no such types, or does not give them back as they were.
_NOT_STORED = re.compile(r"void|\binterval\b(?! )|struct<>|geo(metry|graphy)|char\(|collate")
_NUMBER = re.compile(r"\b(\w*int|float|double)\b|decimal\(.*?\)")
VIEW = "example_values"


@dataclass
class Example:
    """`sql` reads `VIEW`, which holds `columns` of the file at `path`. Without a path it reads nothing."""

    function: str
    sql: str
    settings: dict[str, str]
    columns: list[StructField] = field(default_factory=list)
    path: Path | None = None
    numbers_as: str | None = None

    def frame(self, spark: SparkSession) -> DataFrame:
        if self.path:
            rows = spark.read.schema(StructType(self.columns)).parquet(str(self.path))
            casts = {name: expr(f"try_cast(`{name}` AS {kind})") for name, kind in self.new_types().items()}
            (rows.withColumns(casts) if casts else rows).createOrReplaceTempView(VIEW)
        return spark.sql(self.sql)

    def new_types(self) -> dict[str, str]:
        """The columns that `numbers_as` changes, at any depth."""
        if not self.numbers_as:
            return {}
        stored = {it.name: it.dataType.simpleString() for it in self.columns if it.name != "unused"}
        wanted = {name: _NUMBER.sub(self.numbers_as, kind) for name, kind in stored.items()}
        return {name: kind for name, kind in wanted.items() if kind != stored[name]}


def function_names(spark: SparkSession) -> list[str]:
    return [row[0] for row in spark.sql("SHOW SYSTEM FUNCTIONS").collect()]


def documented(spark: SparkSession, function: str) -> Iterator[Example]:
    quoted = function.replace("'", "''")
    lines = spark.sql(f"DESCRIBE FUNCTION EXTENDED '{quoted}'").collect()
    settings: dict[str, str] = {}
    for statement in re.findall(r"(?ms)^\s+> (.*?);\s*$", "\n".join(row[0] for row in lines)):
        if setting := re.fullmatch(r"SET ([\w.]+)\s*=\s*(.*)", statement):
            settings[setting[1]] = setting[2]
        elif re.match(r"(?i)SELECT\b", statement):
            yield Example(function, statement, dict(settings))


def read_from_parquet(spark: SparkSession, example: Example, path: Path) -> None:
    """Moves the example's table, or else each argument that need not be a constant, into a file."""
    if values := _VALUES.search(example.sql):
        table = f"SELECT * FROM {values[1]}"
        sql = example.sql.replace(values[1], f"{VIEW} AS {values[2]}")
    elif "FROM" in (token.upper() for token, _, _ in _outermost(example.sql)):
        return
    else:
        table, sql = _with_columns(spark, example)
    if (rows := _analyzed(spark, table)) and not _NOT_STORED.search(rows.schema.simpleString()):
        try:
            rows.coalesce(1).write.parquet(str(path))
        except (PySparkException, Py4JJavaError):
            return
        example.sql, example.columns, example.path = sql, rows.schema.fields, path


def _with_columns(spark: SparkSession, example: Example) -> tuple[str, str]:
    """The query of a table of one row, and the example over it."""
    spans: list[tuple[int, int]] = []

    def queries(chosen: list[tuple[int, int]]) -> tuple[str, str]:
        sql, columns = example.sql, ["0 AS unused"]
        for start, end in reversed(chosen):
            columns.append(f"{sql[start:end]} AS c{start}")
            sql = f"{sql[:start]} c{start} {sql[end:]}"
        return f"SELECT {', '.join(columns)}", f"{sql} FROM {VIEW}"

    for span in _arguments(example):
        table, sql = queries([*spans, span])
        rows = _analyzed(spark, table)
        can_be_stored = rows and not _NOT_STORED.search(rows.schema.simpleString())
        if can_be_stored and _analyzed(spark, sql.replace(VIEW, f"({table})")):
            spans.append(span)
    return queries(spans)


def _arguments(example: Example) -> list[tuple[int, int]]:
    """Where the arguments of the function's first call are, or the operands of an operator."""
    sql, name = example.sql, example.function
    if call := re.search(rf"(?i)(?<![\w']){re.escape(name)}\s*\(", sql):
        start, cuts = call.end(), {",", ")"}
    else:
        start, cuts = len("SELECT"), {name, "and"} if name == "between" else {name}
    spans = []
    for token, begin, end in [*_outermost(sql, start), ("", len(sql), len(sql))]:
        if token.lower() in cuts or not token:
            spans += [(start, begin)] if sql[start:begin].strip() else []
            start = end
        if token == ")" and call and begin < start:
            break
    return spans


def _outermost(sql: str, start: int = 0) -> Iterator[tuple[str, int, int]]:
    """The tokens outside parentheses, up to one that closes an earlier parenthesis."""
    depth = 0
    for token in _TOKEN.finditer(sql, start):
        if depth == 0:
            yield token[0], token.start(), token.end()
        depth += (token[0] == "(") - (token[0] == ")")
        if depth < 0:
            return


def _analyzed(spark: SparkSession, sql: str) -> Any:
    """The query's frame, unless Spark refuses it."""
    try:
        return spark.sql(sql)
    except (PySparkException, Py4JJavaError):
        return None
