"""Loading and running change no signal, thread or process state, and rude libraries are caught."""

import signal
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
import pytest

import support
from guest import tools
from guest.jvm import changes

JNI_CHECKS = pytest.mark.parametrize("options", [[], ["-Xcheck:jni"]], ids=["plain", "Xcheck:jni"])
NO_DUMPS = {"jstack", "jcmd", "kill -QUIT"}
OTHER_THREADS = {"mask of a thread"} if sys.platform == "linux" else set()


def probed(jvm, probe):
    assert jvm.ask("load", probe) == "ok"
    return jvm, jvm.state()


@JNI_CHECKS
def test_a_bare_load_changes_nothing(plain_jvm, jdk, options, probe, library):
    jvm, before = probed(plain_jvm(*options, jdk=jdk), probe)
    assert jvm.ask("load", library) == "ok"
    assert changes(before, jvm.state()) == set()
    assert jvm.failed_checks() == set()
    assert jvm.jni_warnings() == []


@JNI_CHECKS
def test_scans_failures_and_panics_change_nothing(plain_jvm, jdk, options, probe, ids):
    jvm, before = probed(plain_jvm(*options, jdk=jdk), probe)
    assert jvm.ask("scan", ids) == tools.SCANNED
    assert "on purpose" not in jvm.log, "the panic's message reached stderr"
    assert changes(before, jvm.state()) == set()
    assert jvm.failed_checks() == set()
    assert jvm.jni_warnings() == []


@pytest.fixture(scope="module")
def haystack(tmp_path_factory):
    """Files whose scan is nearly all native work, since the filter keeps one row of each."""
    folder = tmp_path_factory.mktemp("haystack")
    rows = 1_000_000
    table = pa.table({"id": range(rows), "text": ["needle"] + ["needl" * 20] * (rows - 1)})
    pq.write_table(table, folder / "0.parquet", use_dictionary=False, compression="zstd")
    for copy in range(1, 30):
        (folder / f"{copy}.parquet").hardlink_to(folder / "0.parquet")
    return folder


@pytest.mark.parametrize(
    ("jdk_name", "options"),
    [
        ("default", ["-Xcheck:jni"]),
        pytest.param("default", [], marks=pytest.mark.full),
        pytest.param("jdk-8", ["-Xcheck:jni"], marks=[pytest.mark.full, pytest.mark.every_line]),
    ],
    ids=["Xcheck:jni", "plain", "jdk-8"],
)
def test_a_running_spark_query_changes_nothing(
    start, jdk_name, options, spark_line, own_jar, guest_jar, probe, haystack
):
    if jdk_name == "jdk-8" and spark_line != "3.5":
        pytest.skip("only Spark 3.5 runs on JDK 8")
    jdk = tools.default_jdk() if jdk_name == "default" else tools.fetch(jdk_name)
    home = Path(pyspark.__file__).parent
    settings = support.session.LOCAL | {
        "spark.master": "local[1]",
        "spark.plugins": "firesteel.FiresteelPlugin",
        "spark.driver.extraJavaOptions": " ".join([*tools.SHORT_LIVED, *options]),
    }
    command = [home / "bin/spark-submit", *(f"--conf={key}={value}" for key, value in settings.items())]
    command += ["--jars", own_jar, "--class", "Guest", guest_jar]
    # spark-submit replaces itself with the JVM, so the child's process id is the JVM's.
    jvm, before = probed(
        start(command, jdk, JAVA_HOME=str(jdk), SPARK_HOME=str(home), SPARK_LOCAL_IP="127.0.0.1"), probe
    )

    plan = jvm.ask("start-query", haystack).replace("\t", "\n")
    assert support.is_native(plan), plan
    assert changes(before, jvm.state()) == set()
    assert changes(before, jvm.state("task-state")) == set()
    assert jvm.failed_checks(busy_in="firesteel.shim.Natives.next(") == set()
    assert [
        warning for warning in jvm.jni_warnings() if "firesteel" in warning or "\tat " not in warning
    ] == []


@pytest.mark.parametrize(
    ("rudeness", "changed", "failed"),
    [
        # No handler changes here, and the loading thread had SIGQUIT blocked already.
        ("block-quit", OTHER_THREADS, NO_DUMPS),
        ("ignore-quit", {f"signal {signal.SIGQUIT:d}"}, NO_DUMPS),
        ("reset-term", {f"signal {signal.SIGTERM:d}"}, {"shutdown hook"}),
        (
            "take-faults",
            {f"signal {signal.SIGSEGV:d}", f"signal {signal.SIGBUS:d}"},
            {"NullPointerException", "StackOverflowError", "shutdown hook"},
        ),
        ("thread-mask", {"mask"} | OTHER_THREADS, set()),
        ("alternate-stack", {"alternate stack"}, set()),
        ("flush-subnormals", {"floating point"}, set()),
        ("chdir", {"working directory"}, set()),
    ],
)
def test_a_rude_library_is_caught(plain_jvm, probe, rude, rudeness, changed, failed):
    jvm, before = probed(plain_jvm(RUDENESS=rudeness), probe)
    assert jvm.ask("load", rude) == "ok"
    assert changes(before, jvm.state()) == changed
    assert jvm.failed_checks(expected=failed) == failed


def test_a_misuse_of_jni_is_caught(plain_jvm, rude):
    jvm = plain_jvm("-Xcheck:jni", RUDENESS="bad-jni")
    assert jvm.ask("load", rude) == "ok"
    assert "exception pending" in " ".join(jvm.jni_warnings())
