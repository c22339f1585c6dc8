"""Tasks share an executor's native memory: what stock Spark finishes finishes, and the memory comes back."""

import sys

import pytest

from support import run_in_child

pytestmark = [pytest.mark.full, pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")]

DEFAULT_MEMORY = {
    "spark.master": "local[8]",
    "spark.driver.memory": "1g",
    "spark.sql.shuffle.partitions": "8",
    # Each small file gets a task of its own.
    "spark.sql.files.openCostInBytes": "1g",
    "spark.sql.files.maxPartitionBytes": "1g",
}
RESIDENT_HEAP = {"spark.driver.extraJavaOptions": "-Xms1g -XX:+AlwaysPreTouch -XX:TieredStopAtLevel=1"}


def budget(size):
    return {"spark.firesteel.memory": size}


def off_heap(size):
    return {
        "spark.memory.offHeap.enabled": "true",
        "spark.memory.offHeap.size": size,
        "spark.unsafe.exceptionOnMemoryLeak": "true",
    }


@pytest.mark.parametrize(
    ("call", "settings"),
    [
        ("scan_dictionaries(spark, 120)", {}),
        ("scan_dictionaries(spark, 40)", off_heap("128m")),
        ("scan_embeddings(spark)", {"spark.master": "local[2]"}),
        ("sort_below_window(spark)", off_heap("160m")),
        ("sort_below_window(spark)", off_heap("160m") | {"spark.firesteel.operator.window": "false"}),
        ("explode_a_huge_array(spark)", budget("512m")),
        ("count_distinct(spark)", {}),
        ("share_a_large_broadcast(spark)", {}),
        ("share_a_large_broadcast(spark)", off_heap("512m")),
        ("give_memory_back(spark)", RESIDENT_HEAP),
        ("mixed_queries(spark, 500)", budget("32m")),
        ("meet_at_a_barrier(spark)", budget("64m")),
        ("kill_waiting_tasks(spark)", budget("64m")),
    ],
)
def test_work(call, settings):
    script = f"from spark import memory_child as child\nchild.{call}\nchild.assert_nothing_held(spark)"
    run_in_child(script, DEFAULT_MEMORY | settings, timeout=1800)
