"""Compilers, JDKs and other programs that the guest tests run."""

import os
import platform
import re
import shutil
import subprocess
import sys
import zipfile
from functools import cache
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PLATFORM = "macos-aarch64" if sys.platform == "darwin" else f"linux-{platform.machine()}"
SCANNED = "sum 499500, skipped 200, logged true, FiresteelException"
WITHOUT_AVX2 = ["qemu64", "Nehalem", "Haswell,-avx2,-bmi2", "Haswell,-xsave"]
SHORT_LIVED = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
# Under qemu, compiled code has to be translated as well. A crash is to end the JVM at once.
EMULATED = ["-Xint", "-XX:+UseSerialGC", "-XX:-CreateCoredumpOnCrash"]


def environment(**extra: str) -> dict[str, str]:
    """Without the variables that could start a JVM's attach listener early."""
    options = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
    return {name: value for name, value in os.environ.items() if name not in options} | extra


def run(
    *command: object, timeout: float = 600, cwd: Path | None = None, **env: str
) -> subprocess.CompletedProcess[str]:
    """Its `stdout` holds both streams."""
    return subprocess.run(
        [str(word) for word in command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=timeout,
        cwd=cwd,
        env=environment(**env),
    )


def output_of(*command: object, timeout: float = 600) -> str:
    result = run(*command, timeout=timeout)
    assert result.returncode == 0, f"{command} failed:\n{result.stdout}"
    return result.stdout


@cache
def fetch(name: str) -> Path:
    return Path(output_of(HERE / "fetch", name).splitlines()[-1])


@cache
def default_jdk() -> Path:
    if home := os.environ.get("JAVA_HOME"):
        return Path(home)
    return Path(
        re.findall(r"java\.home = (.*)", output_of("java", "-XshowSettings:properties", "-version"))[0]
    )


def compile_library(name: str, folder: Path) -> Path:
    include = default_jdk() / "include"
    library = folder / f"lib{name}.so"
    flags = [
        "-O1",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-shared",
        "-fPIC",
        "-pthread",
        f"-I{include}",
        f"-I{include / sys.platform}",
    ]
    output_of(os.environ.get("CC", "cc"), *flags, "-o", library, HERE / f"native/{name}.c")
    return library


def extract_libraries(jar: Path, folder: Path) -> dict[str, Path]:
    """The jar's libraries, by platform."""
    with zipfile.ZipFile(jar) as archive:
        names = [name for name in archive.namelist() if re.fullmatch(r"firesteel/native/.+/.+", name)]
        return {name.split("/")[2]: Path(archive.extract(name, folder)) for name in names}


def doctor(jar: Path, *options: str, jdk: Path | None = None, **env: str) -> subprocess.CompletedProcess[str]:
    return run((jdk or default_jdk()) / "bin/java", *SHORT_LIVED, *options, "-jar", jar, "doctor", **env)


def checksums(report: str) -> dict[str, str]:
    """The self-test's results in doctor's report."""
    return {name: checksum for checksum, name in re.findall(r"(?m)^ +([0-9a-f]{8}) (.+)$", report)}


def check_libraries(*arguments: object) -> subprocess.CompletedProcess[str]:
    return run(fetch("lief"), HERE / "check_library.py", *arguments)


def qemu(architecture: str) -> str:
    program = shutil.which(f"qemu-{architecture}")
    if not program:
        pytest.skip("qemu-user is not installed: run tests/guest/install-tools")
    return program
