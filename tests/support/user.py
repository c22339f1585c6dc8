"""A new user's folder and shell, which know nothing of the checkout."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from support.child import run_with_descendants
from support.session import LOCAL, SHORT_LIVED_JVM

QUERY = "SELECT label, count(*) FROM parquet.`data` GROUP BY label"
# Spark's shells print tables in different ways, so this gives one word.
IS_NATIVE = f"SELECT concat('native=', count_if(native) > 3) FROM firesteel_report('{QUERY}')"


class User:
    """Has `data/`, a small training set, and a Spark configuration that stays on loopback."""

    def __init__(self, folder: Path):
        self.folder = folder
        (folder / "data").mkdir()
        vectors = pa.array([[0.5, 1.0, row] for row in range(300)], pa.list_(pa.float32()))
        columns = {"id": range(300), "label": [row % 3 for row in range(300)], "emb000": vectors}
        pq.write_table(pa.table(columns), folder / "data/a.parquet")
        (folder / "conf").mkdir()
        settings = LOCAL | {"spark.driver.extraJavaOptions": f"{SHORT_LIVED_JVM} -Duser.home={folder}"}
        lines = [f"{key} {value}\n" for key, value in settings.items()]
        (folder / "conf/spark-defaults.conf").write_text("".join(lines))

    def run(
        self, command: Sequence[str | Path], stdin: str = "", *, check: bool = True, **env: str
    ) -> subprocess.CompletedProcess[str]:
        hidden = ("PYSPARK_GATEWAY", "PYTHONPATH")
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(hidden)}
        own = {"SPARK_CONF_DIR": str(self.folder / "conf"), "SPARK_LOCAL_IP": "127.0.0.1"}
        return run_with_descendants(
            list(map(str, command)), self.folder, inherited | own | env, 1800, stdin=stdin, check=check
        )
