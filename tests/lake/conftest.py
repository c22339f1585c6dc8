"""A session with Delta Lake and Iceberg, which come from `--jars` as the plugin does."""

import uuid

import pytest

import support
from support.lake import DELTA, delta_jars, iceberg_jars, lake_settings


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    if support.spark_line() not in DELTA:
        pytest.skip("neither library has a release for this Spark")
    scratch = tmp_path_factory.mktemp("lake")
    jars = ",".join(map(str, [support.plugin_jar(), *delta_jars(), *iceberg_jars()]))
    settings = support.session_settings(scratch) | lake_settings(scratch / "iceberg") | {"spark.jars": jars}
    session = support.start_session(settings)
    yield session
    session.stop()


@pytest.fixture
def delta(tmp_path):
    """The name of a Delta table that does not exist yet."""
    return f"delta.`{tmp_path}/table`"


@pytest.fixture
def iceberg():
    """The same for Iceberg."""
    return f"ice.db.t{uuid.uuid4().hex}"
