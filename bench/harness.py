"""Runs workloads and profilers, and measures what they use."""

import resource
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


class BenchmarkError(Exception):
    """A run failed, so there is no figure to report."""


@dataclass(frozen=True)
class Settings:
    build_dir: Path
    scratch_dir: Path
    rounds: int
    seconds: float
    rate_hz: int


@dataclass(frozen=True)
class Usage:
    cpu_s: float
    peak_mb: float

    def then(self, later: "Usage") -> "Usage":
        """The usage of two commands that run one after the other."""
        return Usage(self.cpu_s + later.cpu_s, max(self.peak_mb, later.peak_mb))


@dataclass(frozen=True)
class TrueHold:
    """One hold of a lock, as the workload timed it."""

    function: str
    start_s: float
    duration_ms: float


class Workload:
    """A running program of tests/workloads."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self._process = process
        self.pid = process.pid
        self.holds: list[TrueHold] = []

    def finish(self) -> dict[str, float]:
        """Waits for its end, and returns its closing figures. Fills in `holds`."""
        output, _ = self._process.communicate()
        if self._process.returncode != 0:
            raise BenchmarkError(f"the workload exited with {self._process.returncode}: {output}")
        figures: dict[str, float] = {}
        for words in filter(None, map(str.split, output.splitlines())):
            if words[0] == "hold":
                self.holds.append(TrueHold(words[1], float(words[2]), float(words[3])))
            else:
                figures.update((key, float(value)) for key, value in (word.split("=") for word in words))
        return figures


@contextmanager
def start_workload(*command: object) -> Iterator[Workload]:
    """Yields it once it is ready, and leaves nothing running."""
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE, text=True) as process:
        try:
            if process.stdout is None or process.stdout.readline() != "ready\n":
                raise BenchmarkError(f"{command[0]} did not start")
            yield Workload(process)
        finally:
            process.kill()


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(*command: object, stdout: Path) -> Usage:
    """Runs a command to its end. The usage includes that of its children."""
    # The kernel counts a process's peak memory from before its exec, so it must be forked by something small.
    peak_file = stdout.with_suffix(".peak")
    words = ["time", "--format=%M", f"--output={peak_file}", *map(str, command)]
    before = children_cpu_s()
    with stdout.open("w") as stream:
        result = subprocess.run(words, stdout=stream, stderr=subprocess.PIPE, text=True, check=False)
    after = children_cpu_s()
    if result.returncode != 0:
        raise BenchmarkError(f"{command[0]} exited with {result.returncode}:\n{result.stderr}")
    return Usage(after - before, int(peak_file.read_text()) * 1024 / 1e6)


def interleave(contenders: Mapping[str, Callable[[], Result]], rounds: int) -> dict[str, list[Result]]:
    """Runs each contender once a round, in a rotating order, so that a drifting machine affects them alike."""
    names = list(contenders)
    results: dict[str, list[Result]] = {name: [] for name in names}
    for number in range(rounds):
        print(f"round {number + 1} of {rounds}", file=sys.stderr)
        first = number % len(names)
        for name in names[first:] + names[:first]:
            results[name].append(contenders[name]())
    return results
