"""What sampling asyncio's tasks costs, and how many of the stacks never existed, beside Python 3.15's own profiler."""

import math
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

from bench.cost.profilers import conda_python
from bench.harness import BenchmarkError, Settings, interleave, measure, start_workload
from bench.locks import BACKENDS, folded_path, heading, record
from bench.report import spread, table

WORKLOAD = Path(__file__).parent.parent / "tests/workloads/tasks/py_task_churn.py"
IDLE_COUNTS = (10_000, 0)
WORKER_FRAME = re.compile(r"\b(work|(?:left|right)(?:_child|_inner|_leaf)?)\b")
SIDES = ("left", "right")
ROOTS = {"work", *(f"{side}_child" for side in SIDES)}
CALLS = {
    (caller.replace("SIDE", side), callee.replace("SIDE", side))
    for side in SIDES
    for caller, callee in [
        ("work", "SIDE"),
        ("SIDE", "SIDE_inner"),
        ("SIDE", "SIDE_child"),
        ("SIDE_child", "SIDE_inner"),
        ("SIDE_inner", "SIDE_leaf"),
    ]
}

PERIOD_S = 0.2
WARM_UP_S = 2
NEVER_S = 3600

# Gives the command that profiles a pid for so many seconds, and writes folded stacks.
Profiler = Callable[[int, int], list[object]]


@dataclass(frozen=True)
class Run:
    cpu_pct: float
    kept_pct: float
    samples: float  # Of the tasks that change.
    impossible: float


def count_stacks(folded: str) -> tuple[float, float]:
    """The samples of the changing tasks, and those in which a call is one that the workload never makes."""
    samples = impossible = 0.0
    for line in folded.splitlines():
        stack, _, count = line.rpartition(" ")
        if functions := WORKER_FRAME.findall(stack):
            samples += float(count)
            impossible += float(count) * (functions[0] not in ROOTS or not CALLS.issuperset(pairwise(functions)))
    return samples, impossible


def perfspy(settings: Settings, backend: str, pid: int, seconds: int) -> list[object]:
    return [
        settings.build_dir / "perfspy",
        *record(settings, "--tasks", "--backend", backend, "-d", seconds, "--pid", pid),
    ]


def built_in(settings: Settings, python: Path, pid: int, seconds: int) -> list[object]:
    options = [
        "--async-aware",
        "--async-mode",
        "all",
        "-r",
        settings.rate_hz,
        "--collapsed",
        "-o",
        folded_path(settings),
    ]
    return [python, "-m", "profiling.sampling", "attach", *options, "-d", seconds, pid]


def throughput_kept(settings: Settings, target: list[object], profiler: Profiler) -> float:
    """The machine's pace drifts by more than the effect, so the profiler is paused and resumed five times a second."""
    with start_workload(*target) as workload:
        command = [str(word) for word in profiler(workload.pid, NEVER_S)]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, process_group=0
        ) as process:
            try:
                time.sleep(WARM_UP_S)
                for period in range(int(settings.seconds / PERIOD_S)):
                    process.send_signal(signal.SIGTSTP if period % 2 else signal.SIGCONT)
                    os.kill(workload.pid, signal.SIGUSR1)
                    time.sleep(PERIOD_S)
                if process.poll() is not None:
                    raise BenchmarkError(f"{command[0]} ended early")
            finally:
                process.kill()
        os.kill(workload.pid, signal.SIGTERM)
        return workload.finish()["odd_pct"]


def run_once(settings: Settings, python: Path, idle_count: int, profiler: Profiler) -> Run:
    target: list[object] = [python, "-B", WORKLOAD, NEVER_S, idle_count]
    seconds = math.ceil(settings.seconds)
    with start_workload(*target) as workload:
        usage = measure(*profiler(workload.pid, seconds), stdout=settings.scratch_dir / "stdout")
    counts = count_stacks(folded_path(settings).read_text())
    return Run(100 * usage.cpu_s / seconds, throughput_kept(settings, target, profiler), *counts)


def rows_for(settings: Settings, python: Path, version: str, idle_count: int) -> list[list[str]]:
    profilers: dict[str, Profiler] = {f"perfspy, {name}": partial(perfspy, settings, name) for name in BACKENDS}
    if version == "3.15":
        profilers["profiling.sampling"] = partial(built_in, settings, python)
    contenders = {name: partial(run_once, settings, python, idle_count, each) for name, each in profilers.items()}
    return [
        [
            version,
            f"{idle_count:,}",
            name,
            spread([run.cpu_pct for run in runs]),
            spread([run.kept_pct for run in runs]),
            f"{sum(run.impossible for run in runs):,.0f} of {sum(run.samples for run in runs):,.0f}",
        ]
        for name, runs in interleave(contenders, settings.rounds).items()
    ]


def run(settings: Settings) -> str:
    newest = conda_python(settings, "3.15")
    rows = [row for idle_count in IDLE_COUNTS for row in rows_for(settings, newest, "3.15", idle_count)]
    rows += rows_for(settings, Path(sys.executable), f"3.{sys.version_info.minor}", IDLE_COUNTS[0])
    header = ["Python", "Idle tasks", "Profiler", "% of a core", "Throughput kept, %", "Impossible samples"]
    return f"{heading(settings, f'asyncio tasks at {settings.rate_hz} Hz')}\n\n{table(header, rows)}"
