"""From a seed to a program: its settings, its statements, and what to do with its result."""

import random
from dataclasses import dataclass
from pprint import pformat

from support.parity import INSTR_OFF
from support.random_programs import steps, window_steps  # noqa: F401  # it enters its steps
from support.random_programs.frames import Failure, Frame, Writer, select
from support.random_programs.tables import FACT_ROWS
from support.session import NATIVE_WRITES

SWITCHES = (
    *("filter", "project", "expand", "limit", "union", "coalesce", "sort", "topK"),
    *("aggregate", "join", "shuffle", "broadcast", "fromRows", "fromColumns", "sample", "python", "cache"),
    *("generate", "window", "groupLimit", "textScan", "write"),
)

# These keep the bounds of ranges and the merging of small partitions from depending on chance or bytes.
STEADY: dict[str, object] = {
    "spark.sql.execution.rangeExchange.sampleSizePerPartition": 100_000,
    "spark.sql.adaptive.coalescePartitions.minPartitionSize": "64m",
}
NO_RACES: dict[str, object] = {
    "spark.sql.adaptive.autoBroadcastJoinThreshold": -1,
    "spark.sql.adaptive.optimizer.excludedRules": (
        "org.apache.spark.sql.execution.adaptive.AQEPropagateEmptyRelation"
    ),
}


@dataclass(frozen=True)
class Program:
    """`code` is Python that needs `spark`, `F` and `out`. It defines `result`, and may write it to `out`."""

    seed: int
    fact_rows: int
    spread: int
    settings: dict[str, object]
    code: str
    result: Frame
    writes: bool
    steps: list[str]
    views: list[str]
    failures: dict[str, Failure]
    is_positional: bool
    has_races: bool

    def without_failures(self, stand_in: str) -> str:
        """The code, with the SQL value `stand_in` wherever an expression would fail."""
        code = self.code
        for sql, failure in self.failures.items():
            code = code.replace(sql, f"if({failure.condition}, {stand_in}, {sql})")
        return code

    def script(self) -> str:
        """Python to paste into a session that has the plugin, with `tests` on its path."""
        lines = [
            "from tempfile import mkdtemp",
            "from pyspark.sql import functions as F",
            "from support.random_programs.tables import create_tables",
            f"create_tables(spark, mkdtemp(), {self.fact_rows}, {self.spread})",
            f"for key, value in {pformat(self.settings, width=110)}.items():",
            "    spark.conf.set(key, value)",
            *(['out = mkdtemp() + "/out"'] if self.writes else []),
            self.code,
            *([] if self.writes else ["result.collect()"]),
        ]
        return "\n".join(lines)


def generate(seed: int, fact_rows: int = FACT_ROWS, spread: int = 1) -> Program:
    """`spread` multiplies the tasks of each stage."""
    rng = random.Random(seed)
    is_adaptive = rng.random() < 0.6
    w = Writer(rng, fact_rows, has_races=is_adaptive and rng.random() < 0.3)
    settings = _settings(w, is_adaptive, spread)
    frame = steps.read(w, "wide" if w.chance(0.08) else "facts")
    frame = steps.grow(w, frame, rng.randint(2, 6))
    writes = w.chance(0.2)
    if writes and w.chance(0.5):
        frame = steps.redundant_sort(w, frame)
    if not frame.order and w.chance(0.8 if writes else 0.25):
        frame = steps.sort_within_partitions(w, frame)
    if writes:
        _write(w, frame)
    else:
        w.lines.append(f"result = {frame.name}")
    code = "\n".join(w.lines)
    return Program(
        seed,
        fact_rows,
        spread,
        settings,
        code,
        frame,
        writes,
        w.steps,
        w.views,
        w.failures,
        w.is_positional,
        w.has_races,
    )


def _write(w: Writer, frame: Frame) -> None:
    if w.chance(0.3):
        w.lines += [f"result = {frame.name}", "result.write.parquet(out)"]
        return
    call = select("*", f"pmod(coalesce({w.long(frame)}, 0), 2) AS part")
    w.lines += [f"result = {frame.name}.{call}", 'result.write.partitionBy("part").parquet(out)']


def _settings(w: Writer, is_adaptive: bool, spread: int) -> dict[str, object]:
    settings: dict[str, object] = {
        "spark.sql.adaptive.enabled": is_adaptive,
        "spark.sql.ansi.enabled": w.chance(0.8),
        "spark.sql.shuffle.partitions": w.rng.choice((1, 2, 2, 3, 3)) * spread,
        "spark.sql.files.minPartitionNum": w.rng.choice((1, 2, 3)) * spread,
        **NATIVE_WRITES,
    }
    sometimes: list[tuple[float, str, object]] = [
        (0.7, "spark.sql.autoBroadcastJoinThreshold", -1),
        (0.8, "spark.firesteel.keyFilter.minScanSize", 1),
        (0.2, "spark.sql.codegen.wholeStage", False),
        (0.4, "spark.sql.adaptive.coalescePartitions.enabled", False),
        (0.3, "spark.sql.parquet.columnarReaderBatchSize", 7),
        (0.1, "spark.sql.exchange.reuse", False),
        (0.2, "spark.sql.execution.useObjectHashAggregateExec", False),
        (0.2, "spark.sql.optimizer.plannedWrite.enabled", False),
        (0.2, f"spark.firesteel.operator.{w.rng.choice(SWITCHES)}", False),
    ]
    settings |= {key: value for probability, key, value in sometimes if w.chance(probability)}
    if w.has_races:
        settings["spark.sql.adaptive.autoBroadcastJoinThreshold"] = w.rng.choice((500, "10m"))
    elif is_adaptive:
        settings |= NO_RACES
    return settings | STEADY | INSTR_OFF
