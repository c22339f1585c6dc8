"""Runs a job on one engine. It is a process of its own, so that each engine gets a fresh JVM."""

import json
import pickle
import resource
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

import support
from bench.job import Job, Measurement, Report, Work
from support.answers import executed_plan
from support.parity import has_stock_scan
from support.session import LOCAL, native_library


class WorkFailed(Exception):
    pass


def main(job_file: Path, report_file: Path) -> None:
    engine, job = pickle.loads(job_file.read_bytes())
    spark = support.start_session(_settings(engine, job))
    report = Report()
    if job.warm_up_tables:
        _register(spark, job.warm_up_tables)
        for work in job.works:
            _run(spark, engine, work)
    _register(spark, job.tables)
    for work in job.works:
        try:
            report.measurements[work.name] = _measure(spark, engine, work, job.repeats)
        except WorkFailed as failure:
            report.measurements[work.name] = Measurement(failure=str(failure))
        # After each work, because the next one may kill the JVM.
        report_file.write_bytes(pickle.dumps(report))
    report.peak_resident_bytes = _stop_and_get_peak(spark)
    report_file.write_bytes(pickle.dumps(report))


def _settings(engine: str, job: Job) -> dict[str, str]:
    settings = LOCAL | {"spark.driver.memory": f"{job.heap_mb[engine]}m"}
    if engine == "firesteel":
        settings |= {"spark.jars": str(support.plugin_jar()), "spark.plugins": "firesteel.FiresteelPlugin"}
    return settings | job.settings


def _register(spark: SparkSession, tables: Mapping[str, str]) -> None:
    for name, path in tables.items():
        spark.read.parquet(path).createOrReplaceTempView(name)


def _measure(spark: SparkSession, engine: str, work: Work, repeats: int) -> Measurement:
    result = Measurement()
    if engine == "firesteel":
        native_library(spark, "resetPeak")
    answers = []
    for _ in range(repeats):
        start = time.perf_counter()
        answers.append(_run(spark, engine, work))
        result.seconds.append(time.perf_counter() - start)
    if engine == "firesteel":
        result.peak_native_bytes = support.native_memory(spark).peakHeapBytes()
    if work.discard:
        answers = [_collect(spark, engine, f"SELECT count(*), sum(hash(*)) FROM ({work.sql})")]
    result.rows, *others = (sorted(rows, key=json.dumps) for rows in answers)
    if any(rows != result.rows for rows in others):
        raise WorkFailed("the repeats gave different rows")
    return result


def _run(spark: SparkSession, engine: str, work: Work) -> list[Any]:
    if not work.discard:
        return _collect(spark, engine, work.sql)
    frame = spark.sql(work.sql)
    _check_plan(engine, executed_plan(frame))
    frame.write.format("noop").mode("overwrite").save()
    return []


def _collect(spark: SparkSession, engine: str, sql: str) -> list[Any]:
    answer = support.answer(spark, sql)
    if answer.rows is None:
        print(answer.message, file=sys.stderr)
        raise WorkFailed("out of memory" if "OutOfMemoryError" in answer.message else answer.error)
    _check_plan(engine, answer.plan)
    return answer.rows


def _check_plan(engine: str, plan: str) -> None:
    if engine == "firesteel" and (has_stock_scan(plan) or not support.is_native(plan)):
        print(plan, file=sys.stderr)
        raise WorkFailed("not native")


def _stop_and_get_peak(spark: SparkSession) -> int:
    """The system reports a child's peak resident memory once the child has ended."""
    gateway: Any = spark.sparkContext._gateway
    spark.stop()
    gateway.proc.stdin.close()
    gateway.proc.wait()
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
