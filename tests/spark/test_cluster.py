"""Stock Spark's rows on a standalone cluster: a master, a worker and two executor JVMs, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pyspark
import pytest

from bench import datasets
from spark.helpers import free_port, wait_until
from support import STOCK, answer, conf, run_in_child, scala_version, support_jar
from support.session import SHORT_LIVED_JVM

pytestmark = [pytest.mark.full, pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")]

SCALE = 0.02
TEXTS = [datasets.tpch_query(number, SCALE) for number in (1, 3, 9, 13, 16, 18, 21)]


def is_listening(port):
    with closing(socket.socket()) as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def daemon(tmp_path):
    """A function that runs a class on Spark's class path until the test ends, and gives its process id."""
    home = Path(pyspark.__path__[0])
    env = os.environ | {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_SCALA_VERSION": scala_version(),
        "JAVA_TOOL_OPTIONS": f"{SHORT_LIVED_JVM} -Dspark.master.rest.enabled=false",
    }

    def start(name, *arguments, **variables):
        log = stack.enter_context((tmp_path / f"{name}.log").open("a"))
        command = [home / "bin/spark-class", name, *map(str, arguments)]
        process = subprocess.Popen(
            command, env=env | variables, stdout=log, stderr=log, start_new_session=True
        )
        stack.callback(process.wait)
        stack.callback(os.killpg, process.pid, signal.SIGKILL)
        return process.pid

    with ExitStack() as stack:
        yield start


@pytest.fixture
def cluster(daemon, tmp_path):
    """The master's URL and the worker's process id."""
    port, local = free_port(), ["--host", "127.0.0.1", "--webui-port", 0]
    url = f"spark://127.0.0.1:{port}"
    daemon("org.apache.spark.deploy.master.Master", *local, "--port", port)
    wait_until(lambda: is_listening(port), seconds=60)
    sizes = ["--cores", 2, "--memory", "2g", "--work-dir", tmp_path / "work"]
    return url, daemon("org.apache.spark.deploy.worker.Worker", *local, *sizes, url)


@pytest.fixture(scope="module")
def stock_rows(spark):
    tables = datasets.tpch(SCALE)
    for table, path in tables.items():
        spark.read.parquet(path).createOrReplaceTempView(table)
    with conf(spark, STOCK):
        rows = [answer(spark, text).rows for text in TEXTS]
    for table in tables:
        spark.catalog.dropTempView(table)
    assert all(rows)
    return rows


def drive(jar, url, expression, settings):
    common = {
        "spark.master": url,
        "spark.jars": None,
        "spark.driver.extraClassPath": None,
        "spark.executor.cores": "1",
        "spark.executor.memory": "800m",
        "spark.executor.extraJavaOptions": SHORT_LIVED_JVM,
        "spark.sql.shuffle.partitions": "6",
        "spark.sql.files.maxPartitionBytes": "1m",
        "spark.sql.autoBroadcastJoinThreshold": "80k",
        "spark.firesteel.keyFilter.minScanSize": "100k",
        "spark.ui.liveUpdate.period": "0",
        "spark.shuffle.io.maxRetries": "0",
    }
    script = f"import json\nfrom spark import cluster_child as child\nprint(json.dumps({expression}))"
    env = {"PYSPARK_SUBMIT_ARGS": f"--jars {jar} pyspark-shell"}
    return json.loads(run_in_child(script, common | settings, env=env, timeout=600).stdout.splitlines()[-1])


def test_same_rows_and_again_with_an_executor_killed(cluster, jar, stock_rows):
    url, worker = cluster
    steps = f"""child.run_queries(spark, {SCALE}, {TEXTS!r}),
        child.lose_an_executor(spark, {TEXTS[-1]!r}, {worker})"""
    assert drive(jar, url, f"[{steps}]", {}) == [stock_rows, stock_rows[-1]]


def test_external_shuffle_service_and_encryption(daemon, cluster, jar, stock_rows):
    port = free_port()
    daemon("firesteel.testing.LoopbackShuffleService", port, SPARK_DIST_CLASSPATH=str(support_jar()))
    wait_until(lambda: is_listening(port), seconds=60)
    settings = {
        "spark.shuffle.service.enabled": "true",
        "spark.shuffle.service.port": str(port),
        "spark.shuffle.readHostLocalDisk": "false",
        "spark.io.encryption.enabled": "true",
    }
    assert drive(jar, cluster[0], f"child.run_queries(spark, {SCALE}, {TEXTS!r})", settings) == stock_rows


def test_write_with_a_speculative_task_and_with_an_executor_killed(daemon, cluster, jar, tmp_path):
    url, worker = cluster
    # Spark runs a second copy of a task only on a host of another name.
    sizes = ["--cores", 1, "--memory", "1g", "--work-dir", tmp_path / "other"]
    daemon("org.apache.spark.deploy.worker.Worker", "--host", "localhost", "--webui-port", 0, *sizes, url)
    settings = {
        "spark.speculation": "true",
        "spark.speculation.quantile": "0.7",
        "spark.speculation.efficiency.enabled": "false",
    }
    outcomes = drive(jar, url, f"child.write_beside_failures(spark, {str(tmp_path)!r}, {worker})", settings)
    assert [rows for rows, _ in outcomes] == [100_000, 8_000_000]
    for _, left in outcomes:
        parts = [f"part-0000{task}-JOB-c000.snappy.parquet" for task in range(4)]
        assert [name for name in left if not name.startswith((".", "_temporary"))] == ["_SUCCESS", *parts]
