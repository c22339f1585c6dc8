"""A child JVM that runs java/Guest.java, and the checks of what a library did to it."""

import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path

from guest import tools

PATIENCE_SECONDS = 120.0
# For a check that is expected to time out. A healthy JVM answers in a fraction of this.
BRIEF_SECONDS = 3.0
# glibc lets only itself block this signal.
GLIBC_RESERVED_SIGNAL = 32


class Jvm:
    def __init__(self, command: list[object], folder: Path, jdk: Path, env: Mapping[str, str]) -> None:
        self.jdk = jdk
        self.log_file = folder / "jvm.log"
        self.commands_sent = 0
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=folder,
                env=tools.environment(**env),
                bufsize=0,
            )

    @property
    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def wait_until(self, condition: Callable[[], bool], seconds: float = PATIENCE_SECONDS) -> bool:
        deadline = time.monotonic() + seconds
        while not condition() and self.process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.02)
        return condition()

    def send(self, *words: object) -> None:
        assert self.process.stdin
        self.commands_sent += 1
        with suppress(BrokenPipeError):
            self.process.stdin.write(("\t".join(map(str, words)) + "\n").encode())

    def answer(self) -> str:
        """The answer to the last command, or the end of the log if the JVM died."""

        def answers() -> list[str]:
            return re.findall(r"@answer (.*)\n", self.log)

        if self.wait_until(lambda: len(answers()) == self.commands_sent):
            return answers()[-1]
        return f"no answer: {self.log[-6000:]}"

    def ask(self, *words: object) -> str:
        self.send(*words)
        return self.answer()

    def state(self, command: str = "state") -> dict[str, str]:
        """What native/probe.c sees, and on Linux the mask of every other thread too."""
        answer = self.ask(command)
        assert "working directory=" in answer, answer
        return dict(line.split("=", 1) for line in answer.strip().split("\t")) | self._settled_masks()

    def thread_dump(self, tool: str, *arguments: str, seconds: float = PATIENCE_SECONDS) -> str:
        options = [
            f"-J{option}"
            for option in [*tools.SHORT_LIVED, f"-Dsun.tools.attach.attachTimeout={seconds * 1000:.0f}"]
        ]
        return tools.run(self.jdk / "bin" / tool, *options, self.process.pid, *arguments).stdout

    def failed_checks(self, expected: Collection[str] = (), busy_in: str = "") -> set[str]:
        """Tries what an operator and a program rely on, and ends the JVM.

        `busy_in` is a frame that jstack must find, to show that the work was under way.
        """
        checks: dict[str, Callable[[float], bool]] = {
            "jstack": lambda seconds: self._jstack_finds(busy_in, seconds),
            "jcmd": lambda seconds: (
                '"guest-main"' in self.thread_dump("jcmd", "Thread.print", seconds=seconds)
            ),
            "kill -QUIT": self._dumps_on_quit,
            "NullPointerException": lambda _: self.ask("null") == "caught",
            "StackOverflowError": lambda _: self.ask("overflow") == "caught",
            "shutdown hook": self._runs_hooks_on_term,
        }
        # Only the attach that starts the listener needs SIGQUIT.
        assert self.commands_sent > 0 and not self._attach_socket().exists()
        failed = set()
        for name, check in checks.items():
            if self.process.poll() is not None or not check(
                BRIEF_SECONDS if name in expected else PATIENCE_SECONDS
            ):
                failed.add(name)
        return failed

    def jni_warnings(self) -> list[str]:
        """What -Xcheck:jni printed, each with the frame that it is about."""
        # JDK 8's launcher earns a warning for each argument, before main starts.
        log = self.log.split("@started", 1)[1]
        return re.findall(
            r"(?m)^(?:WARNING in native|WARNING: JNI|FATAL ERROR|Warning: SIG).*(?:\n\tat .*)?", log
        )

    def close(self) -> None:
        with self.process:
            self.process.kill()
        self._attach_socket().unlink(missing_ok=True)

    def _attach_socket(self) -> Path:
        folder = (
            tools.output_of("getconf", "DARWIN_USER_TEMP_DIR").strip() if sys.platform == "darwin" else "/tmp"
        )
        return Path(folder, f".java_pid{self.process.pid}")

    def _jstack_finds(self, frame: str, seconds: float) -> bool:
        for _ in range(20):
            dump = self.thread_dump("jstack", seconds=seconds)
            if '"guest-main"' not in dump:
                return False
            if frame in dump:
                return True
        return False

    def _dumps_on_quit(self, seconds: float) -> bool:
        earlier = self.log.count('"guest-main"')
        self.process.send_signal(signal.SIGQUIT)
        dumped = self.wait_until(lambda: self.log.count('"guest-main"') > earlier, seconds)
        # Wait for the dump's last part, so that it cannot interleave with an answer.
        return dumped and self.wait_until(lambda: "Metaspace" in self.log.rsplit('"guest-main"', 1)[1])

    def _runs_hooks_on_term(self, seconds: float) -> bool:
        self.process.terminate()
        return self.wait_until(lambda: "@shutdown hook" in self.log, seconds)

    def _settled_masks(self) -> dict[str, str]:
        """A thread blocks every signal for a moment while it starts another or ends: leave it out."""
        masks = {}
        for thread in Path(f"/proc/{self.process.pid}/task").glob("*"):
            with suppress(OSError):
                mask = int(
                    re.findall(r"SigBlk:\s*(\w+)", (thread / "status").read_text(errors="replace"))[0], 16
                )
                if not mask >> (GLIBC_RESERVED_SIGNAL - 1) & 1:
                    masks[f"mask of thread {thread.name}"] = f"{mask:x}"
        return masks


def changes(before: Mapping[str, str], after: Mapping[str, str]) -> set[str]:
    """The names of what differs, without thread ids."""
    return {
        re.sub(r"of thread \d+", "of a thread", name)
        for name in before
        if after.get(name, before[name]) != before[name]
    }
