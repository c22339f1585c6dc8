"""Adds the plugin to a session that is yet to start."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from firesteel._jars import jar_path

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

PLUGIN = "firesteel.FiresteelPlugin"
_JARS = "spark.jars"
_PLUGINS = "spark.plugins"
_SUBMIT_ARGS = "PYSPARK_SUBMIT_ARGS"


def enable(builder: SparkSession.Builder | None = None) -> SparkSession.Builder:
    """Adds Firesteel's jar and plugin to those that `builder` already has, and returns it.

        spark = firesteel.enable(SparkSession.builder.master("local[*]")).getOrCreate()

    Raises RuntimeError if it is too late for that, as under spark-submit without `--jars`.
    """
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    builder = SparkSession.builder if builder is None else builder
    options = builder._options
    if "spark.remote" in options or "SPARK_REMOTE" in os.environ:
        raise RuntimeError(f"With Spark Connect, the server loads Firesteel. Start it with: {_flags()}")

    if SparkContext._gateway is None and "PYSPARK_GATEWAY_PORT" not in os.environ:
        defaults = _spark_defaults()
        for key, item in {_JARS: str(jar_path()), _PLUGINS: PLUGIN}.items():
            builder = builder.config(key, _with(options.get(key, defaults.get(key, "")), item))
            _extend_submit_args(key, item)
        return builder

    SparkContext._ensure_initialized()
    jvm: Any = SparkContext._jvm
    context = SparkContext._active_spark_context
    if not is_loadable(jvm):
        raise RuntimeError(f"The JVM is already running, so no jar can be added. Start it with: {_flags()}")
    if context is not None and PLUGIN not in _items(context.getConf().get(_PLUGINS) or ""):
        raise RuntimeError(f"Spark is already running without the plugin. Start it with: {_flags()}")
    plugins = options.get(_PLUGINS, jvm.java.lang.System.getProperty(_PLUGINS, ""))
    return builder.config(_PLUGINS, _with(plugins, PLUGIN))


def is_loadable(jvm: Any) -> bool:
    loader = jvm.java.lang.Thread.currentThread().getContextClassLoader()
    return loader.getResource(PLUGIN.replace(".", "/") + ".class") is not None


def _flags() -> str:
    return f"--jars {shlex.quote(str(jar_path()))} --conf {_PLUGINS}={PLUGIN}"


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _with(text: str, item: str) -> str:
    return ",".join(dict.fromkeys([*_items(text), item]))


def _spark_defaults() -> dict[str, str]:
    """The settings in spark-defaults.conf, which those of a builder replace."""
    import pyspark

    home = os.environ.get("SPARK_HOME") or Path(pyspark.__file__).parent
    file = Path(os.environ.get("SPARK_CONF_DIR") or Path(home, "conf"), "spark-defaults.conf")
    if not file.is_file():
        return {}
    text = re.sub(r"\\\n[ \t]*", "", file.read_text(errors="replace"))
    return dict(re.findall(r"(?m)^[ \t]*(spark\.[^\s=:]+)[ \t=:]+(.*)$", text))


def _extend_submit_args(key: str, item: str) -> None:
    """A list that is given in this variable replaces the builder's, so it needs the item too."""
    words = shlex.split(os.environ.get(_SUBMIT_ARGS, ""))
    prefixes = [f"{key}=", f"--conf={key}=", *(["--jars="] if key == _JARS else [])]

    def extended(previous: str, word: str) -> str:
        if key == _JARS and previous == "--jars":
            return _with(word, item)
        prefix = next((prefix for prefix in prefixes if word.startswith(prefix)), None)
        return word if prefix is None else prefix + _with(word.removeprefix(prefix), item)

    changed = list(map(extended, ["", *words], words))
    if changed != words:
        os.environ[_SUBMIT_ARGS] = shlex.join(changed)
