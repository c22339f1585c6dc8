"""The application's report covers commands on tables, and tells the libraries' work from the user's."""

import subprocess

import pytest

import firesteel
from support import ROOT


def test_a_merge_is_in_the_applications_report(spark, delta):
    def seconds():
        return {it.name: it.seconds for it in firesteel.report(spark).costs}

    spark.sql(f"CREATE TABLE {delta} USING delta AS SELECT id, string(id) AS s FROM range(100)")
    before = seconds()
    spark.sql(f"""MERGE INTO {delta} t USING (SELECT id FROM range(9)) u ON t.id = u.id
        WHEN MATCHED THEN UPDATE SET s = soundex(t.s)""")
    grown = {name for name, after in seconds().items() if after > before.get(name, 0)}
    assert {"Firesteel", "write", "Delta Lake", "soundex"} <= grown
    assert not [name for name in grown if "Delta Table State" in name]


@pytest.mark.full
def test_scripts_run_reads_both_formats(spark, spark_line, delta, iceberg):
    tables = []
    for name, table in {"delta": delta, "iceberg": iceberg}.items():
        spark.sql(f"CREATE TABLE {table} USING {name} AS SELECT id FROM range(10)")
        (location,) = spark.sql(f"DESCRIBE EXTENDED {table}").where("col_name = 'Location'").collect()
        tables += ["--table", f"{name}={location.data_type.removeprefix('file:')}"]
    command = [
        ROOT / "scripts/run",
        "--spark",
        spark_line,
        *tables,
        "SELECT * FROM delta JOIN iceberg USING (id)",
    ]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for text in ("FiresteelScan delta", "FiresteelScan iceberg", "the same 10 rows"):
        assert text in printed
