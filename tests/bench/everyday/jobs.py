"""The jobs and their data, and how one engine runs them."""

import math
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy
import pyspark
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql.pandas.functions import pandas_udf

from bench.engines import Engine
from support import start_session
from support.lake import delta_jars, iceberg_catalog, iceberg_jars, lake_settings
from support.session import LOCAL, conf

HERE = Path(__file__).parent
ROWS = {"warm-up": 200_000, "timed": 4_000_000}
FLAT_COLUMNS = {
    "event_id": "BIGINT",
    "user_id": "BIGINT",
    "ts": "TIMESTAMP",
    "kind": "STRING",
    "url": "STRING",
    "city": "STRING",
    "amount": "DECIMAL(12, 2)",
    "latency": "DOUBLE",
}
JAVA_FUNCTION = """
public class BucketOf implements org.apache.spark.sql.api.java.UDF2<java.math.BigDecimal, String, Integer> {
  public Integer call(java.math.BigDecimal amount, String kind) {
    return amount == null ? -1 : amount.intValue() / 50 + kind.length();
  }
}"""
# What a job has written is read back by stock Spark.
ACCELERATORS_OFF = {"spark.firesteel.enabled": False, "spark.comet.enabled": False}


@dataclass
class Outcome:
    seconds: list[float] = field(default_factory=list)
    rows: list[list[Any]] | None = None
    failure: str | None = None


def all_jobs() -> dict[str, str]:
    parts = re.split(r"(?m)^-- job: (.*)\n", (HERE / "jobs.sql").read_text())
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def make_data(engine: Engine, data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        spark = _start(engine, data, Path(scratch))
        for size, rows in ROWS.items():
            for statement in _statements((HERE / "data.sql").read_text().replace("{rows}", f"{rows}L")):
                spark.sql(statement)
            _write_tables(spark, data, size)
        spark.stop()


class Runner:
    """One engine's Spark, which stays up while the engines take turns."""

    def __init__(self, engine: Engine, data: Path) -> None:
        self._data = data
        self._scratch = tempfile.TemporaryDirectory()
        self._spark = _start(engine, data, Path(self._scratch.name))
        self._size: str | None = None
        _register_functions(self._spark, Path(self._scratch.name))

    def run(self, text: str, size: str, outcome: Outcome) -> Outcome:
        """Adds one run of a job, on the tables of one size, to its outcome."""
        if size != self._size:
            _register_tables(self._spark, self._data, size)
            self._size = size
        _run(self._spark, text.replace("{data}", str(self._data / size)), outcome)
        return outcome

    def stop(self) -> None:
        self._spark.stop()
        self._scratch.cleanup()


def _start(engine: Engine, data: Path, scratch: Path) -> SparkSession:
    settings = LOCAL | {
        "spark.driver.memory": f"{engine.memory_mb}m",
        "spark.sql.shuffle.partitions": "8",
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        **lake_settings(scratch / "iceberg"),
        **iceberg_catalog("stored", data / "iceberg"),
        **engine.settings,
    }
    class_path = [*delta_jars(), *iceberg_jars(), scratch, settings.get("spark.driver.extraClassPath")]
    settings["spark.driver.extraClassPath"] = ":".join(str(entry) for entry in class_path if entry)
    spark = start_session(settings)
    spark.sparkContext.setLogLevel("OFF")
    return spark


def _statements(text: str) -> list[str]:
    return [part for part in re.split(r"(?m);\s*$", text) if re.sub(r"--.*", "", part).strip()]


def _write_tables(spark: SparkSession, data: Path, size: str) -> None:
    folder = data / size
    for name in ("users", "events"):
        spark.table(f"made_{name}").write.mode("overwrite").parquet(str(folder / name))
    flat = spark.read.parquet(str(folder / "events")).select(*FLAT_COLUMNS)
    flat.createOrReplaceTempView("flat")
    flat.write.mode("overwrite").csv(str(folder / "csv"), header=True)
    flat.write.mode("overwrite").json(str(folder / "json"))
    for table, kind, setting in (
        (f"delta.`{folder}/delta`", "delta", "delta.enableDeletionVectors = true"),
        (f"stored.db.`{size}`", "iceberg", "'write.delete.mode' = 'merge-on-read'"),
    ):
        spark.sql(f"CREATE OR REPLACE TABLE {table} USING {kind} TBLPROPERTIES ({setting}) AS TABLE flat")
        spark.sql(f"DELETE FROM {table} WHERE user_id % 97 = 5")


def _register_functions(spark: SparkSession, scratch: Path) -> None:
    (scratch / "BucketOf.java").write_text(JAVA_FUNCTION)
    jars = Path(pyspark.__file__).parent / "jars" / "*"
    subprocess.run(["javac", "-proc:none", "-cp", str(jars), "BucketOf.java"], cwd=scratch, check=True)
    spark.udf.registerJavaFunction("bucket_of", "BucketOf", "int")
    # Its overloads know only the older form, with a function type.
    vectorized: Any = pandas_udf
    spark.udf.register("damped", vectorized(lambda values: numpy.log1p(values), "double"))


def _register_tables(spark: SparkSession, data: Path, size: str) -> None:
    folder = data / size
    schema = ", ".join(f"{name} {kind}" for name, kind in FLAT_COLUMNS.items())
    for name, frame in {
        "events": spark.read.parquet(str(folder / "events")),
        "users": spark.read.parquet(str(folder / "users")),
        "events_csv": spark.read.csv(str(folder / "csv"), schema, header=True),
        "events_json": spark.read.json(str(folder / "json"), schema),
        "events_delta": spark.read.format("delta").load(str(folder / "delta")),
        "events_iceberg": spark.table(f"stored.db.`{size}`"),
    }.items():
        frame.createOrReplaceTempView(name)


def _run(spark: SparkSession, text: str, outcome: Outcome) -> None:
    try:
        for statement in re.findall(r"(?m)^-- before: (.*)", text):
            spark.sql(statement)
        start = time.perf_counter()
        rows = [spark.sql(statement).collect() for statement in _statements(text)][-1]
        outcome.seconds.append(time.perf_counter() - start)
        written = re.search(r"(ice\.db\.)?\bresult\b", text)
        if written and outcome.rows is None:
            with conf(spark, ACCELERATORS_OFF):
                rows = spark.sql(
                    f"SELECT count(*), sum(hash(to_json(struct(*)))) FROM {written[0]}"
                ).collect()
        if outcome.rows is None:
            outcome.rows = [list(row) for row in rows]
    except (PySparkException, Py4JError) as error:
        outcome.seconds.append(math.inf)
        outcome.failure = " ".join(str(error).split())[:300]
    for leftover in ("TABLE IF EXISTS result", "TABLE IF EXISTS ice.db.result PURGE", "VIEW IF EXISTS hot"):
        spark.sql(f"DROP {leftover}")
