"""Checks that each package of jvm/spark uses only packages in earlier layers.

Usage: check_layers.py jvm/spark/src/main
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. Packages in one layer do not use each other, so there can be no circle.
LAYERS = [
    ["org.apache.spark.sql.firesteel", "org.apache.spark.sql.execution.firesteel"],
    ["firesteel.spark.common"],
    ["firesteel.spark.expr.functions"],
    ["firesteel.spark.expr"],
    ["firesteel.spark.runtime.io", "firesteel.spark.runtime.memory", "firesteel.spark.runtime.rules"],
    ["firesteel.spark.runtime"],
    [
        "firesteel.spark.operators",
        "firesteel.spark.sources",
        "firesteel.spark.sinks",
        "firesteel.spark.exchange",
        "firesteel.spark.cache",
        "org.apache.spark.sql.execution.python.firesteel",
    ],
    ["firesteel.spark.sources.iceberg"],
    ["firesteel.spark.planner"],
    ["firesteel.spark.planner.runtimefilter", "firesteel.spark.report.compare"],
    ["firesteel.spark.report", "firesteel.spark.python"],
    ["firesteel.spark.plugin"],
    ["firesteel"],
]
LAYER_OF = {package: layer for layer, packages in enumerate(LAYERS) for package in packages}

PACKAGE_CLAUSE = re.compile(r"^\s*package\s+([\w.]+)", re.MULTILINE)
COMMENT_STARTS = ("//", "/*", "*")
FULL_NAME = re.compile(
    r"""
      \b org\.apache\.spark (?:\.[a-z]+)* \.firesteel \b  # a helper inside Spark's packages
    | \b firesteel\.spark \b (?:\.[a-z]\w*)*
    | \b firesteel (?=\.[A-Z_{])                          # a class that Spark finds by name
    """,
    re.VERBOSE,
)
# Scala also lets a package name its subpackages without the prefix.
RELATIVE_NAME = re.compile(r"(?<![\w.])([a-z]+)\.[A-Z_{]")


def packages_named(line: str, own: str) -> Iterator[str]:
    yield from FULL_NAME.findall(line)
    for name in RELATIVE_NAME.findall(line):
        if f"{own}.{name}" in LAYER_OF:
            yield f"{own}.{name}"


def check_file(path: Path, package: str) -> Iterator[str]:
    text = path.read_text(encoding="utf-8")
    if PACKAGE_CLAUSE.findall(text) != [package]:
        yield f"{path}: needs the one package clause that matches its folder, {package}"
        return
    if package not in LAYER_OF:
        yield f"{path}: {package} is in no layer"
        return
    for number, line in enumerate(text.splitlines(), start=1):
        if line.lstrip().startswith(COMMENT_STARTS):
            continue
        for used in packages_named(line, package):
            if used not in LAYER_OF:
                yield f"{path}:{number}: {used} is in no layer"
            elif used != package and LAYER_OF[used] >= LAYER_OF[package]:
                yield f"{path}:{number}: {package} uses {used}, which is not in an earlier layer"


def check_tree(root: Path) -> Iterator[str]:
    """`root` holds source folders, such as java, scala and spark-3.5."""
    sources = sorted([*root.rglob("*.scala"), *root.rglob("*.java")])
    if not sources:
        yield f"{root}: holds no sources"
    for path in sources:
        folders = path.parent.relative_to(root).parts
        yield from check_file(path, ".".join(folders[1:]))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    faults = list(check_tree(Path(sys.argv[1])))
    if faults:
        sys.exit("\n".join([*faults, "The layers are listed in scripts/check_layers.py."]))
