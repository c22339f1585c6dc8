"""Operators finish with the right rows when their data outgrows the budget, or fail with a remedy."""

import json
import sys

import pytest

from spark.spilling_child import ROW_BYTES, WORKLOADS
from support import run_in_child

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it watches the JVM through /proc")

MIB = 1 << 20
QUICK_ROWS = 400_000


def observe(tmp_path_factory, expression, settings):
    """The value of `expression`, in a Spark of its own in which `child` is spilling_child."""
    script = f"import json\nfrom spark import spilling_child as child\nprint(json.dumps({expression}))"
    common = {
        "spark.local.dir": str(tmp_path_factory.mktemp("local").resolve()),
        "spark.sql.autoBroadcastJoinThreshold": "-1",
        "spark.sql.adaptive.skewJoin.enabled": "false",
    }
    result = run_in_child(script, common | settings, timeout=1800)
    return json.loads(result.stdout.splitlines()[-1])


def assert_right_and_spilled(name, seen, rows):
    assert seen["spilled"] > 0, seen["plan"]
    if name == "aggregate":
        assert seen["rows"] == [[rows, sum(range(rows)) + sum(range(rows // 10))]]
    elif name == "collect":
        assert seen["rows"] == [[rows, rows, 1000 * (rows - 1) / 2]]
    elif name == "join":
        assert seen["rows"] == [[rows + 1000, rows]]
    elif name == "window":
        assert seen["plan"].count("FiresteelWindow") == 2
        assert seen["rows"] == [[rows, rows - 50_000, rows]]
    elif name == "heavy_key":
        assert "BuildLeft" in seen["plan"]
        assert seen["rows"] == [[2 * rows + rows // 10 - 1, rows - 10]]
    else:
        # At most one run for each partition, and each starts where the last one ended.
        starts, lengths = zip(*seen["rows"], strict=True)
        assert len(starts) <= 2
        assert [*starts, rows] == [sum(lengths[:index]) for index in range(len(starts) + 1)]


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    steps = f"""dict(work=child.run_workloads(spark, {QUICK_ROWS}), tasks=child.task_metrics(spark),
        files=child.look_at_spills(spark, {QUICK_ROWS}), failures=child.fail_to_spill(spark, {QUICK_ROWS}))"""
    return observe(tmp_path_factory, steps, {"spark.firesteel.memory": "32m"})


@pytest.mark.parametrize("name", WORKLOADS)
def test_spilled_work_gives_the_right_rows(quick, name):
    assert_right_and_spilled(name, quick["work"][name], QUICK_ROWS)


def test_tasks_report_their_spills_and_memory(quick):
    assert quick["tasks"]["spilled"] >= sum(seen["spilled"] for seen in quick["work"].values())
    assert quick["tasks"]["peak"] > 8 * MIB


def test_files_are_in_sparks_folder_and_gone_after_a_failure(quick):
    assert quick["files"]["plain"] == quick["files"]["files"] > 0
    assert quick["files"]["left"] == 0


@pytest.mark.parametrize("fault", ["full", "unwritable"])
def test_failed_spill_names_the_settings(quick, fault):
    assert "spark.local.dir" in quick["failures"][fault]
    assert "spark.firesteel.memory" in quick["failures"][fault]


@pytest.mark.full
def test_encrypted_spills_in_sparks_off_heap_pool(tmp_path_factory):
    settings = {
        "spark.io.encryption.enabled": "true",
        "spark.memory.offHeap.enabled": "true",
        "spark.memory.offHeap.size": "48m",
    }
    steps = f"child.run_workloads(spark, {QUICK_ROWS}), child.look_at_spills(spark, {QUICK_ROWS})"
    work, files = observe(tmp_path_factory, f"[{steps}]", settings)
    for name, seen in work.items():
        assert_right_and_spilled(name, seen, QUICK_ROWS)
    assert files["files"] > 0
    assert files["plain"] == files["left"] == 0


@pytest.mark.full
def test_ten_times_the_budget(tmp_path_factory):
    heap, budget = 1024 * MIB, 96 * MIB
    rows = 8_400_000
    assert rows * ROW_BYTES >= 10 * budget
    settings = {
        "spark.driver.memory": f"{heap // MIB}m",
        "spark.firesteel.memory": f"{budget // MIB}m",
        "spark.driver.extraJavaOptions": None,
    }
    steps = f"[child.run_workloads(spark, {rows}), child.JvmProcess(spark).peak_bytes()]"
    work, peak = observe(tmp_path_factory, steps, settings)
    for name, seen in work.items():
        assert_right_and_spilled(name, seen, rows)
    assert peak <= (heap + budget) * 1.2
