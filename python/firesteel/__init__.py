"""Firesteel for PySpark: `enable` adds the plugin to a session, and `batches` feeds a training loop."""

from firesteel._batches import batches
from firesteel._jars import jar_path
from firesteel._session import enable

__all__ = ["batches", "enable", "jar_path"]
