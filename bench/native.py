"""What sampling a native program costs: perfspy's two backends beside perf's DWARF mode.

perfspy is measured up to a finished SVG. perf is measured up to the text of `perf script`, from which a flamegraph
would still have to be made.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import median

from bench.harness import BenchmarkError, Settings, Usage, interleave, measure, start_workload
from bench.report import ratio, spread, table

UNPROFILED = "unprofiled"
PERF = "perf record + script"


@dataclass(frozen=True)
class Recording:
    samples: int
    lost: int
    usage: Usage


@dataclass(frozen=True)
class Run:
    stalled_us: float
    recording: Recording


# Attaches to a process, and returns after that has exited.
Profiler = Callable[[Settings, int], Recording]


def no_profiler(_settings: Settings, _pid: int) -> Recording:
    return Recording(samples=0, lost=0, usage=Usage(cpu_s=0, peak_mb=0))


def perfspy(backend: str, settings: Settings, pid: int) -> Recording:
    output = settings.scratch_dir / "summary.json"
    options = ["--backend", backend, "--rate", settings.rate_hz, "--json", "-o", settings.scratch_dir / "out.svg"]
    usage = measure(settings.build_dir / "perfspy", "record", "--pid", pid, *options, stdout=output)
    summary = json.loads(output.read_text())
    return Recording(summary["samples"], summary["lost"], usage)


def perf(settings: Settings, pid: int) -> Recording:
    data, output = settings.scratch_dir / "perf.data", settings.scratch_dir / "perf.txt"
    options = ["--event", "cpu-clock", "--freq", settings.rate_hz, "--call-graph", "dwarf", "--no-buildid-cache"]
    usage = measure("perf", "record", "--pid", pid, *options, "--output", data, stdout=output)
    usage = usage.then(measure("perf", "script", "--show-lost-events", "--input", data, stdout=output))
    data.unlink()

    samples = lost = 0
    with output.open(errors="replace") as lines:
        for line in lines:
            samples += " cpu-clock" in line
            if match := re.search(r"PERF_RECORD_LOST lost (\d+)", line):
                lost += int(match[1])
    return Recording(samples, lost, usage)


def run_once(settings: Settings, profiler: Profiler) -> Run:
    with start_workload(settings.build_dir / "workloads" / "stall_meter", settings.seconds) as workload:
        recording = profiler(settings, workload.pid)
        return Run(workload.finish()["stalled_us"], recording)


@dataclass(frozen=True)
class Costs:
    """One profiler's figures, with an item for each round."""

    samples: list[int]
    lost: list[int]
    stall_us: list[float]
    cpu_us: list[float]
    peak_mb: list[float]


def costs_of(name: str, runs: list[Run], baseline_us: float) -> Costs:
    recordings = [run.recording for run in runs]
    if not all(recording.samples for recording in recordings):
        raise BenchmarkError(f"{name} took no samples; try more --seconds")
    return Costs(
        samples=[recording.samples for recording in recordings],
        lost=[recording.lost for recording in recordings],
        stall_us=[(run.stalled_us - baseline_us) / run.recording.samples for run in runs],
        cpu_us=[recording.usage.cpu_s * 1e6 / recording.samples for recording in recordings],
        peak_mb=[recording.usage.peak_mb for recording in recordings],
    )


def format_costs(costs: dict[str, Costs]) -> str:
    header = ["Profiler", "Samples", "Lost", "Stall a sample, µs", "CPU a sample, µs", "Peak memory, MB"]
    rows = [
        [
            name,
            spread(its.samples, 0),
            spread(its.lost, 0),
            spread(its.stall_us),
            spread(its.cpu_us),
            spread(its.peak_mb),
        ]
        for name, its in costs.items()
    ]
    return table(header, rows)


def format_ratios(costs: dict[str, Costs]) -> str:
    base = costs[PERF]
    rows = [
        [name, ratio(its.stall_us, base.stall_us), ratio(its.cpu_us, base.cpu_us), ratio(its.peak_mb, base.peak_mb)]
        for name, its in costs.items()
        if name != PERF
    ]
    return table(["Ratio to perf", "Stall", "CPU", "Peak memory"], rows)


def run(settings: Settings) -> str:
    profilers: dict[str, Profiler] = {
        UNPROFILED: no_profiler,
        "perfspy, eBPF": partial(perfspy, "ebpf"),
        "perfspy, ptrace": partial(perfspy, "ptrace"),
        PERF: perf,
    }
    runs = interleave(
        {name: partial(run_once, settings, profiler) for name, profiler in profilers.items()}, settings.rounds
    )
    baselines_us = [run.stalled_us for run in runs.pop(UNPROFILED)]
    costs = {name: costs_of(name, its_runs, median(baselines_us)) for name, its_runs in runs.items()}
    introduction = (
        f"stall_meter for {settings.seconds:g} s at {settings.rate_hz} Hz: "
        f"medians of {settings.rounds} rounds, with their range.\n"
        f"Unprofiled, it stalled for {spread([us / 1e3 for us in baselines_us])} ms a run; that median is subtracted."
    )
    return "\n\n".join([introduction, format_costs(costs), format_ratios(costs)])
