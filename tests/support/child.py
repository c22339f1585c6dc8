"""Running a script in a Spark of its own, for settings that a running session cannot change."""

import os
import signal
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from support.paths import ROOT
from support.session import session_settings


def run_in_child(
    script: str,
    settings: Mapping[str, str | None] | None = None,
    *,
    env: Mapping[str, str] | None = None,
    timeout: float = 300,
    check: bool = True,
) -> subprocess.CompletedProcess[str]:
    """Runs Python source in which `spark` is a new session and `support` is imported.

    `settings` go on top of the shared session's, and None removes one. With `check`, a failure of the
    script fails the test. Spark's log is in the result's `stderr`.
    """
    with tempfile.TemporaryDirectory() as scratch:
        merged = {**session_settings(Path(scratch)), **(settings or {})}
        chosen = {key: value for key, value in merged.items() if value is not None}
        program = Path(scratch, "child.py")
        program.write_text(
            f"import support\nspark = support.start_session({chosen!r})\n"
            f"{textwrap.dedent(script)}\nspark.stop()\n"
        )
        # These would attach the child to its parent's JVM.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("PYSPARK_GATEWAY")}
        child_env = inherited | {"PYTHONPATH": f"{ROOT}/tests{os.pathsep}{ROOT}/python"} | dict(env or {})
        command = [sys.executable, str(program)]
        return run_with_descendants(command, Path(scratch), child_env, timeout, check=check)


def run_with_descendants(
    command: list[str], folder: Path, env: Mapping[str, str], timeout: float, *, stdin: str = "", check: bool
) -> subprocess.CompletedProcess[str]:
    """Like `subprocess.run`, but a timeout also ends the JVMs that the child started."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command,
        cwd=folder,
        env=env,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        errors="replace",
        start_new_session=True,
    ) as child:
        try:
            stdout, stderr = child.communicate(stdin, timeout=timeout)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            raise
    if check and child.returncode != 0:
        output = f"{stdout[-4000:]}\n{stderr[-8000:]}"
        raise AssertionError(f"the child ended with status {child.returncode}\n{output}")
    return subprocess.CompletedProcess(command, child.returncode, stdout, stderr)
