"""Firesteel for PySpark: `enable` adds the plugin, `report` explains it, `batches` feeds a training loop."""

from firesteel._batches import batches
from firesteel._jars import jar_path
from firesteel._report import Operator, Report, report
from firesteel._session import enable

__all__ = ["Operator", "Report", "batches", "enable", "jar_path", "report"]
