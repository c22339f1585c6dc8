"""The build hook that puts the jars into the wheel.

It runs scripts/build for the lines in FIRESTEEL_SPARK_LINES, else for that of the installed PySpark, else
for each line. scripts/release instead names, in FIRESTEEL_PREBUILT_JARS, a folder of jars that hold the
library of every platform.
"""

import importlib.metadata
import os
import re
import site
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class JarsHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        prebuilt = os.environ.get("FIRESTEEL_PREBUILT_JARS")
        folder = root / (prebuilt or "dist")
        for line in _spark_lines(root) if prebuilt else _wanted_lines(root):
            if not prebuilt:
                subprocess.run([root / "scripts/build", "--spark", line], check=True)
            jar = next(folder.glob(f"firesteel-spark{line}_*-{self.metadata.version}.jar"), None)
            if jar is None:
                raise FileNotFoundError(f"{folder} has no jar for Spark {line}.")
            # An editable install finds the jars in dist/, and so sees each new build.
            if version != "editable":
                build_data["force_include"][str(jar)] = f"firesteel/jars/{jar.name}"
        if not prebuilt:
            build_data["tag"] = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())


def _spark_lines(root: Path) -> list[str]:
    lines: list[str] = re.findall(r'(?m)^SPARK_LINES="(.*)"$', (root / "scripts/lib/common.sh").read_text())
    return lines[0].split()


def _wanted_lines(root: Path) -> list[str]:
    if chosen := os.environ.get("FIRESTEEL_SPARK_LINES", "").replace(",", " ").split():
        return chosen
    # pip hides the environment's packages from a build, but runs it with the environment's interpreter.
    folders = site.getsitepackages()
    if sys.base_prefix in site.PREFIXES:  # An isolated environment does not see the user's packages.
        folders.append(site.getusersitepackages())
    packages = importlib.metadata.distributions(name="pyspark", path=folders)
    installed = {".".join(package.version.split(".")[:2]) for package in packages}
    return [line for line in _spark_lines(root) if line in installed] or _spark_lines(root)
