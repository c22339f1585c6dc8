"""Other people's releases that tests and benchmarks run against, fetched once into the cache folder."""

import fcntl
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support.paths import cache_folder

TORCH = "pytorch-cpu=2.13.0"


def maven_jar(coordinates: str) -> Path:
    """`coordinates` is group:artifact:version, with an optional :jar:classifier."""
    _, artifact, version, *rest = coordinates.split(":")
    jar = cache_folder() / "peers" / f"{'-'.join([artifact, version, *rest[1:]])}.jar"
    if not jar.exists():
        jar.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=jar.parent) as draft:
            options = [f"-Dartifact={coordinates}", "-DoutputDirectory=."]
            subprocess.run(["mvn", "-B", "--quiet", "dependency:copy", *options], cwd=draft, check=True)
            Path(draft, jar.name).rename(jar)
    return jar


def python_package(requirement: str, *, with_dependencies: bool = False) -> Path:
    """A folder for PYTHONPATH that holds one pinned package."""
    folder = cache_folder() / "peers" / requirement
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            options = ["--quiet", "--no-compile", "--target", f"{draft}/site"]
            options += [] if with_dependencies else ["--no-deps"]
            subprocess.run([sys.executable, "-m", "pip", "install", *options, requirement], check=True)
            Path(draft, "site").rename(folder)
    return folder


def torch_python() -> Path | None:
    """A Python of this version with conda-forge's torch for the CPU, or None without `micromamba`."""
    folder = cache_folder() / "peers" / TORCH
    folder.parent.mkdir(parents=True, exist_ok=True)
    # A conda environment cannot be renamed into place, so parallel tests take turns.
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            if not shutil.which("micromamba"):
                return None
            packages = [f"python={sys.version_info.major}.{sys.version_info.minor}", TORCH]
            subprocess.run(
                ["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", *packages], check=True
            )
            (folder / "complete").touch()
    return folder / "bin/python"
