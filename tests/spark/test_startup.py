"""Settings that apply as Spark starts, and a library that cannot start. Each test has its own JVM."""

import json
import re
import zipfile

import pytest

from spark.helpers import write
from support import run_in_child, scala_version, spark_line

LOCAL_CLUSTER = {"spark.master": "local-cluster[1,1,1024]", "spark.driver.extraClassPath": None}
SHORT_LIVED = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
CLUSTER_ENV = {"SPARK_SCALA_VERSION": scala_version()}


@pytest.fixture
def small(tmp_path):
    return write(tmp_path / "small.parquet", {"s": ["a", "b", "b"]})


def report(script, settings, **options):
    """Runs a child that prints one JSON value, and returns that value and Spark's log."""
    result = run_in_child(
        "import json\n" + "\n".join(map(str.strip, script.splitlines())), settings, **options
    )
    return json.loads(result.stdout.splitlines()[-1]), result.stderr


def ask(path):
    return f"""
        result = support.answer(spark, "SELECT count(DISTINCT s) FROM parquet.`{path}`")
        print(json.dumps([result.rows, result.message, result.plan]))"""


def exhaust_then_recover(small, large):
    return f"""
        spark.conf.set("spark.sql.files.ignoreCorruptFiles", "true")
        failure = support.answer(spark, "SELECT max(length(s)) FROM parquet.`{large}`")
        later = support.assert_parity(spark, "SELECT * FROM parquet.`{small}`")
        held = support.native_memory(spark).reservedBytes()"""


@pytest.fixture
def large(tmp_path):
    return write(tmp_path / "large.parquet", {"s": ["x" * 40_000_000]})


@pytest.mark.full
def test_unknown_settings_are_warned_of_once_and_other_plugins_start(small):
    settings = {
        "spark.firesteel.memroy": "1g",
        "spark.firesteel.operator.join": "false",
        "spark.plugins": "firesteel.FiresteelPlugin,firesteel.testing.UsersPlugin",
    }
    script = f"""
        spark.sql("SET spark.firesteel.expression.upper=false")
        spark.sql("SET spark.firesteel.expression.Lower=false")
        assert spark.conf.get("spark.usersPlugin.started") == "true"
        {ask(small)}
        {ask(small)}"""
    (rows, _, plan), log = report(script, settings)
    assert (rows, "FiresteelScan" in plan) == ([[2]], True)
    assert re.findall(r"(\S+) is not a setting .* The nearest is (\S+)\.", log) == [
        ("spark.firesteel.memroy", "spark.firesteel.memory"),
        ("spark.firesteel.expression.upper", "spark.firesteel.expression.Upper"),
    ]


@pytest.mark.full
def test_budget_cpu_level_logging_and_the_users_extension(small, large):
    settings = {
        "spark.firesteel.memory": "16m",
        "spark.firesteel.cpuLevel": "baseline",
        "spark.sql.extensions": "firesteel.testing.UsersExtension",
    }
    script = f"""
        log4j = spark._jvm.org.apache.logging.log4j
        log4j.core.config.Configurator.setLevel("firesteel.native", log4j.Level.DEBUG)
        {exhaust_then_recover(small, large)}
        applied = spark._jvm.firesteel.testing.UsersExtension.wasApplied()
        print(json.dumps([failure.error, failure.message, held, applied]))"""
    (error, message, held, applied), log = report(script, settings)
    assert (error, held, applied) == ("UNABLE_TO_ACQUIRE_MEMORY", 0, True)
    assert "large.parquet" in message
    assert "Raise spark.firesteel.memory" in message
    assert "DEBUG native" in log
    assert "with the baseline kernels" in log


@pytest.mark.full
def test_off_heap_pool(small, large):
    settings = {
        "spark.memory.offHeap.enabled": "true",
        "spark.memory.offHeap.size": "16m",
        "spark.unsafe.exceptionOnMemoryLeak": "true",
    }
    script = f"""{exhaust_then_recover(small, large)}
        in_use = spark._jvm.firesteel.testing.Environment.offHeapBytesInUse()
        print(json.dumps([failure.message, held, in_use]))"""
    (message, held, in_use), _ = report(script, settings)
    assert "Raise spark.memory.offHeap.size" in message
    assert (held, in_use) == (0, 0)


@pytest.mark.full
@pytest.mark.every_line
def test_cluster_with_the_jar_given_only_by_jars(small, jar, tmp_path):
    bad = write(tmp_path / "bad.parquet", {"s": [1.5]})
    settings = LOCAL_CLUSTER | {"spark.jars": None, "spark.executor.extraJavaOptions": SHORT_LIVED}
    script = f"""
        result = support.answer(spark, "SELECT s, count(*) FROM parquet.`{small}` GROUP BY s")
        failure = support.answer(spark, lambda: spark.read.schema("s INT").parquet("{bad}"))
        profile = spark._jsc.sc().resourceProfileManager().defaultResourceProfile()
        overhead = profile.executorResources().get("memoryOverhead")
        megabytes = overhead.get().amount() if overhead.isDefined() else None
        print(json.dumps([result.rows, support.is_native(result.plan), failure.message, megabytes]))"""
    env = CLUSTER_ENV | {"PYSPARK_SUBMIT_ARGS": f"--jars {jar} pyspark-shell"}
    (rows, native, message, overhead), _ = report(script, settings, env=env)
    assert (sorted(rows), native) == ([["a", 1], ["b", 2]], True)
    assert "stored as DOUBLE, requested as INT" in message
    assert overhead == (None if spark_line() < "4.1" else 384 + 512)


def unusable_folder(tmp_path):
    return f"{SHORT_LIVED} -Dfiresteel.tmpdir={tmp_path}/absent"


@pytest.mark.full
def test_library_that_cannot_load_gives_one_warning(small, tmp_path):
    (rows, _, plan), log = report(ask(small), {"spark.driver.extraJavaOptions": unusable_folder(tmp_path)})
    assert rows == [[2]]
    assert "the native library did not start" in plan
    (warning,) = [line for line in log.splitlines() if "Firesteel" in line]
    for part in ("WARN", f"{tmp_path}/absent", "-Dfiresteel.tmpdir=DIR", "Queries run on stock Spark"):
        assert part in warning


@pytest.mark.full
def test_required_library_that_cannot_load_is_fatal(tmp_path):
    settings = {
        "spark.driver.extraJavaOptions": unusable_folder(tmp_path),
        "spark.firesteel.required": "true",
    }
    result = run_in_child("print('started')", settings, check=False)
    assert result.returncode != 0
    assert "started" not in result.stdout
    assert "-Dfiresteel.tmpdir=DIR" in result.stderr


@pytest.mark.full
def test_malformed_value_gives_a_warning(small):
    (rows, _, plan), log = report(ask(small), {"spark.firesteel.memory": "lots"})
    assert (rows, "Firesteel" in plan) == ([[2]], False)
    assert "spark.firesteel.memory must be a size such as 2g, but is 'lots'" in log


@pytest.mark.full
def test_executor_that_cannot_load_tells_the_driver(small, tmp_path):
    gate = tmp_path / "planned"
    # The executor's JVM waits for the file, so the first query is planned before any report.
    pause = f"-XX:+UnlockDiagnosticVMOptions -XX:+PauseAtStartup -XX:PauseAtStartupFile={gate}"
    settings = LOCAL_CLUSTER | {"spark.executor.extraJavaOptions": f"{unusable_folder(tmp_path)} {pause}"}
    script = f"""
        import os, time
        planned = spark.read.schema("s STRING").parquet("{small}")
        support.assert_native(planned)
        while not os.path.exists("{gate}"): time.sleep(0.1)
        os.remove("{gate}")
        early = support.answer(spark, lambda: planned)
        later = support.answer(spark, lambda: spark.read.parquet("{small}"))
        print(json.dumps([early.message, later.rows, support.is_native(later.plan)]))"""
    (message, rows, native), log = report(script, settings, env=CLUSTER_ENV)
    (warning,) = [line for line in log.splitlines() if "Queries run on stock Spark" in line]
    assert warning[warning.index("Firesteel") :].removesuffix(" Queries run on stock Spark.") in message
    assert (len(rows), native) == (3, False)


def copy_jar(jar, target, replace):
    """`replace` gives an entry's new bytes, or None to leave it out."""
    with zipfile.ZipFile(jar) as source, zipfile.ZipFile(target, "w") as copy:
        for name in source.namelist():
            if (data := replace(name, source.read(name))) is not None:
                copy.writestr(name, data)
    return str(target)


@pytest.mark.full
def test_jar_without_this_platforms_library(small, jar, tmp_path):
    bare = copy_jar(jar, tmp_path / "bare.jar", lambda name, data: None if "libfiresteel" in name else data)
    (rows, _, plan), log = report(ask(small), {"spark.jars": bare})
    assert (rows, "Firesteel" in plan) == ([[2]], False)
    assert "this jar has no library for" in log
