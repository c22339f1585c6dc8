"""Compares the CPU time and memory of outsized queries with stock Spark's, under Spark's default memory."""

import argparse
import hashlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from bench.limits_work import WORK, write_tables
from support import cache_folder, plugin_jar, start_session
from support.jvm_process import JvmProcess
from support.plans import left_to_spark
from support.session import LOCAL

ENGINES = ("spark", "firesteel")
PATIENCE_SECONDS = 150
# A wider result is handed to Spark row by row and dropped, and so is not compared.
MAX_COLLECTED_COLUMNS = 200
_ROW = "{:<18} {:>14} {:>14} {:>14}  {}"


@dataclass
class Outcome:
    cpu_seconds: float = 0
    task_seconds: float = 0
    added_bytes: int = 0
    digest: str = ""
    is_native: bool = False
    failure: str | None = None


def task_cpu_seconds(spark: SparkSession) -> dict[int, float]:
    """Of each recent stage."""
    context: Any = spark.sparkContext
    context._jsc.sc().listenerBus().waitUntilEmpty()
    no_quantiles = context._gateway.new_array(context._jvm.double, 0)
    stages = context._jsc.sc().statusStore().stageList(None, False, False, no_quantiles, None)
    return {
        stage.stageId(): stage.executorCpuTime() / 1e9 for stage in map(stages.apply, range(stages.size()))
    }


def run_work(spark: SparkSession, name: str) -> Outcome:
    jvm, earlier = JvmProcess(spark), task_cpu_seconds(spark)
    jvm.reset_peak()
    seconds, resident = jvm.cpu_seconds(), jvm.resident_bytes()
    try:
        frame, rows = WORK[name](spark), []
        if len(frame.columns) > MAX_COLLECTED_COLUMNS or name == "constant-column":
            frame.write.format("noop").mode("overwrite").save()
        else:
            rows = sorted(map(repr, frame.collect()))
    except (PySparkException, Py4JError) as error:
        return Outcome(failure=" ".join(str(error).split())[:200])
    seconds, added = jvm.cpu_seconds() - seconds, jvm.peak_bytes() - resident
    digest = hashlib.sha256("\n".join(rows).encode()).hexdigest()
    in_tasks = sum(time for stage, time in task_cpu_seconds(spark).items() if stage not in earlier)
    return Outcome(seconds, in_tasks, added, digest, is_native=bool(rows) and not left_to_spark(frame))


def run_engine(settings: dict[str, str], names: list[str], tables: Path, report: Path) -> None:
    """Writes a line for each work, until one leaves the JVM dead or runs too long."""
    spark = start_session(settings)
    for table in tables.iterdir():
        spark.read.parquet(str(table)).createOrReplaceTempView(table.name)
    spark.sql("SELECT v, count(word) FROM short JOIN dim USING (code) GROUP BY v ORDER BY v").collect()
    pid = JvmProcess(spark).pid
    signal.signal(signal.SIGALRM, lambda *_: os.kill(pid, signal.SIGKILL))
    for name in names:
        signal.alarm(PATIENCE_SECONDS)
        outcome = run_work(spark, name)
        print(name, outcome, flush=True)
        with report.open("a") as lines:
            print(json.dumps(asdict(outcome)), file=lines)
        if outcome.failure:
            break
    signal.alarm(0)


def measure(engine: str, args: argparse.Namespace, tables: Path) -> list[Outcome]:
    settings = LOCAL | {"spark.master": f"local[{args.threads}]", "spark.sql.shuffle.partitions": "8"}
    # The plans of earlier queries would fill the heap.
    settings |= {"spark.sql.ui.retainedExecutions": "1", "spark.ui.retainedStages": "300"}
    if engine == "firesteel":
        settings |= {"spark.jars": str(plugin_jar()), "spark.plugins": "firesteel.FiresteelPlugin"}
    outcomes: list[Outcome] = []
    with (tables.parent / f"limits-{engine}.log").open("w") as log:
        while left := args.work[len(outcomes) :]:
            with tempfile.TemporaryDirectory() as scratch:
                report = Path(scratch, "report")
                report.touch()
                request = json.dumps([settings, left, str(tables), str(report)])
                command = [sys.executable, "-m", "bench.limits", "--worker", request]
                subprocess.run(command, cwd=scratch, stdout=log, stderr=log, check=False)
                found = [Outcome(**json.loads(line)) for line in report.read_text().splitlines()]
                outcomes += found or [Outcome(failure=f"died, or ran for {PATIENCE_SECONDS} s")]
    return outcomes


def print_row(name: str, spark: Outcome, ours: Outcome) -> bool:
    """Returns whether Firesteel finished with Spark's rows. That Spark fails is a finding, not a fault."""
    is_compared = bool(spark.digest and ours.digest)
    is_right = not ours.failure and (not is_compared or spark.digest == ours.digest)
    notes = [
        f"{engine}: {it.failure}" for engine, it in zip(ENGINES, (spark, ours), strict=True) if it.failure
    ]
    notes += ["DIFFERENT"] * (is_compared and not is_right) + ["all native"] * ours.is_native
    seconds = f"{spark.cpu_seconds:.1f} / {ours.cpu_seconds:.1f}"
    in_tasks = f"{spark.task_seconds:.1f} / {ours.task_seconds:.1f}"
    added = f"{spark.added_bytes >> 20} / {ours.added_bytes >> 20}"
    print(_ROW.format(name, seconds, in_tasks, added, "; ".join(notes)))
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench limits", description=__doc__)
    add = parser.add_argument
    add("--work", type=lambda text: text.split(","), default=list(WORK), help=f"any of {', '.join(WORK)}")
    add("--engines", type=lambda text: text.split(","), default=ENGINES, help="spark, firesteel or both")
    add("--threads", type=int, default=8, help="task threads (default: %(default)s)")
    add("--worker", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        settings, names, tables, report = json.loads(args.worker)
        run_engine(settings, names, Path(tables), Path(report))
        return 0
    if unknown := [name for name in args.work if name not in WORK]:
        parser.error(f"there is no work '{unknown[0]}'")
    tables = cache_folder() / "bench" / "limits"
    if not tables.exists():
        draft = Path(tempfile.mkdtemp(dir=cache_folder()))
        write_tables(draft)
        tables.parent.mkdir(exist_ok=True)
        draft.rename(tables)
    skipped = [Outcome()] * len(args.work)
    outcomes = [measure(engine, args, tables) if engine in args.engines else skipped for engine in ENGINES]
    print(_ROW.format("Spark / Firesteel", "CPU s", "In tasks", "Added RSS, MB", ""))
    rights = [print_row(*row) for row in zip(args.work, *outcomes, strict=True)]
    return 0 if all(rights) else 1


if __name__ == "__main__":
    sys.exit(main())
