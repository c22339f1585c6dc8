"""A session with Delta Lake and Iceberg, which come from `--jars` as the plugin does."""

import uuid

import pytest

import support
from support.lake import coordinates, delta_jars, iceberg_jars, lake_settings


@pytest.fixture(autouse=True)
def _needs_its_library(request):
    if not coordinates("iceberg") and "iceberg" in " ".join([request.node.nodeid, *request.fixturenames]):
        pytest.skip("Iceberg has no release for this Spark")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    if not coordinates("delta"):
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
