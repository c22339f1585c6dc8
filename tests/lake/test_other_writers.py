"""Tables that delta-rs and PyIceberg wrote scan natively, and give the rows that went in."""

import os
import subprocess
import sys

import pytest

from lake.tables import check
from support import assert_parity, conf
from support.downloads import python_package

pytestmark = pytest.mark.full

ROWS = """
import datetime, decimal, sys
import pyarrow as pa
folder = sys.argv[1]
ids = range(1000)
rows = pa.table({
    "id": pa.array(ids, pa.int64()),
    "p": [None if it % 3 == 2 else f"é {it % 3}" for it in ids],
    "d": pa.array([decimal.Decimal(it - 500) / 4 for it in ids], pa.decimal128(9, 2)),
    "ts": pa.array([datetime.datetime(1500 + it, 1, 1) for it in ids], pa.timestamp("us", "UTC")),
    "o": [None if it % 5 == 0 else {"xs": [it, None]} for it in ids],
})
"""
DELTA_RS = """
from deltalake import DeltaTable, write_deltalake
write_deltalake(folder, rows.drop_columns("ts"))
write_deltalake(folder, rows, mode="append", schema_mode="merge")
DeltaTable(folder).delete("id % 10 = 3")
"""
PYICEBERG = """
from pyiceberg.catalog.sql import SqlCatalog
catalog = SqlCatalog("local", uri="sqlite:///:memory:", warehouse=f"file://{folder}")
catalog.create_namespace("db")
table = catalog.create_table("db.t", rows.schema)
table.append(rows)
table.update_spec().add_identity("p").commit()
table.append(rows)
table.delete(f"id in {tuple(range(3, 1000, 10))}")
print(table.metadata_location)
"""
KEPT = sorted(2 * [row for row in range(1000) if row % 10 != 3])


def write(package, script, folder):
    env = os.environ | {"PYTHONPATH": str(python_package(package, with_dependencies=True))}
    command = [sys.executable, "-c", ROWS + script, str(folder)]
    return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def test_delta_rs(spark, tmp_path):
    write("deltalake==1.7.0", DELTA_RS, tmp_path)
    with conf(spark, {"spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED"}):
        found, _ = check(spark, f"delta.`{tmp_path}`", "SELECT * FROM {}", "SELECT id FROM {} WHERE d < 0")
    assert sorted(row[0] for row in found.rows) == KEPT


def test_pyiceberg(spark, tmp_path):
    metadata = write("pyiceberg[sql-sqlite]==0.12.0", PYICEBERG, tmp_path)
    spark.sql(f"CALL ice.system.register_table('db.py', '{metadata}')")
    found = assert_parity(spark, "SELECT * FROM ice.db.py", native="IcebergScan", fails=False)
    assert sorted(row[0] for row in found.rows) == KEPT
