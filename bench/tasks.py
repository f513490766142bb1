"""What sampling asyncio's tasks costs, and how many of the stacks never existed, beside Python 3.15's own profiler."""

import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

from bench.harness import BenchmarkError, Settings, interleave, measure, start_workload
from bench.locks import BACKENDS, UNPROFILED, attach, folded_path, heading, record
from bench.report import ratios, spread, table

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

# Takes the pid, writes folded stacks, and returns its CPU time in seconds.
Profiler = Callable[[int], float]


@dataclass(frozen=True)
class Run:
    turns_per_s: float
    cpu_pct: float = 0
    samples: float = 0  # Of the tasks that change.
    impossible: float = 0


def count_stacks(folded: str) -> tuple[float, float]:
    """The samples of the changing tasks, and those in which a call is one that the workload never makes."""
    samples = impossible = 0.0
    for line in folded.splitlines():
        stack, _, count = line.rpartition(" ")
        if functions := WORKER_FRAME.findall(stack):
            samples += float(count)
            impossible += float(count) * (functions[0] not in ROOTS or not CALLS.issuperset(pairwise(functions)))
    return samples, impossible


def perfspy(settings: Settings, backend: str, pid: int) -> float:
    return attach(settings, pid, backend, record(settings, "--tasks"))[1].cpu_s


def built_in(settings: Settings, python: Path, pid: int) -> float:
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
    command = [python, "-m", "profiling.sampling", "attach", *options, "-d", int(settings.seconds), pid]
    return measure(*command, stdout=settings.scratch_dir / "stdout").cpu_s


def run_once(settings: Settings, python: Path, idle_count: int, profiler: Profiler | None) -> Run:
    folded_path(settings).write_text("")
    with start_workload(python, "-B", WORKLOAD, settings.seconds, idle_count) as workload:
        cpu_s = profiler(workload.pid) if profiler else 0
        turns_per_s = workload.finish()["turns_per_s"]
    return Run(turns_per_s, 100 * cpu_s / settings.seconds, *count_stacks(folded_path(settings).read_text()))


def rows_for(settings: Settings, python: Path, version: str, idle_count: int) -> list[list[str]]:
    profilers: dict[str, Profiler | None] = {UNPROFILED: None}
    profilers |= {f"perfspy, {backend}": partial(perfspy, settings, backend) for backend in BACKENDS}
    if version == "3.15":
        profilers["profiling.sampling"] = partial(built_in, settings, python)
    contenders = {name: partial(run_once, settings, python, idle_count, each) for name, each in profilers.items()}
    results = interleave(contenders, settings.rounds)
    alone = [run.turns_per_s for run in results.pop(UNPROFILED)]
    return [
        [
            version,
            f"{idle_count:,}",
            name,
            spread([run.cpu_pct for run in runs]),
            spread([100 * share for share in ratios([run.turns_per_s for run in runs], alone)]),
            f"{sum(run.impossible for run in runs):,.0f} of {sum(run.samples for run in runs):,.0f}",
        ]
        for name, runs in results.items()
    ]


def run(settings: Settings) -> str:
    newest = Path(os.environ.get("PERFSPY_PYTHONS", ""), "3.15/bin/python3")
    if not newest.exists():
        raise BenchmarkError("set PERFSPY_PYTHONS to a folder that has 3.15/bin/python3, as .ci/run makes")
    rows = [row for idle_count in IDLE_COUNTS for row in rows_for(settings, newest, "3.15", idle_count)]
    rows += rows_for(settings, Path(sys.executable), f"3.{sys.version_info.minor}", IDLE_COUNTS[0])
    header = ["Python", "Idle tasks", "Profiler", "% of a core", "Throughput kept, %", "Impossible samples"]
    return f"{heading(settings, f'asyncio tasks at {settings.rate_hz} Hz')}\n\n{table(header, rows)}"
