"""Tells a Spark session that this process has inherited from one that it started."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_inherited_gateway: Any = None


def _note_fork() -> None:
    global _inherited_gateway
    context = getattr(sys.modules.get("pyspark"), "SparkContext", None)
    _inherited_gateway = getattr(context, "_gateway", None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def check_not_forked(session: SparkSession) -> None:
    """A forked process shares Py4J's sockets with its parent, and one call would garble both."""
    if _inherited_gateway is not None and session.sparkContext._gateway is _inherited_gateway:
        raise RuntimeError(
            "A forked process, such as a DataLoader's worker, cannot use its parent's Spark session. "
            "Make a firesteel.Dataset in the main process, and give the DataLoader that."
        )
