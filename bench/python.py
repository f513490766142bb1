"""What sampling a Python program costs: perfspy's two backends beside py-spy and austin. Each writes text stacks."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from bench.harness import BenchmarkError, Settings, Usage, interleave, measure, start_workload
from bench.report import ratio, spread, table

WORKLOAD = Path(__file__).resolve().parent.parent / "tests" / "workloads" / "stall_meter.py"
BUSY_FUNCTION = "watch_clock"
PARKED_THREADS = 200

UNPROFILED = "unprofiled"
PY_SPY = "py-spy"
AUSTIN = "austin"

# A profiler that outlives the workload by this much has hung, and its run is tried again.
GRACE_S = 20
ATTEMPTS = 3


@dataclass(frozen=True)
class Recording:
    samples: int  # Of the busy thread.
    usage: Usage


@dataclass(frozen=True)
class Run:
    stalled_pct: float
    recording: Recording


# Attaches to a process, and returns after that has exited.
Profiler = Callable[[Settings, int], Recording]


def find_rival(settings: Settings, name: str) -> Path:
    """From the PATH, or else from conda-forge into the build folder."""
    if found := shutil.which(name):
        return Path(found)
    prefix = (settings.build_dir / "rivals" / name).resolve()
    program = prefix / "bin" / name
    if not program.exists():
        if not shutil.which("micromamba"):
            raise BenchmarkError(f"{name} is not on the PATH, and neither is micromamba, which could fetch it")
        command = ["micromamba", "create", "--quiet", "--yes", "--prefix", str(prefix), "--channel", "conda-forge"]
        if subprocess.run([*command, name], stdout=sys.stderr, check=False).returncode != 0:
            raise BenchmarkError(f"micromamba could not fetch {name}")
    return program


def version_of(program: Path) -> str:
    return subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout.strip()


def record(settings: Settings, count_of: Callable[[str], int], *command: object) -> Recording:
    """Runs a profiler that takes its output file last. `count_of` gives the samples that a line of it stands for."""
    output = settings.scratch_dir / "stacks.txt"
    output.unlink(missing_ok=True)
    limit = ["timeout", "--kill-after=5", settings.seconds + GRACE_S]
    usage = measure(*limit, *command, output, stdout=settings.scratch_dir / "messages.txt")
    with output.open(errors="replace") as lines:
        return Recording(sum(count_of(line) for line in lines if BUSY_FUNCTION in line), usage)


def folded_count(line: str) -> int:
    return int(line.rpartition(" ")[2])


def no_profiler(_settings: Settings, _pid: int) -> Recording:
    return Recording(samples=0, usage=Usage(cpu_s=0, peak_mb=0))


def perfspy(backend: str, settings: Settings, pid: int) -> Recording:
    options = ["--backend", backend, "--pid", pid, "--rate", settings.rate_hz, "--format", "raw", "--output"]
    return record(settings, folded_count, settings.build_dir / "perfspy", "record", *options)


def py_spy(program: Path, settings: Settings, pid: int) -> Recording:
    options = ["--pid", pid, "--rate", settings.rate_hz, "--format", "raw", "--output"]
    return record(settings, folded_count, program, "record", *options)


def austin(program: Path, settings: Settings, pid: int) -> Recording:
    options = ["--pid", pid, "--interval", 1_000_000 // settings.rate_hz, "--output"]
    return record(settings, lambda _line: 1, program, *options)


def run_once(settings: Settings, parked: int, profiler: Profiler, attempts: int = ATTEMPTS) -> Run:
    try:
        with start_workload(sys.executable, WORKLOAD, settings.seconds, parked) as workload:
            recording = profiler(settings, workload.pid)
            return Run(workload.finish()["stalled_us"] / 1e4 / settings.seconds, recording)
    except BenchmarkError as error:
        if attempts == 1:
            raise
        print(f"trying again, because {error}", file=sys.stderr)
        return run_once(settings, parked, profiler, attempts - 1)


@dataclass(frozen=True)
class Costs:
    """One profiler's figures, with an item for each round."""

    samples: list[int]
    stall_pct: list[float]
    cpu_ms: list[float]
    peak_mb: list[float]


def costs_of(name: str, runs: list[Run], baseline_pct: float) -> Costs:
    if not all(run.recording.samples for run in runs):
        raise BenchmarkError(f"{name} took no samples in {BUSY_FUNCTION}; try more --seconds")
    return Costs(
        samples=[run.recording.samples for run in runs],
        stall_pct=[run.stalled_pct - baseline_pct for run in runs],
        cpu_ms=[run.recording.usage.cpu_s * 1e3 for run in runs],
        peak_mb=[run.recording.usage.peak_mb for run in runs],
    )


def format_costs(costs: dict[str, Costs]) -> str:
    rows = [
        [name, spread(its.samples, 0), spread(its.stall_pct, 2), spread(its.cpu_ms, 0), spread(its.peak_mb)]
        for name, its in costs.items()
    ]
    return table(["Profiler", "Samples", "Target's time lost, %", "Own CPU, ms", "Peak memory, MB"], rows)


def format_ratios(costs: dict[str, Costs]) -> str:
    rows = [
        [
            name,
            ratio(its.stall_pct, costs[PY_SPY].stall_pct),
            ratio(its.cpu_ms, costs[PY_SPY].cpu_ms),
            ratio(its.cpu_ms, costs[AUSTIN].cpu_ms),
        ]
        for name, its in costs.items()
        if name not in (PY_SPY, AUSTIN)
    ]
    return table(["Ratio", "Stall to py-spy's", "CPU to py-spy's", "CPU to austin's"], rows)


def run(settings: Settings, parked: int = 0) -> str:
    rivals = {name: find_rival(settings, name) for name in (PY_SPY, AUSTIN)}
    profilers: dict[str, Profiler] = {
        UNPROFILED: no_profiler,
        "perfspy, eBPF": partial(perfspy, "ebpf"),
        "perfspy, ptrace": partial(perfspy, "ptrace"),
        PY_SPY: partial(py_spy, rivals[PY_SPY]),
        AUSTIN: partial(austin, rivals[AUSTIN]),
    }
    runs = interleave(
        {name: partial(run_once, settings, parked, profiler) for name, profiler in profilers.items()}, settings.rounds
    )
    baselines_pct = [run.stalled_pct for run in runs.pop(UNPROFILED)]
    costs = {name: costs_of(name, its_runs, median(baselines_pct)) for name, its_runs in runs.items()}
    versions = ", ".join([f"Python {sys.version.split()[0]}", *map(version_of, rivals.values())])
    introduction = (
        f"stall_meter.py with {parked} parked threads for {settings.seconds:g} s at {settings.rate_hz} Hz "
        f"({versions}): medians of {settings.rounds} rounds, with their range.\n"
        f"Unprofiled, it lost {spread(baselines_pct, 2)}% of its time; that median is subtracted."
    )
    return "\n\n".join([introduction, format_costs(costs), format_ratios(costs)])


def run_parked(settings: Settings) -> str:
    return run(settings, PARKED_THREADS)
