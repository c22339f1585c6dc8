"""Finds the jars that come with the package."""

import re
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds its jars, and a source checkout has them where scripts/build puts them.
_FOLDERS = (_PACKAGE / "jars", _PACKAGE.parents[1] / "dist")
_NAME = re.compile(r"firesteel-spark(\d+\.\d+)_[\d.]+-.+\.jar")


def bundled_jars() -> dict[str, Path]:
    """By Spark line, such as "4.1"."""
    for folder in _FOLDERS:
        newest_last = sorted(folder.glob("*.jar"), key=lambda jar: jar.stat().st_mtime)
        if jars := {match[1]: jar for jar in newest_last if (match := _NAME.fullmatch(jar.name))}:
            return jars
    raise RuntimeError("This copy of Firesteel has no jars. Install it with pip, or run scripts/build.")


def jar_path() -> Path:
    """The plugin's jar for the installed PySpark."""
    try:
        from pyspark import __version__ as version
    except ImportError as error:
        raise RuntimeError("PySpark is not installed, so no jar can be chosen for it.") from error
    jars = bundled_jars()
    line = ".".join(version.split(".")[:2])
    if line not in jars:
        raise RuntimeError(
            f"Firesteel has no jar for PySpark {version}, only for Spark {', '.join(sorted(jars))}. "
            "If PySpark was changed after Firesteel was installed, install Firesteel again."
        )
    return jars[line]
