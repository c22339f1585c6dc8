"""How large an executor's budget is under each cluster manager."""

import pytest

from support import run_in_child, scala_version, support_jar

pytestmark = pytest.mark.every_line

MIB = 2**20
OWN, OVERHEAD = "spark.firesteel.memory", "spark.executor.memoryOverhead"
YARN = {"spark.master": "yarn"}


@pytest.mark.parametrize(
    ("settings", "from_4_1", "earlier"),
    [
        ({"spark.master": "local[2]"}, (4096, OWN), (4096, OWN)),
        ({"spark.master": "spark://master", OWN: "1g"}, (1024, OWN), (1024, OWN)),
        (YARN, (4096, OWN), (409.5, OVERHEAD)),
        (YARN | {OVERHEAD: "10g"}, (4096, OWN), (4096, OWN)),
        (YARN | {OVERHEAD: "2g", OWN: "1536m"}, (1536, OWN), (1536, OWN)),
        ({"spark.master": "k8s://api", OVERHEAD: "1024", OWN: "3g"}, (3072, OWN), (1024, OVERHEAD)),
    ],
)
def test_budget_of_an_8_gb_executor(spark, spark_line, settings, from_4_1, earlier):
    conf = spark._jvm.org.apache.spark.SparkConf(False).set("spark.executor.memory", "8g")
    for key, value in settings.items():
        conf.set(key, value)
    size = spark._jvm.firesteel.spark.runtime.memory.BudgetSize.of(conf, 8192 * MIB)
    assert (size.bytes() / MIB, size.setting()) == (earlier if spark_line < "4.1" else from_4_1)


@pytest.mark.parametrize(
    ("settings", "requests", "from_4_1", "earlier"),
    [
        # Spark 4.1 hands the default profile's raised overhead down. Earlier ones take a tenth of the heap.
        (YARN, {"memory": "32g"}, (384 + 1024) / 2, 3276 / 2),
        (YARN, {"memory": "32g", "memoryOverhead": "8g"}, 4096, 4096),
        (YARN, {"memory": "32g", "memoryOverhead": "40g"}, 16384, 16384),
        (YARN | {OWN: "3g"}, {"memory": "32g", "memoryOverhead": "2g"}, 2048, 2048),
        ({"spark.master": "spark://master"}, {"memory": "32g"}, 16384, 16384),
    ],
)
def test_budget_of_a_32_gb_profile_beside_a_2_gb_default(
    spark, spark_line, settings, requests, from_4_1, earlier
):
    resource, sizing = (
        spark._jvm.org.apache.spark.resource,
        spark._jvm.firesteel.spark.runtime.memory.BudgetSize,
    )
    conf = spark._jvm.org.apache.spark.SparkConf(False).set("spark.executor.memory", "2g")
    for key, value in settings.items():
        conf.set(key, value)
    executors = resource.ExecutorResourceRequests()
    for name, amount in requests.items():
        getattr(executors, name)(amount)
    sizing.addToOverhead(conf)
    overhead = sizing.overheadOf(resource.ResourceProfileBuilder().require(executors).build(), conf)
    sizing.setProfileOverhead(conf, overhead.get())
    assert sizing.of(conf, 32768 * MIB).bytes() / MIB == (earlier if spark_line < "4.1" else from_4_1)


@pytest.mark.full
def test_an_executor_learns_the_overhead_of_its_profile():
    script = """
        from pyspark.resource import ExecutorResourceRequests, ResourceProfileBuilder
        key = "spark.firesteel.internal.profileOverhead"
        call = f"reflect('firesteel.testing.Environment', 'setting', '{key}')"
        asked = spark.range(0, 1, 1, 1).selectExpr(call)
        assert asked.collect()[0][0] == "unset"
        requests = ExecutorResourceRequests().cores(1).memory("900m").memoryOverhead("777m")
        profile = ResourceProfileBuilder().require(requests).build
        assert asked.rdd.map(lambda row: row[0]).withResources(profile).collect() == ["777"]"""
    settings = {
        "spark.master": "local-cluster[1,2,2048]",
        "spark.executor.cores": "1",
        "spark.executor.memory": "800m",
        "spark.executor.extraClassPath": str(support_jar()),
        "spark.dynamicAllocation.enabled": "true",
        "spark.dynamicAllocation.shuffleTracking.enabled": "true",
        "spark.dynamicAllocation.minExecutors": "1",
        "spark.dynamicAllocation.maxExecutors": "1",
    }
    run_in_child(script, settings, env={"SPARK_SCALA_VERSION": scala_version()}, timeout=150)
