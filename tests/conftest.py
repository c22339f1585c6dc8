"""Fixtures and options that all Python tests share."""

import os
from pathlib import Path

import pyspark
import pytest

pytest.register_assert_rewrite("support")

import support  # noqa: E402
from support.downloads import torch_python  # noqa: E402
from support.user import User  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow tests, marked 'full'")


def is_slow(item):
    return item.get_closest_marker("full")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[item for item in items if is_slow(item)])
        items[:] = [item for item in items if not is_slow(item)]


def pytest_report_header():
    return f"Spark: {pyspark.__version__}"


@pytest.fixture(scope="session")
def spark_line():
    """The installed PySpark's line, such as "4.1"."""
    return support.spark_line()


@pytest.fixture(scope="session")
def jar():
    """The packaged plugin for this Spark line."""
    return support.plugin_jar()


@pytest.fixture(scope="session")
def shared():
    """The folder of test files that are kept outside the repository."""
    folder = os.environ.get("FIRESTEEL_SHARED")
    if not folder:
        pytest.skip("FIRESTEEL_SHARED is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """One local session with the plugin loaded. Change its settings only through `support.conf`."""
    session = support.start_session(support.session_settings(tmp_path_factory.mktemp("spark")))
    yield session
    session.stop()


@pytest.fixture
def with_torch():
    """A Python that has torch, and the PYTHONPATH that gives it this one's packages."""
    python = torch_python()
    if python is None:
        pytest.skip("micromamba is not installed, and it fetches torch")
    folders = [support.ROOT / "python", support.ROOT / "tests", Path(pyspark.__file__).parents[1]]
    return python, os.pathsep.join(map(str, folders))


@pytest.fixture
def user(tmp_path):
    return User(tmp_path)
