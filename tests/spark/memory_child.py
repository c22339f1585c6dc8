"""The work of test_memory.py, which runs in a Spark with settings of its own and asserts as it goes."""

import shutil
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import BarrierTaskContext

import support
from spark.helpers import assert_nothing_held, wait_until
from spark.spilling_child import padded, task_metrics
from support.jvm_process import JvmProcess
from support.session import native_library

MIB = 1 << 20


def table_of(spark, columns, files=1, **options):
    """`files` equal files, in the child's scratch folder."""
    folder = Path(tempfile.mkdtemp(dir="."))
    pq.write_table(pa.table(columns), folder / "0.parquet", **options)
    for file in range(1, files):
        shutil.copy(folder / "0.parquet", folder / f"{file}.parquet")
    return spark.read.parquet(str(folder.resolve()))


def count_natively(frame, *kinds):
    """Hands every row to Spark, and counts them."""
    count = frame._jdf.queryExecution().toRdd().count()
    support.assert_native(frame, *kinds)
    return count


def native_bytes(spark):
    return support.native_memory(spark).heapBytes()


def dictionaries(spark, width=40, files=8):
    texts = pa.array([f"{row % 4500:0200}" for row in range(20_000)])
    return table_of(spark, {f"c{column}": texts for column in range(width)}, files)


def scan_dictionaries(spark, width):
    assert count_natively(dictionaries(spark, width), "Scan") == 8 * 20_000


def scan_embeddings(spark):
    """Each task holds a page of 1 MB for each of 300 columns, and the budget has room for one task."""
    values = pa.array(np.random.default_rng(0).random(1000 * 256, np.float32))
    vectors = pa.FixedSizeListArray.from_arrays(values, 256).cast(pa.list_(pa.float32()))
    frame = table_of(spark, {f"e{column}": vectors for column in range(300)}, 2, use_dictionary=False)
    native_library(spark, "resetPeak")
    assert count_natively(frame, "Scan") == 2000
    assert 256 * MIB < support.native_memory(spark).peakHeapBytes() < 512 * MIB


def sort_below_window(spark):
    """The sort starts alone and takes most of the pool, and the window then needs some of it."""
    window = "SELECT count(*) OVER (PARTITION BY id % 4) n, pad FROM {rows}"
    frame = spark.sql(window, rows=padded(spark, 500_000, 1)).selectExpr("sum(n)", "count(pad)")
    assert list(frame.collect()[0]) == [500_000 * 125_000, 500_000]
    support.assert_native(frame, "Sort")


def explode_a_huge_array(spark):
    """Copied for each element, the text would take a terabyte."""
    count, text = 10_000_000, "x" * 100_000
    frame = table_of(spark, {"text": [text], "xs": pa.ListArray.from_arrays([0, count], np.arange(count))})
    rows = frame.selectExpr("text", "posexplode(xs) AS (p, x)")
    totals = rows.selectExpr(
        "sum(x)", "count_if(p = x)", "count_if(startswith(text, if(x % 2 = 0, 'x', 'y')))"
    )
    native_library(spark, "resetPeak")
    assert list(totals.collect()[0]) == [count * (count - 1) // 2, count, count // 2]
    support.assert_native(totals, "Generate", "Aggregate")
    assert support.native_memory(spark).peakHeapBytes() < 400 * MIB


def count_distinct(spark):
    rows, budget = 5000, 512 * MIB
    frame = table_of(spark, {f"c{column}": np.arange(rows) * (column + 1) for column in range(120)}, 8)
    counts = frame.selectExpr(*(f"count(DISTINCT {name})" for name in frame.columns))
    native_library(spark, "resetPeak")
    assert list(counts.collect()[0]) == [rows] * 120
    support.assert_native(counts, "Expand", "Aggregate")
    assert support.native_memory(spark).peakHeapBytes() < 1.2 * budget


def share_a_large_broadcast(spark):
    """The table is several times one task's share."""
    rows, spilled, before = 2_000_000, task_metrics(spark)["spilled"], native_bytes(spark)
    large = table_of(spark, {"id": np.arange(rows), "v": np.arange(rows) % 100}).hint("broadcast")
    frame = spark.range(0, 2 * rows, 1, 40).join(large, "id").selectExpr("sum(v)")
    assert frame.collect()[0][0] == rows // 100 * 4950
    support.assert_native(frame, "Join")
    assert task_metrics(spark)["spilled"] == spilled
    # `frame` keeps the broadcast alive, so only idleness frees the table.
    assert native_bytes(spark) > before + 16 * rows
    wait_until(lambda: native_bytes(spark) < before + MIB)


def give_memory_back(spark):
    """Needs a heap that is resident from the start, and so does not grow."""
    jvm = JvmProcess(spark)
    count_natively(padded(spark, 1000, 8).sortWithinPartitions("pad"), "Sort")
    before = jvm.resident_bytes()
    jvm.reset_peak()
    count_natively(padded(spark, 2_000_000, 8).sortWithinPartitions("pad"), "Sort")
    assert jvm.peak_bytes() > before + 200 * MIB
    wait_until(lambda: jvm.resident_bytes() < before + 50 * MIB)


def mixed_queries(spark, count):
    rows = 60_000
    ids = np.arange(rows)
    table_of(spark, {"id": ids, "k": ids % 997, "s": [f"{n:040}" for n in ids]}, 4).createTempView("t")
    queries = [
        "SELECT sum(c) FROM (SELECT s, count(*) c FROM t WHERE id > {n} GROUP BY s)",
        "SELECT /*+ BROADCAST(b) */ count(b.s) FROM t a JOIN (SELECT * FROM t WHERE k = {n}) b USING (id)",
        "SELECT /*+ MERGE(b) */ count(a.s), count(b.s) FROM t a FULL JOIN t b ON a.id = b.id + {n}",
        "SELECT * FROM t ORDER BY s DESC LIMIT {n}",
        "SELECT * FROM (SELECT * FROM t SORT BY s) LIMIT 3",
        "SELECT k, count(DISTINCT id), count(DISTINCT s) FROM t WHERE id < 20 * {n} GROUP BY k",
        "SELECT sum(r) FROM (SELECT rank() OVER (PARTITION BY k ORDER BY s) r FROM t WHERE k < {n})",
        "SELECT count(*) FROM t a WHERE EXISTS (SELECT 1 FROM t b WHERE b.k = a.k AND b.id > a.id + {n})",
        "SELECT sum(1 / (c - 4)) FROM (SELECT s, count(*) c FROM t GROUP BY s)",
        "SELECT k, repeat(s, {n}) FROM t WHERE id < 50",
    ]
    spark.conf.set("spark.sql.ansi.enabled", "true")

    def run(number):
        text = queries[number % len(queries)]
        result = support.answer(spark, text.format(n=number + 1))
        assert result.error == ("DIVIDE_BY_ZERO" if "1 / " in text else None), result.message
        assert support.is_native(result.plan)

    before = native_bytes(spark)
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(run, range(count)))
    assert_nothing_held(spark)
    assert task_metrics(spark)["spilled"] > 0
    wait_until(lambda: native_bytes(spark) < before + 64 * 1024)


def meet_at_a_barrier(spark):
    """The budget has room for one scan, which stops for the other after its first row."""

    def meet(rows):
        next(rows)
        BarrierTaskContext.get().barrier()
        yield 1 + sum(1 for _ in rows)

    assert dictionaries(spark, files=2).rdd.barrier().mapPartitions(meet).collect() == [20_000] * 2


def kill_waiting_tasks(spark):
    """One slow scan has the budget, and the others wait for it."""
    slow = dictionaries(spark).where("reflect('java.lang.Thread', 'sleep', 5L) IS NOT NULL OR c0 = ''")
    threading.Timer(4, spark.sparkContext.cancelAllJobs).start()
    start = time.monotonic()
    assert "cancelled" in support.answer(spark, lambda: slow).message
    assert_nothing_held(spark)
    assert time.monotonic() - start < 9
