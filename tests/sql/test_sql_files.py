"""Runs the queries of each .sql file here with and without Firesteel, with ANSI mode on and off.

A statement ends with a semicolon at the end of a line. `CREATE TABLE name AS query` makes a Parquet
table for the rest of the file. Any other statement is a query: it must give Spark's rows, raise no
error, leave no Project, Filter or aggregate to Spark, and defer no row. Comment lines above a query
change that:

    -- ansi: on                 run in this mode only (on or off)
    -- spark: 3.5 4.0           run only on these lines, or with 4 on all of that version; also for tables
    -- set: key=value           a session setting; may be repeated
    -- fails: ansi              must raise Spark's error class: under ANSI, or "always"
    -- defers                   must defer some rows, or a whole expression, in a mode without an error
    -- stays                    must leave an operator to Spark
    -- each: a + b ; a - b      run once for each text, which replaces $each

A query costs far more than an expression does, so put many expressions in one.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

import support
from support.expressions import compare, create_table

DIRECTIVE = re.compile(r"(?m)^-- (ansi|spark|set|fails|each): (.*)$|^-- (defers|stays)$")
TABLE = re.compile(r"(?s)CREATE TABLE (\w+) AS\s(.*)")


@dataclass(frozen=True)
class Statement:
    file: Path
    line: int
    sql: str
    directives: dict
    settings: dict


def statements(file):
    text = file.read_text(encoding="utf-8")
    blocks = list(re.finditer(r"(?ms)\s*(.*?^(?!--)[^\n]*);$", text))
    if text[blocks[-1].end() :].strip():
        raise ValueError(f"{file.name} does not end with a semicolon")
    for block in blocks:
        found = [(key or flag, value) for key, value, flag in DIRECTIVE.findall(block[1])]
        directives = dict(found)
        if not support.spark_line().startswith(tuple(directives.get("spark", "").split(" "))):
            continue
        sql = re.sub(r"(?m)^--.*\n", "", block[1]).strip()
        line = text.count("\n", 0, block.start(1)) + 1
        for each in directives.get("each", "").split(" ; "):
            settings = dict(
                value.replace("$each", each).split("=", 1) for key, value in found if key == "set"
            )
            yield Statement(file, line, sql.replace("$each", each), directives, settings)


STATEMENTS = [found for file in sorted(Path(__file__).parent.glob("*.sql")) for found in statements(file)]
QUERIES = [statement for statement in STATEMENTS if not TABLE.match(statement.sql)]


@pytest.fixture(scope="module")
def use_tables(spark, tmp_path_factory):
    """Makes the tables that a query names, unless its file has made them already."""
    made = {}

    def use(query):
        for statement in STATEMENTS:
            table = (
                statement.file == query.file and statement.line < query.line and TABLE.match(statement.sql)
            )
            if table and made.get(table[1]) is not statement and re.search(rf"\b{table[1]}\b", query.sql):
                use(statement)
                with support.conf(spark, statement.settings):
                    create_table(spark, table[1], table[2], tmp_path_factory.mktemp("sql"))
                made[table[1]] = statement

    yield use
    for name in made:
        spark.catalog.dropTempView(name)


def as_parameter(query):
    differs_by_line = "spark" in query.directives
    marks = [pytest.mark.every_line] if differs_by_line else []
    return pytest.param(query, id=f"{query.file.stem}:{query.line}", marks=marks)


@pytest.mark.parametrize("query", [as_parameter(query) for query in QUERIES])
def test_query(spark, use_tables, query):
    use_tables(query)
    deferred_rows = 0
    for mode in [query.directives["ansi"]] if "ansi" in query.directives else ["off", "on"]:
        with support.conf(spark, {"spark.sql.ansi.enabled": mode == "on"} | query.settings):
            outcome = compare(spark, query.sql)
        must_fail = {None: False, "ansi": mode == "on", "always": True}[query.directives.get("fails")]
        assert (outcome.answer.error is not None) == must_fail, (
            f"ANSI {mode}: {outcome.answer.message[:1000]}"
        )
        assert outcome.is_all_native != ("stays" in query.directives), outcome.answer.plan
        if not must_fail:
            assert outcome.answer.rows, "the query has no rows to compare"
            deferred_rows += outcome.deferred_rows
    assert (deferred_rows > 0) == ("defers" in query.directives), f"{deferred_rows} rows were deferred"
