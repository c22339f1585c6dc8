"""Firesteel for PySpark.

`enable` adds the plugin, `report` explains it, `compare` checks it, and `Dataset` feeds a training loop.
"""

from typing import TYPE_CHECKING

from firesteel._batches import batches
from firesteel._compare import Comparison, Difference, compare
from firesteel._jars import jar_path
from firesteel._report import Cost, Operator, Report, report
from firesteel._session import enable

if TYPE_CHECKING:
    from firesteel._dataset import Dataset

__all__ = [
    "Comparison",
    "Cost",
    "Dataset",
    "Difference",
    "Operator",
    "Report",
    "batches",
    "compare",
    "enable",
    "jar_path",
    "report",
]


def __getattr__(name: str) -> object:
    # It imports torch, which takes seconds.
    if name == "Dataset":
        from firesteel._dataset import Dataset

        return Dataset
    raise AttributeError(f"module 'firesteel' has no attribute {name!r}")
