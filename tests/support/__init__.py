"""Helpers for tests that run Spark."""

from support.answers import Answer, answer, error_class, plain
from support.child import run_in_child
from support.parity import CONSTANTS_OFF, INSTR_OFF, STOCK, assert_native, assert_parity, assert_same
from support.paths import ROOT, cache_folder, plugin_jar, rust_tool, scala_version, spark_line, support_jar
from support.plans import is_native
from support.session import NATIVE_WRITES, conf, native_memory, session_settings, start_session

__all__ = [
    "CONSTANTS_OFF",
    "INSTR_OFF",
    "NATIVE_WRITES",
    "ROOT",
    "STOCK",
    "Answer",
    "answer",
    "assert_native",
    "assert_parity",
    "assert_same",
    "cache_folder",
    "conf",
    "error_class",
    "is_native",
    "native_memory",
    "plain",
    "plugin_jar",
    "run_in_child",
    "rust_tool",
    "scala_version",
    "session_settings",
    "spark_line",
    "start_session",
    "support_jar",
]
