"""Runs a job on each engine in turn, and compares the results."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bench.engines import Engine
from bench.job import Job, Measurement, Report, Work
from bench.table import print_table
from support import cache_folder


def compare(job: Job, engines: Sequence[Engine]) -> dict[str, Report] | None:
    """Prints the table. Returns the reports, unless a result was wrong."""
    reports = {engine.name: _run_in_fresh_process(job, engine) for engine in engines}
    checks = {
        work.name: _judge(work, {name: report.measurements[work.name] for name, report in reports.items()})
        for work in job.works
    }
    print_table(engines, reports, checks)
    return reports if all(right for right, _ in checks.values()) else None


def _run_in_fresh_process(job: Job, engine: Engine) -> Report:
    log = cache_folder() / "bench" / f"{job.works[0].name}-{engine.name}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    print(f"Running {engine.name}; its log is {log}", file=sys.stderr)
    _load_into_page_cache(job.tables.values())
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as output:
        job_file, report_file = Path(scratch, "job"), Path(scratch, "report")
        job_file.write_bytes(pickle.dumps((engine, job)))
        command = [sys.executable, "-m", "bench.worker", str(job_file), str(report_file)]
        path = os.pathsep.join(map(str, filter(None, [os.environ["PYTHONPATH"], engine.python_path])))
        env = os.environ | {"PYTHONPATH": path}
        subprocess.run(command, cwd=scratch, env=env, stdout=output, stderr=output, check=False)
        report: Report = pickle.loads(report_file.read_bytes()) if report_file.exists() else Report()
    cause = "out of memory" if b"OutOfMemoryError" in log.read_bytes() else "failed, see the log"
    for work in job.works:
        if work.name not in report.measurements or report.measurements[work.name].failure == "failed":
            report.measurements[work.name] = Measurement(failure=cause)
    return report


def _load_into_page_cache(paths: Iterable[str]) -> None:
    """Otherwise the first engine would pay for the disk and the second would not."""
    for path in map(Path, paths):
        for file in path.rglob("*.parquet") if path.is_dir() else [path]:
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
    if work.compares_count_only:
        return True, f"same count ({answers[0][0][0]})"
    return True, "same checksum" if work.discard else f"same rows ({len(answers[0])})"
