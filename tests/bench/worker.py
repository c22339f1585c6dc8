"""Runs a job on one engine. It is a process of its own, so that each engine gets a fresh JVM."""

import json
import pickle
import re
import resource
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

import support
from bench import duck, lake_tables
from bench.engines import Engine
from bench.job import Job, Measurement, Report, Work, peak_resident_bytes
from support.parity import has_stock_scan
from support.plans import executed_plan
from support.session import LOCAL, native_library


class WorkFailed(Exception):
    pass


def main(job_file: Path, report_file: Path) -> None:
    engine, job = pickle.loads(job_file.read_bytes())
    if engine.name == "duckdb":
        report_file.write_bytes(pickle.dumps(duck.run(job, engine)))
    else:
        _run_spark(engine, job, report_file)


def _run_spark(chosen: Engine, job: Job, report_file: Path) -> None:
    engine, start = chosen.name, time.perf_counter()
    own = {"spark.master": f"local[{job.cores}]", "spark.driver.memory": f"{chosen.memory_mb}m"}
    settings = LOCAL | own | lake_tables.settings(job.table_format, Path.cwd()) | dict(chosen.settings)
    if libraries := lake_tables.class_path(job.table_format):
        entries = filter(None, [*libraries, settings.get("spark.driver.extraClassPath")])
        settings["spark.driver.extraClassPath"] = ":".join(map(str, entries))
    spark = support.start_session(settings | job.settings)
    spark.sql("SELECT 1").collect()
    report = Report(start_seconds=time.perf_counter() - start)
    if job.warm_up_tables:
        _register(spark, job.warm_up_tables, job.table_format)
        for work in job.works * job.warm_up_repeats:
            with suppress(WorkFailed):
                _run(spark, engine, work)
    _register(spark, job.tables, job.table_format)
    for work in job.works:
        try:
            report.measurements[work.name] = _measure(spark, engine, work, job.repeats)
        except WorkFailed as failure:
            report.measurements[work.name] = Measurement(failure=str(failure))
        # After each work, because the next one may kill the JVM.
        report_file.write_bytes(pickle.dumps(report))
    report.peak_resident_bytes = _stop_and_get_peak(spark)
    report_file.write_bytes(pickle.dumps(report))


def _shuffled_bytes(spark: SparkSession) -> int:
    jsc: Any = spark._jsc
    jsc.sc().listenerBus().waitUntilEmpty()
    return int(jsc.sc().statusStore().executorSummary("driver").totalShuffleWrite())


def _register(spark: SparkSession, tables: Mapping[str, str], table_format: str) -> None:
    for name, path in tables.items():
        spark.read.format(table_format).load(path).createOrReplaceTempView(name)


def _measure(spark: SparkSession, engine: str, work: Work, repeats: int) -> Measurement:
    result = Measurement()
    if engine == "firesteel":
        native_library(spark, "resetPeak")
    answers, shuffled = [], _shuffled_bytes(spark)
    for _ in range(repeats):
        rows, seconds = _run(spark, engine, work)
        answers.append([[len(rows)]] if work.compares_count_only else rows)
        result.seconds.append(seconds)
    result.shuffle_bytes = (_shuffled_bytes(spark) - shuffled) // repeats
    if engine == "firesteel":
        result.peak_native_bytes = support.native_memory(spark).peakHeapBytes()
    if work.discard:
        answers = [_run(spark, engine, Work("", f"SELECT count(*), sum(hash(*)) FROM ({work.sql})"))[0]]
    result.rows, *others = (sorted(rows, key=json.dumps) for rows in answers)
    if any(rows != result.rows for rows in others):
        raise WorkFailed("the repeats gave different rows")
    return result


def _run(spark: SparkSession, engine: str, work: Work) -> tuple[list[Any], float]:
    """The rows, and the seconds from the SQL text to the last of them."""
    start, rows = time.perf_counter(), []
    try:
        frame = spark.sql(work.sql)
        if work.discard:
            frame.write.format("noop").mode("overwrite").save()
        else:
            rows = frame.collect()
    except (PySparkException, Py4JJavaError) as error:
        print(error, file=sys.stderr)
        raise WorkFailed("failed") from None
    seconds = time.perf_counter() - start
    _check_plan(engine, executed_plan(frame))
    return support.plain(rows), seconds


def _check_plan(engine: str, plan: str) -> None:
    # Adaptive execution replaces all that it finds to be empty.
    is_empty = not support.is_native(plan) and re.search("EmptyRelation|LocalTableScan", plan)
    is_native = not has_stock_scan(plan) and (support.is_native(plan) or is_empty)
    if (engine == "firesteel" and not is_native) or (engine == "comet" and "Comet" not in plan):
        print(plan, file=sys.stderr)
        raise WorkFailed("not native")


def _stop_and_get_peak(spark: SparkSession) -> int:
    """The system reports a child's peak resident memory once the child has ended."""
    gateway: Any = spark.sparkContext._gateway
    spark.stop()
    gateway.proc.stdin.close()
    gateway.proc.wait()
    return peak_resident_bytes(resource.RUSAGE_CHILDREN)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
