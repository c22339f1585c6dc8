"""Firesteel for PySpark: `enable` adds the plugin, `report` explains it, `Dataset` feeds a training loop."""

from typing import TYPE_CHECKING

from firesteel._batches import batches
from firesteel._jars import jar_path
from firesteel._report import Operator, Report, report
from firesteel._session import enable

if TYPE_CHECKING:
    from firesteel._dataset import Dataset

__all__ = ["Dataset", "Operator", "Report", "batches", "enable", "jar_path", "report"]


def __getattr__(name: str) -> object:
    # It imports torch, which takes seconds.
    if name == "Dataset":
        from firesteel._dataset import Dataset

        return Dataset
    raise AttributeError(f"module 'firesteel' has no attribute {name!r}")
