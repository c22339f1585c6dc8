"""Runs a job on each engine in turn, compares the results and prints the table."""

import pickle
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bench.job import Job, Measurement, Report, Work
from support import cache_folder

ENGINES = ("spark", "firesteel")
_ROW = "{:<12} {:>22} {:>22} {:>7} {:>10}  {}"


def compare(job: Job, engines: Sequence[str]) -> bool:
    """Returns whether every result was right."""
    reports = {engine: _run_in_fresh_jvm(job, engine) for engine in engines}
    print("\n" + _ROW.format("Work", "Spark, s", "Firesteel, s", "Ratio", "Native MB", "Result"))
    all_right = True
    totals = dict.fromkeys(ENGINES, 0.0)
    for work in job.works:
        results = {engine: report.measurements[work.name] for engine, report in reports.items()}
        right, verdict = _judge(work, results)
        all_right &= right
        medians = {engine: statistics.median(m.seconds) for engine, m in results.items() if m.seconds}
        for engine, seconds in medians.items():
            totals[engine] += seconds
        native = results["firesteel"].peak_native_bytes if "firesteel" in results else None
        times = [_describe(results.get(engine)) for engine in ENGINES]
        print(_ROW.format(work.name, *times, _ratio(medians if right else {}), _megabytes(native), verdict))
    if len(job.works) > 1 and all_right:
        sums = [f"{totals[engine]:.2f}" if engine in engines else "-" for engine in ENGINES]
        print(_ROW.format("total", *sums, _ratio(totals), "", ""))
    resident = [_megabytes(reports[e].peak_resident_bytes if e in reports else None) for e in ENGINES]
    print(_ROW.format("heap MB", *(job.heap_mb[engine] for engine in ENGINES), "", "", ""))
    print(_ROW.format("peak RSS MB", *resident, "", "", ""), flush=True)
    return all_right


def _run_in_fresh_jvm(job: Job, engine: str) -> Report:
    log = cache_folder() / "bench" / f"{job.works[0].name}-{engine}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    print(f"Running {engine}; its log is {log}", file=sys.stderr)
    _load_into_page_cache(job.tables.values())
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as output:
        job_file, report_file = Path(scratch, "job"), Path(scratch, "report")
        job_file.write_bytes(pickle.dumps((engine, job)))
        command = [sys.executable, "-m", "bench.worker", str(job_file), str(report_file)]
        subprocess.run(command, cwd=scratch, stdout=output, stderr=output, check=False)
        report: Report = pickle.loads(report_file.read_bytes()) if report_file.exists() else Report()
    cause = "out of memory" if b"OutOfMemoryError" in log.read_bytes() else "failed, see the log"
    for work in job.works:
        report.measurements.setdefault(work.name, Measurement(failure=cause))
    return report


def _load_into_page_cache(paths: Iterable[str]) -> None:
    """Otherwise the first engine would pay for the disk and the second would not."""
    for path in map(Path, paths):
        for file in path.glob("*.parquet") if path.is_dir() else [path]:
            with file.open("rb", buffering=0) as stream:
                while stream.read(1 << 20):
                    pass


def _judge(work: Work, results: Mapping[str, Measurement]) -> tuple[bool, str]:
    # Stock Spark running out of memory is a finding, as long as the right rows are known without it.
    tolerated = ("spark", "out of memory") if work.expected is not None else None
    if any(m.failure and (engine, m.failure) != tolerated for engine, m in results.items()):
        return False, "FAILED"
    answers = [m.rows for m in results.values() if m.rows is not None]
    if work.expected is not None:
        answers.append(work.expected)
    if len(answers) < 2:
        return True, "not compared"
    if any(rows != answers[0] for rows in answers):
        return False, "DIFFERENT"
    return True, "same checksum" if work.discard else f"same rows ({len(answers[0])})"


def _describe(result: Measurement | None) -> str:
    if result is None:
        return "-"
    if result.failure:
        return result.failure
    spread = f" ({min(result.seconds):.2f}-{max(result.seconds):.2f})" if len(result.seconds) > 1 else ""
    return f"{statistics.median(result.seconds):.2f}{spread}"


def _ratio(seconds: Mapping[str, float]) -> str:
    both = all(seconds.get(engine) for engine in ENGINES)
    return f"{seconds['spark'] / seconds['firesteel']:.2f}x" if both else "-"


def _megabytes(size: int | None) -> str:
    return "-" if size is None else f"{size / 2**20:.0f}"
