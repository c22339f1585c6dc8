"""Other people's releases that tests and benchmarks run against, fetched once into the cache folder."""

import subprocess
import sys
import tempfile
from pathlib import Path

from support.paths import cache_folder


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
