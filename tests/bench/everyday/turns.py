"""Runs the jobs on several engines that are all up at once."""

import multiprocessing
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from multiprocessing.managers import BaseManager
from pathlib import Path
from typing import Any

from bench.engines import Engine
from bench.everyday.jobs import Outcome, Runner


class EngineProcess(BaseManager):
    """A Python process has one JVM, so each engine has a process."""


EngineProcess.register("Runner", Runner)


def run_in_turns(
    engines: Sequence[Engine], data: Path, jobs: Mapping[str, str], repeats: int
) -> dict[str, dict[str, Outcome]]:
    """The engines run each job one after another, so that a slow minute of the machine slows them all."""
    names = [engine.name for engine in engines]
    outcomes = {name: {job: Outcome() for job in jobs} for name in names}
    with ExitStack() as running:
        runners = {}
        for name, engine in zip(names, engines, strict=True):
            process: Any = running.enter_context(EngineProcess(ctx=multiprocessing.get_context("spawn")))
            runners[name] = process.Runner(engine, data)
            running.callback(runners[name].stop)
            print(f"Warming up {name}", file=sys.stderr)
            for text in jobs.values():
                runners[name].run(text, "warm-up", Outcome())
        for repeat in range(repeats):
            print(f"Timed run {repeat + 1} of {repeats}", file=sys.stderr)
            for job, text in jobs.items():
                for name in reversed(names) if repeat % 2 else names:
                    outcomes[name][job] = runners[name].run(text, "timed", outcomes[name][job])
    return outcomes
