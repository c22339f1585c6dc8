"""Queries at about ten times the size that users bring, on which cost could grow faster than Spark's."""

from collections.abc import Callable, Iterable
from functools import reduce
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession

ROWS = 1_000_000
WIDE_COLUMNS = 5000

Work = Callable[[SparkSession], DataFrame]
WORK: dict[str, Work] = {}


def write_tables(folder: Path) -> None:
    """Each table is a folder of that name."""
    ids, rng = np.arange(ROWS), np.random.default_rng(0)
    tall = pa.table(
        {
            "id": ids,
            "k": rng.integers(0, 20, ROWS),
            "code": rng.integers(0, 4000, ROWS),
            "word": [f"wörd {number}" for number in rng.integers(0, 500_000, ROWS)],
        }
    )
    tables = {
        "tall": (tall, 8),
        "short": (tall.slice(0, ROWS // 10), 8),
        "dim": (pa.table({"code": ids[:4000], "v": ids[:4000] % 7}), 1),
        "large_dim": (pa.table({"id": np.arange(3 * ROWS), "v": np.arange(3 * ROWS) % 100}), 1),
        "model": (
            pa.table({"k": ids[:20], "weights": [ids[:50_000]] * 20, "notes": ["n" * 200_000] * 20}),
            1,
        ),
        "wide": (pa.table({f"c{n}": rng.integers(0, 1000, 8000) for n in range(WIDE_COLUMNS)}), 4),
    }
    for name, (table, files) in tables.items():
        (folder / name).mkdir(parents=True)
        rows = table.num_rows // files
        for file in range(files):
            pq.write_table(table.slice(file * rows, rows), folder / name / f"{file}.parquet")


def each(template: str, numbers: int | Iterable[int], separator: str = ", ") -> str:
    """`template` with each of the numbers as `n`."""
    return separator.join(
        template.format(n=n) for n in (range(numbers) if isinstance(numbers, int) else numbers)
    )


def as_work(text: str) -> Work:
    return lambda spark: spark.sql(text)


def work(function: Work) -> Work:
    WORK[function.__name__.replace("_", "-")] = function
    return function


_EXISTS = "EXISTS (SELECT {hint} 1 FROM tall b WHERE b.k = a.k AND b.id <> a.id)"
_CONSTANT = "(SELECT collect_list(id) FROM range(0, 25000, 1, 1))"
_WITH_MODEL = "FROM tall JOIN (SELECT /*+ BROADCAST(model) */ * FROM model) USING (k)"
_QUERIES = {
    "in-numbers": f"SELECT count(*) FROM tall WHERE id IN ({each('{n}7', 20_000)})",
    "in-words": "SELECT count(*) FROM tall WHERE word IN ({})".format(each("'wörd {n}7'", 20_000)),
    "in-pairs": f"SELECT count(*) FROM tall WHERE (code, k) IN ({each('({n}L, 3L)', 5000)})",
    "or-chain": f"SELECT count(*) FROM tall WHERE {each('(code = {n} AND k < 9)', 300, ' OR ')}",
    "like-any": "SELECT count(*) FROM short WHERE word LIKE ANY ({})".format(each("'%d {n}_7%'", 300)),
    "case-lookup": f"SELECT sum(CASE {each('WHEN code = {n} THEN {n} * k', 1000, ' ')} END) FROM short",
    "case-first": f"SELECT sum(CASE {each('WHEN k <= {n} THEN id + {n}', 1000, ' ')} END) FROM tall",
    "case-skewed": "SELECT sum(CASE WHEN id % 1000 > 0 THEN 1 "
    f"{each('WHEN code = {n} THEN k', 1000, ' ')} END) FROM tall",
    "coalesce": f"SELECT sum(coalesce({each('nullif(code + {n}, 7)', 100)})) FROM tall",
    "map-lookup": "SELECT count(map({})[word]) FROM short".format(each("'wörd {n}', {n}", 4000)),
    "map-of-columns": f"SELECT sum(map({each('{n}L, id + {n}', 400)})[code]) FROM short",
    "count-distinct": f"SELECT {each('count(DISTINCT c{n})', 120)} FROM wide",
    "many-aggregates": f"SELECT code, {each('sum(id + {n})', 300)} FROM short GROUP BY code",
    "wide-scan": "SELECT * FROM wide WHERE c0 <> c1",
    "wide-sort": "SELECT * FROM wide ORDER BY c0",
    "union": f"SELECT sum(v) FROM ({each('SELECT v + {n} v FROM dim WHERE code > {n}', 250, ' UNION ALL ')})",
    "exists": f"SELECT count(*) FROM tall a WHERE {_EXISTS.format(hint='/*+ BROADCAST(b) */')}",
    "exists-shuffled": f"SELECT count(*) FROM short a WHERE {_EXISTS.format(hint='/*+ MERGE(b) */')}",
    "exists-no-key": "SELECT count(*) FROM tall a WHERE EXISTS (SELECT 1 FROM dim b WHERE b.code < a.id)",
    "constant-column": f"SELECT id, {_CONSTANT} v FROM short WHERE id % 5 = 0",
    "constant-element": f"SELECT sum({_CONSTANT}[int(code)]) FROM tall",
    "joined-element": f"SELECT sum(weights[int(code)]) {_WITH_MODEL}",
    "joined-text": f"SELECT count_if(startswith(notes, word)), sum(size(weights)) {_WITH_MODEL}",
    "large-broadcast": "SELECT /*+ BROADCAST(d) */ sum(v) "
    "FROM range(0, 6000000, 1, 200) JOIN large_dim d USING (id)",
    "many-partitions": "SELECT sum(id) FROM (SELECT /*+ REPARTITION(2000, word) */ * FROM tall)",
    "bad-casts": "SELECT count(try_cast(word AS INT)), count(try_cast(word AS DATE)) FROM short",
    "odd-casts": "SELECT sum(double(concat(' ', id, 'd'))), "
    "max(date(concat('2020-1-', k + 1, ' x'))) FROM tall",
    "non-ascii-case": "SELECT max(upper(word)), max(lower(concat('İ', word))) FROM tall",
    "overflows": "SELECT count(try_multiply(id, 9223372036854775807)), "
    "count(try_divide(id, k * 0)) FROM short",
}
WORK |= {name: as_work(text) for name, text in _QUERIES.items()}


def _joined(spark: SparkSession, count: int, hint: str) -> DataFrame:
    def join(rows: DataFrame, n: int) -> DataFrame:
        other = spark.table("dim").selectExpr(f"code AS code{n}", f"v + {n} AS v{n}").hint(hint)
        return rows.join(other, (rows["code"] + n) % 4000 == other[f"code{n}"], "left").drop(f"code{n}")

    return reduce(join, range(count), spark.table("short")).selectExpr(each("sum(v{n})", count, " + "))


@work
def broadcast_chain(spark: SparkSession) -> DataFrame:
    return _joined(spark, 60, "broadcast")


@work
def shuffle_chain(spark: SparkSession) -> DataFrame:
    return _joined(spark, 30, "merge")
