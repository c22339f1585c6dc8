"""Compares random programs with stock Spark, and goes on after a failure.

    scripts/python -m support.random_programs --minutes 20
    scripts/python -m support.random_programs --seeds 17,300-399
    scripts/python -m support.random_programs --minutes 5 --memory 8m --rows 30000
    scripts/python -m support.random_programs --minutes 5 --threads 16 --off-heap 64m --rows 60000

It prints each program that differs as Python, with the difference and both plans. The exit status is 1
if there was one. On Linux it ends with the peak memory of the JVM and of the native library.
"""

import argparse
import itertools
import sys
import tempfile
import time
from pathlib import Path

from support.jvm_process import JvmProcess
from support.random_programs.checks import SPARK_FAILS, SPARK_VARIES, Tally, check
from support.random_programs.programs import generate
from support.random_programs.tables import FACT_ROWS, create_tables
from support.seeds import parse_seeds
from support.session import native_memory, session_settings, start_session


def chosen_settings(options: argparse.Namespace) -> dict[str, str]:
    settings = {
        "spark.master": f"local[{options.threads}]",
        "spark.driver.memory": options.heap,
        "spark.firesteel.memory": options.memory,
        "spark.firesteel.required": "true",
    }
    if options.off_heap:
        settings["spark.memory.offHeap.enabled"] = "true"
        settings["spark.memory.offHeap.size"] = options.off_heap
        settings["spark.unsafe.exceptionOnMemoryLeak"] = "true"
    return settings


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m support.random_programs",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("--minutes", type=float, help="start no program after this time")
    parser.add_argument("--seeds", type=parse_seeds, help="by default, those from --first on")
    parser.add_argument("--first", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--memory", default="auto", help="spark.firesteel.memory")
    parser.add_argument(
        "--rows", type=int, default=FACT_ROWS, help="of the largest table: many make it spill"
    )
    parser.add_argument("--off-heap", help="the size of Spark's off-heap pool, which then is the budget")
    parser.add_argument("--heap", default="2g", help="default: %(default)s")
    parser.add_argument("--threads", type=int, default=2, help="task threads, with as many more tasks")
    options = parser.parse_args()
    if options.minutes is None and options.seeds is None:
        parser.error("give --minutes or --seeds")

    tally, spread = Tally(), max(options.threads // 2, 1)
    with tempfile.TemporaryDirectory() as scratch:
        spark = start_session(session_settings(Path(scratch)) | chosen_settings(options))
        spark.sparkContext.setLogLevel("OFF")
        create_tables(spark, scratch, options.rows, spread)
        deadline = time.monotonic() + 60 * (options.minutes or float("inf"))
        try:
            for seed in options.seeds or itertools.count(options.first):
                if time.monotonic() > deadline:
                    break
                try:
                    comparison = check(spark, generate(seed, options.rows, spread))
                except BaseException:
                    print(f"Stopped in seed {seed}")
                    raise
                tally.add(comparison)
                if comparison.difference or comparison.outcome in (SPARK_FAILS, SPARK_VARIES):
                    print(comparison.report(), flush=True)
        finally:
            print(tally.summary(), flush=True)
            if sys.platform == "linux":
                process, native = JvmProcess(spark).peak_bytes(), native_memory(spark).peakHeapBytes()
                print(f"Peak memory: {process >> 20} MB resident, {native >> 20} MB native", flush=True)
            spark.stop()
    return int(bool(tally.faulty_seeds))


if __name__ == "__main__":
    sys.exit(main())
