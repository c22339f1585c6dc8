"""`pip install` into a new environment gives a native query, and the `firesteel` command."""

import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from support import ROOT, plugin_jar
from support.paths import cache_folder
from support.user import QUERY

pytestmark = pytest.mark.full

APP = f"""
import firesteel
from pyspark.sql import SparkSession
spark = firesteel.enable(SparkSession.builder).getOrCreate()
print(firesteel.report(spark.sql("{QUERY}")))
"""


def install_and_try(user, package):
    env = user.folder / "env"
    user.run([sys.executable, "-m", "venv", "--without-pip", env])
    # PySpark, numpy and pyarrow come from the test environment, which saves 600 MB.
    (site,) = env.glob("lib/*/site-packages")
    (site / "spark.pth").write_text(sysconfig.get_path("purelib"))
    (metadata,) = Path(sysconfig.get_path("purelib")).glob("pyspark-*.dist-info")
    (site / metadata.name).symlink_to(metadata)
    # In the checkout's target folder, Cargo would take the clone's library for that of the working tree.
    target = str(cache_folder() / "pip-target")
    user.run([env / "bin/python", "-m", "pip", "install", "--quiet", package], CARGO_TARGET_DIR=target)

    assert "FiresteelScan parquet (300 rows)" in user.run([env / "bin/python", "-c", APP]).stdout
    assert user.run([env / "bin/firesteel", "jar"]).stdout.startswith(f"{site}/firesteel/jars/")
    assert "self-test" in user.run([env / "bin/firesteel", "doctor"]).stdout
    assert "300 rows" in user.run([env / "bin/firesteel", "inspect", "data"]).stdout
    return [jar.name for jar in site.glob("firesteel/jars/*.jar")]


def test_wheel(user):
    jars = {path.name for path in ROOT.glob("dist/firesteel-spark*.jar")}
    if len(jars) < len(list(ROOT.glob("tests/requirements/spark-*.txt"))):
        pytest.skip("not every Spark line is built")
    user.run(
        [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT], FIRESTEEL_PREBUILT_JARS="dist"
    )
    (wheel,) = user.folder.glob("firesteel-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {"firesteel/py.typed", *(f"firesteel/jars/{jar}" for jar in jars)} <= set(archive.namelist())
    install_and_try(user, wheel)


def test_git_url(user):
    """It builds the last commit, in a clone that pip makes, and for the installed PySpark alone."""
    assert install_and_try(user, f"git+{ROOT.as_uri()}") == [plugin_jar().name]
