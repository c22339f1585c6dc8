"""The random programs, on Delta and Iceberg tables with deleted rows. FIRESTEEL_SEEDS chooses other seeds."""

import pytest

from support import assert_parity
from support.lake import coordinates
from support.random_programs.assertions import assert_programs_agree
from support.random_programs.tables import NAMES, create_tables, move_into_lake
from support.seeds import chosen_seeds


@pytest.fixture(scope="module", autouse=True)
def views(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    create_tables(spark, folder)
    move_into_lake(spark, folder)
    scans = ("DeltaScan", "IcebergScan") if coordinates("iceberg") else "DeltaScan"
    assert_parity(spark, "SELECT * FROM facts JOIN dims USING (id)", native=scans)
    yield
    for name in NAMES:
        spark.catalog.dropTempView(name)


@pytest.mark.parametrize("seeds", [range(10), pytest.param(range(10, 100), marks=pytest.mark.full)], ids=str)
def test_programs(spark, seeds):
    assert_programs_agree(spark, chosen_seeds() or seeds)
