"""Starting and configuring local Spark sessions."""

import logging
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from py4j.java_gateway import JavaPackage, JVMView
from pyspark.sql import SparkSession

from support.paths import plugin_jar, support_jar

LOCAL = {
    "spark.master": "local[2]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.session.timeZone": "UTC",
}

NATIVE_WRITES = {"spark.firesteel.operator.write": "true"}

# Tests run many tiny queries, which never repay the optimizing compiler.
SHORT_LIVED_JVM = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC"


def session_settings(scratch: Path) -> dict[str, str]:
    """Settings of a test session that keeps its files in `scratch`."""
    # The class path is read lazily, so a rebuild must not reach a running session.
    test_classes = shutil.copy(support_jar(), scratch)
    return LOCAL | {
        "spark.jars": str(plugin_jar()),
        "spark.plugins": "firesteel.FiresteelPlugin",
        "spark.driver.extraClassPath": str(test_classes),
        "spark.driver.extraJavaOptions": f"{SHORT_LIVED_JVM} -Duser.timezone=UTC",
        "spark.driver.memory": "2g",
        # A larger result is fetched over a connection that may have timed out meanwhile.
        "spark.task.maxDirectResultSize": "64m",
        "spark.sql.shuffle.partitions": "2",
        # The files that tests write to read them are parquet-java's. Tests of writes use NATIVE_WRITES.
        "spark.firesteel.operator.write": "false",
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
    }


def start_session(settings: Mapping[str, str]) -> SparkSession:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["PYSPARK_PYTHON"] = sys.executable
    # PySpark 4 logs every failed query with its whole stack, and tests fail queries on purpose.
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        logging.getLogger(name).disabled = True
    _cache_java_names()
    return SparkSession.builder.config(map=dict(settings)).getOrCreate()


@cache
def _cache_java_names() -> None:
    """For each part of a name such as `_jvm.org.apache.spark`, Py4J has the JVM search all its jars again."""
    for namespace in (JVMView, JavaPackage):
        namespace.__getattr__ = cache(namespace.__getattr__)


@contextmanager
def conf(spark: SparkSession, settings: Mapping[str, object]) -> Iterator[None]:
    """Applies session settings, and restores the earlier ones afterwards."""
    earlier = {key: spark.conf.get(key, None) for key in settings}
    try:
        for key, value in settings.items():
            spark.conf.set(key, str(value).lower() if isinstance(value, bool) else str(value))
        yield
    finally:
        for key, text in earlier.items():
            if text is None:
                spark.conf.unset(key)
            else:
                spark.conf.set(key, text)


def native_library(spark: SparkSession, method: str) -> Any:
    """Calls a static method of the shim's `NativeLibrary`, as the tasks of a local session see it."""
    jvm: Any = spark._jvm
    library = jvm.firesteel.testing.Environment.loaderOfTasks().loadClass("firesteel.shim.NativeLibrary")
    return library.getMethod(method, None).invoke(None, None)


def native_memory(spark: SparkSession) -> Any:
    """The shim's `NativeMemory` counters."""
    return native_library(spark, "memory")
