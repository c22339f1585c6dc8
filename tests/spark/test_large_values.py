"""Large values that many rows share give Spark's rows through every operator, and are not copied."""

import pyarrow as pa
import pytest

import support
from spark.helpers import write
from support import assert_parity, conf
from support.session import native_library

MIB = 1 << 20
ITEMS = 300

# Each with its type's ways to read it. `{}` is the value, and `i` a number below ITEMS.
VALUES = {
    "text": [
        "length({})",
        "substr({}, i, 3)",
        "startswith({}, string(i))",
        "{} > string(i)",
        "instr({}, string(i))",
        "trim(string(i), {})",
        "upper(if(i < 99, {}, 'é'))",
        "hash({})",
    ],
    "numbers": [
        "{}[i]",
        "array_contains({}, bigint(i))",
        "try_element_at({}, -i - 1)",
        "size({})",
        "xxhash64({})",
        "filter({}, x -> x > i)",
        "exists({}, x -> x = i)",
        "aggregate({}, 0L, (total, x) -> total + coalesce(x, i))",
        "transform(array(i, 1), x -> {}[x])",
    ],
    "lookup": ["{}[string(i)]", "{}[string(i * 9)]", "size({})", "transform_values({}, (k, v) -> v + i)"],
    "record": ["{}.n", "{}.items[i]", "size({}.items)", "hash({})"],
    "records": ["{}[i].n", "{}.n[i]"],
}
ALL = ", ".join(VALUES)
JOINED = "(SELECT /*+ {}(model) */ * FROM items LEFT JOIN model USING (k))"
CONSTANTS = "(SELECT *, {} FROM items)".format(
    ", ".join(f"(SELECT {name} FROM model WHERE k = 0) {name}" for name in VALUES)
)
SOURCES = {"broadcast": JOINED.format("BROADCAST"), "shuffled": JOINED.format("MERGE"), "constant": CONSTANTS}


@pytest.fixture(scope="module", autouse=True)
def _tables(spark, tmp_path_factory):
    """The key 1 has two large rows, 2 has NULLs, 3 has small values and 4 has no row."""
    folder = tmp_path_factory.mktemp("large")

    def column(make, kind=None):
        return pa.array([make(0, ITEMS), make(1, ITEMS), make(2, ITEMS), None, make(3, 1)], kind)

    def numbers(seed, count):
        return [None if item % 7 == 3 else seed + item for item in range(count)]

    model = {
        "k": [0, 1, 1, 2, 3],
        "text": column(lambda seed, count: " ".join(map(str, numbers(seed, 2 * count)))),
        "numbers": column(numbers),
        "lookup": column(
            lambda seed, count: [(str(n), n + seed) for n in range(count)], pa.map_(pa.string(), pa.int64())
        ),
        "record": column(lambda seed, count: {"n": seed, "items": numbers(seed, count)}),
        "records": column(
            lambda seed, count: [None if n is None else {"n": n} for n in numbers(seed, count)]
        ),
    }
    items = {"k": [row % 5 for row in range(30)], "i": pa.array(range(1, ITEMS, 10), pa.int32())}
    for name, columns in {"model": model, "items": items}.items():
        spark.read.parquet(write(folder / f"{name}.parquet", columns)).createOrReplaceTempView(name)
    with conf(spark, {"spark.sql.ansi.enabled": False}):
        yield
    for name in ("model", "items"):
        spark.catalog.dropTempView(name)


@pytest.mark.parametrize("source", SOURCES)
def test_functions_read_them(spark, source):
    reads = ", ".join(read.format(name) for name, reads in VALUES.items() for read in reads)
    chosen = ", ".join(f"if(i % 20 = 1, {name}, NULL), {name} IS NULL" for name in VALUES)
    chosen += ", coalesce(numbers, array(k)), if(i < 99, record.items, numbers), coalesce(text, string(i))"
    query = f"SELECT {reads}, {chosen}, array(numbers), struct(record, text) FROM {SOURCES[source]}"
    assert_parity(spark, query, native="Project", fails=False)


@pytest.mark.parametrize("source", ["broadcast", "constant"])
@pytest.mark.parametrize(
    ("kind", "query"),
    [
        ("Filter", f"SELECT {ALL} FROM {{}} WHERE coalesce(numbers[i], i) % 3 <> 0"),
        ("Sort", f"SELECT {ALL} FROM {{}} SORT BY -i"),
        ("Shuffle", f"SELECT /*+ REPARTITION(3, numbers) */ {ALL} FROM {{}}"),
        ("Aggregate", "SELECT text, count(numbers), count(record), sum(numbers[i]) FROM {} GROUP BY text"),
        (
            "Expand",
            "SELECT k, i % 3, count(numbers), count(text), count(lookup) FROM {} GROUP BY ROLLUP (1, 2)",
        ),
        ("Join", "SELECT /*+ BROADCAST(b) */ * FROM {} a JOIN items b ON a.k = b.k AND a.numbers[b.i] > 200"),
        ("Join", "SELECT /*+ BROADCAST(a) */ * FROM {} a JOIN items b ON a.i = b.i"),
    ],
)
def test_operators_pass_them_on(spark, source, kind, query):
    assert assert_parity(spark, query.format(SOURCES[source]), native=kind, fails=False).rows


def test_python_reads_them(spark):
    def query():
        frame = spark.sql(f"SELECT {ALL} FROM {SOURCES['broadcast']}")
        return frame.mapInArrow(lambda batches: batches, frame.schema)

    assert_parity(spark, query, native=("Join", "MapInBatch"), fails=False)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id, (SELECT collect_list(id) FROM range(25000)) FROM many",
        "SELECT id, repeat('x', 200000) FROM many",
        """SELECT transform(xs, x -> x + id)
            FROM (SELECT id, (SELECT collect_list(id) FROM range(25000)) xs FROM many)""",
        """SELECT /*+ BROADCAST(one) */ transform(array(id, 1, 2), x -> hash(xs, x))
            FROM many, (SELECT collect_list(id) xs FROM range(5000)) one""",
        "SELECT id, repeat(string(id % 10), 200000) FROM many WHERE id < 600",
        "SELECT /*+ BROADCAST(one) */ * FROM many, (SELECT collect_list(id) FROM range(25000)) one",
    ],
)
def test_a_batch_of_them_takes_little_memory(spark, tmp_path, query):
    many = f"parquet.`{write(tmp_path / 'many.parquet', {'id': range(2000)})}`"
    frame = spark.sql(query.replace("many", many))
    native_library(spark, "resetPeak")
    before = support.native_memory(spark).peakHeapBytes()
    assert frame._jdf.queryExecution().toRdd().count() >= 600
    assert support.native_memory(spark).peakHeapBytes() - before < 48 * MIB
    assert support.plans.operators(frame)[0].startswith("Firesteel")


def test_many_calls_on_a_joined_tables_strings_keep_few_results(spark, tmp_path):
    keys = range(50_000)
    names = write(tmp_path / "names.parquet", {"k": keys, "s": [f"name {key}" for key in keys]})
    facts = write(tmp_path / "facts.parquet", {"k": [*keys, *keys]})
    calls = ", ".join(f"max(rpad(s, 100, '{call}'))" for call in range(30))
    query = f"""SELECT /*+ BROADCAST(n) */ k % 7, {calls}
        FROM parquet.`{facts}` JOIN parquet.`{names}` n USING (k) GROUP BY 1"""
    native_library(spark, "resetPeak")
    before = support.native_memory(spark).peakHeapBytes()
    assert_parity(spark, query, native=["Join", "Aggregate"], fails=False)
    # The results for all entries would take 156 MB.
    assert support.native_memory(spark).peakHeapBytes() - before < 80 * MIB
