"""What Linux says of the JVM of a local session."""

import os
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession


class JvmProcess:
    def __init__(self, spark: SparkSession) -> None:
        jvm: Any = spark._jvm
        self.pid: int = jvm.java.lang.ProcessHandle.current().pid()
        self._folder = Path(f"/proc/{self.pid}")

    def cpu_seconds(self) -> float:
        user, system = (self._folder / "stat").read_text().rsplit(")", 1)[1].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def resident_bytes(self) -> int:
        return self._status("VmRSS")

    def peak_bytes(self) -> int:
        return self._status("VmHWM")

    def reset_peak(self) -> None:
        (self._folder / "clear_refs").write_text("5")

    def _status(self, key: str) -> int:
        return int((self._folder / "status").read_text().split(f"{key}:")[1].split()[0]) * 1024
