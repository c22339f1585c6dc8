"""scripts/run reads each format, shows the plan that ran, and checks the rows."""

import subprocess

import pytest

from support import ROOT

pytestmark = pytest.mark.full


def run(spark_line, *arguments):
    command = [ROOT / "scripts/run", "--spark", spark_line, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_csv_and_json_are_told_by_their_names(spark_line, tmp_path):
    (tmp_path / "my people.CSV").write_text("id,name\n1,Ann\n2,Bo\n")
    (tmp_path / "visits").mkdir()
    (tmp_path / "visits" / "part-0.jsonl").write_text('{"id": 1}\n{"id": 1}\n')
    for hidden in ("_temporary", ".staging", "_old"):
        (tmp_path / "visits" / hidden).mkdir()
        (tmp_path / "visits" / hidden / "0").touch()
    tables = ["--table", f"p={tmp_path}/my people.CSV", "--table", f"v={tmp_path}/visits"]
    result = run(spark_line, *tables, "SELECT soundex(name), count(*) FROM p JOIN v USING (id) GROUP BY 1")
    assert result.returncode == 0, result.stderr
    for text in (
        "FiresteelScan csv",
        "FiresteelScan json",
        "for soundex: it has no kernel",
        "the same 1 rows",
    ):
        assert text in result.stdout


def test_rows_that_differ_fail_it(spark_line):
    query = "SELECT java_method('java.lang.System', 'nanoTime') FROM region"
    result = run(spark_line, "--scale", "0.01", query)
    assert result.returncode == 1
    assert "The rows DIFFER: 5 are only Spark's" in result.stdout
