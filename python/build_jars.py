"""The build hook that puts a jar for each Spark line into the wheel.

It runs scripts/build for each line. With FIRESTEEL_PREBUILT_JARS=1 it takes them from dist/ as they
are, where scripts/release leaves jars that hold the library of every platform.
"""

import os
import re
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class JarsHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        is_prebuilt = os.environ.get("FIRESTEEL_PREBUILT_JARS", "0") not in ("", "0")
        for line in _spark_lines(root):
            if not is_prebuilt:
                subprocess.run([root / "scripts/build", "--spark", line], check=True)
            jar = next((root / "dist").glob(f"firesteel-spark{line}_*-{self.metadata.version}.jar"), None)
            if jar is None:
                raise FileNotFoundError(f"dist/ has no jar for Spark {line}. Run scripts/release first.")
            # An editable install finds the jars in dist/, and so sees each new build.
            if version != "editable":
                build_data["force_include"][str(jar)] = f"firesteel/jars/{jar.name}"
        if not is_prebuilt:
            build_data["tag"] = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())


def _spark_lines(root: Path) -> list[str]:
    lines: list[str] = re.findall(r'(?m)^SPARK_LINES="(.*)"$', (root / "scripts/lib/common.sh").read_text())
    return lines[0].split()
