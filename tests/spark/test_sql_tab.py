"""What Spark's web UI is given to show."""

import json
import re

import pytest

from support import run_in_child

pytestmark = [pytest.mark.full, pytest.mark.every_line]

SCRIPT = """
import json, urllib.request
spark.read.parquet("{path}").where("id > 600000").groupBy("a").count().where("count > 1").collect()
spark._jsc.sc().listenerBus().waitUntilEmpty()
api = f"{{spark.sparkContext.uiWebUrl}}/api/v1/applications/{{spark.sparkContext.applicationId}}"
direct = urllib.request.build_opener(urllib.request.ProxyHandler({{}}))
print(json.dumps([json.load(direct.open(f"{{api}}/{{page}}")) for page in ("sql", "stages?status=complete")]))
"""


def test_nodes_and_stages_have_their_metrics(noise):
    settings = {"spark.ui.enabled": "true", "spark.ui.port": "0", "spark.firesteel.memory": "40m"}
    queries, stages = json.loads(run_in_child(SCRIPT.format(path=noise), settings).stdout.splitlines()[-1])

    def shown(node_name, metric_name):
        nodes = [node for node in queries[-1]["nodes"] if node["nodeName"] == node_name]
        texts = [it["value"] for node in nodes for it in node["metrics"] if it["name"] == metric_name]
        return max(float(text.splitlines()[-1].split()[0].replace(",", "")) for text in texts)

    assert shown("FiresteelScan parquet", "row groups skipped by statistics") == 2
    for name in ("number of output rows", "scan time", "bytes read", "pages decoded", "pages skipped"):
        assert shown("FiresteelScan parquet", name) > 0, name
    for name in ("number of output rows", "time", "peak native memory", "spill size"):
        assert shown("FiresteelAggregate", name) > 0, name
    for name in (
        "inputBytes",
        "shuffleWriteBytes",
        "shuffleReadBytes",
        "diskBytesSpilled",
        "peakExecutionMemory",
    ):
        assert sum(stage[name] for stage in stages) > 0, name


TAB = """
import urllib.request
log4j = spark._jvm.org.apache.logging.log4j
log4j.core.config.Configurator.setLevel("firesteel", log4j.Level.INFO)
markup = "<img src=x onerror=alert(1)>"
spark.sparkContext.setJobDescription(markup)
spark.udf.register(markup, lambda value: value, "long")
spark.read.parquet("{path}").limit(10).selectExpr(f"`{{markup}}`(id)", "soundex(string(id))").collect()
spark._jsc.sc().listenerBus().waitUntilEmpty()
direct = urllib.request.build_opener(urllib.request.ProxyHandler({{}}))
print(direct.open(f"{{spark.sparkContext.uiWebUrl}}/firesteel/").read().decode())
"""


def test_firesteels_tab_shows_names_as_text_and_the_log_has_a_summary(noise):
    result = run_in_child(TAB.format(path=noise), {"spark.ui.enabled": "true", "spark.ui.port": "0"})
    assert "in tasks was native" in result.stdout
    assert "<img src=x" not in result.stdout
    for table in ("firesteel-costs", "firesteel-queries"):
        rows = result.stdout.partition(f'id="{table}"')[2].partition("</table>")[0]
        assert "&lt;img src=x onerror=alert(1)&gt;" in rows
    assert re.search(r"Firesteel: \d+% of .* in tasks was native\.\n +\d+% ", result.stderr)
