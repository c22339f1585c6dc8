"""What the jar holds, and which releases of Spark it runs on."""

import os
import re
import sys
import zipfile
from pathlib import Path

import pyspark
import pytest

import support
from support.downloads import python_package
from support.session import SHORT_LIVED_JVM

# The newest of each line is the one that all other tests use.
OLDER_BY_LINE = {"3.5": ["3.5.0", "3.5.1"], "4.0": ["4.0.0"], "4.1": ["4.1.0"], "4.2": ["4.2.0"], "4.3": []}
OLDER_RELEASES = OLDER_BY_LINE[support.spark_line()]
OTHER_JARS = [
    jar
    for jar in sorted(support.ROOT.glob("dist/firesteel-spark*.jar"))
    if f"spark{support.spark_line()}_" not in jar.name
]


def test_it_is_small_and_shades_what_it_bundles(jar):
    with zipfile.ZipFile(jar) as archive:
        files = [name for name in archive.namelist() if not name.endswith("/")]
    assert jar.stat().st_size < 30_000_000
    assert [name for name in files if "firesteel/" not in name and not name.startswith("META-INF/")] == []
    assert any(name.startswith("firesteel/shaded/protobuf/") for name in files)
    assert any(name.startswith("firesteel/shaded/gson/") for name in files)


def test_what_needs_no_spark_is_compiled_for_java_8(jar):
    java_8 = 52
    with zipfile.ZipFile(jar) as archive:
        classes = filter(
            re.compile(r"firesteel/(shim|tools|plan|shaded)/.*\.class").fullmatch, archive.namelist()
        )
        major_versions = {int.from_bytes(archive.read(name)[6:8], "big") for name in classes}
    assert max(major_versions) == java_8


def test_it_carries_its_dependencies_licences(jar):
    with zipfile.ZipFile(jar) as archive:
        index = archive.read("META-INF/licenses/INDEX").decode().splitlines()
        files = [name for name in archive.namelist() if not name.endswith("/")]
    licences = dict(line.split(" ", 1) for line in index)
    assert {"parquet", "jni", "zstd-sys", "protobuf", "gson"} <= {name.rsplit("-", 1)[0] for name in licences}
    with_text = {name.split("/")[2] for name in files if name.startswith("META-INF/licenses/")}
    # META-INF/LICENSE is the text of Apache-2.0.
    assert [name for name in licences.keys() - with_text if "Apache-2.0" not in licences[name]] == []
    assert "META-INF/LICENSE" in files


def linkage_faults(user, jar, spark_home):
    class_path = os.pathsep.join(map(str, [jar, support.support_jar(), spark_home / "jars/*"]))
    command = ["java", *SHORT_LIVED_JVM.split(), "-cp", class_path, "firesteel.testing.Linkage", jar]
    *faults, summary = user.run(command).stdout.splitlines()
    assert int(summary.split()[1]) > 300
    return faults


@pytest.mark.every_line
def test_it_links_against_this_spark(user, jar):
    assert linkage_faults(user, jar, Path(pyspark.__path__[0])) == []


@pytest.mark.parametrize("other", OTHER_JARS, ids=lambda jar: jar.name)
def test_another_lines_jar_does_not_link(user, other):
    assert linkage_faults(user, other, Path(pyspark.__path__[0])) != []


@pytest.mark.full
@pytest.mark.parametrize("other", OTHER_JARS, ids=lambda jar: jar.name)
def test_another_lines_jar_names_the_right_one_and_leaves_spark_working(jar, other, user):
    script = f"""
        frame = spark.read.parquet("{user.folder}/data").groupBy("label").count()
        print(len(frame.collect()), support.is_native(frame))
        import firesteel
        for call in (
            lambda: spark.read.format("firesteel").load("{user.folder}/data"),
            lambda: firesteel.batches(frame),
        ):
            try:
                call()
            except Exception as error:
                print("It needs the jar" in str(error))"""
    result = support.run_in_child(script, {"spark.jars": str(other)})
    assert result.stdout.split() == ["3", "False", "True", "True"]
    assert f"but this is Spark {pyspark.__version__}" in result.stderr
    assert f"It needs the jar {jar.name}" in result.stderr
    assert "NoSuchMethodError" not in result.stderr


@pytest.mark.full
@pytest.mark.every_line
@pytest.mark.parametrize("version", OLDER_RELEASES)
def test_it_links_against_an_older_patch_release(user, jar, version):
    assert linkage_faults(user, jar, python_package(f"pyspark=={version}") / "pyspark") == []


@pytest.mark.full
@pytest.mark.every_line
@pytest.mark.parametrize("version", OLDER_RELEASES)
def test_it_gives_the_rows_of_an_older_patch_release(user, version):
    site = python_package(f"pyspark=={version}")
    tests = [support.ROOT / "tests/spark" / name for name in ("test_cases.py", "test_tpch.py")]
    result = user.run(
        [sys.executable, "-m", "pytest", "--basetemp", user.folder / "inner", *tests],
        PYTHONPATH=str(site),
        SPARK_HOME=str(site / "pyspark"),
    )
    assert f"Spark: {version}" in result.stdout
