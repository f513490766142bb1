"""What sampling takes from the target, and what it takes of the profiler's own CPU time."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median

from bench.cost import profilers
from bench.cost.profilers import Profiler, Recording
from bench.harness import BenchmarkError, Settings, interleave, start_workload
from bench.report import Finding, Section, ratios, spread, table

PYTHON_METER = Path(__file__).resolve().parents[2] / "tests/workloads/cost/stall_meter.py"
ATTEMPTS = 3  # py-spy sometimes hangs or fails as its target exits.
PARKED_THREADS = 200
SHORT_PYTHON_S, SHORT_NATIVE_S = 3, 4

UNPROFILED, FLOOR, EBPF, PTRACE = "unprofiled", "empty BPF program", "perfspy, eBPF", "perfspy, ptrace"
BUILT_IN = "profiling.sampling"
PROFILERS: dict[str, Profiler] = {
    UNPROFILED: profilers.nothing,
    FLOOR: profilers.empty_timer,
    EBPF: profilers.perfspy("--backend", "ebpf"),
    PTRACE: profilers.perfspy("--backend", "ptrace"),
    "perf": profilers.perf,
    "py-spy": profilers.py_spy,
    "austin": profilers.austin,
    BUILT_IN: profilers.built_in,
}


@dataclass(frozen=True)
class Run:
    figures: Mapping[str, float]
    recording: Recording


@dataclass(frozen=True)
class Costs:
    """One profiler's figures, with an item for each round."""

    samples: list[int]
    lost: list[int]
    stall_pct: list[float]
    brief_stall_pct: list[float]
    cpu_ms: list[float]
    peak_mb: list[float]


def run_once(settings: Settings, command: Sequence[object], profiler: Profiler, attempts: int = ATTEMPTS) -> Run:
    try:
        with start_workload(*command) as workload:
            recording = profiler(settings, workload.pid)
            return Run(workload.finish(), recording)
    except BenchmarkError as error:
        if attempts == 1 or profiler is not profilers.py_spy:
            raise
        print(f"trying again, because {error}", file=sys.stderr)
        return run_once(settings, command, profiler, attempts - 1)


def compare(settings: Settings, command: Sequence[object], *names: str) -> dict[str, Costs]:
    contenders = {name: partial(run_once, settings, command, PROFILERS[name]) for name in (UNPROFILED, *names)}
    runs = interleave(contenders, settings.rounds)

    def extra_pct(name: str, key: str) -> list[float]:
        usual_us = median(run.figures[key] for run in runs[UNPROFILED])
        return [(run.figures[key] - usual_us) / 1e4 / settings.seconds for run in runs[name]]

    return {
        name: Costs(
            samples=[run.recording.samples for run in runs[name]],
            lost=[run.recording.lost for run in runs[name]],
            stall_pct=extra_pct(name, "stalled_us"),
            brief_stall_pct=extra_pct(name, "briefly_stalled_us"),
            cpu_ms=[run.recording.usage.cpu_s * 1e3 for run in runs[name]],
            peak_mb=[run.recording.usage.peak_mb for run in runs[name]],
        )
        for name in names
    }


def describe(title: str, settings: Settings, costs: Mapping[str, Costs]) -> str:
    header = [
        f"{title} at {settings.rate_hz} Hz",
        "Samples",
        "Lost",
        "Stall, %",
        "In brief gaps",
        "CPU, ms",
        "Peak, MB",
    ]
    rows = [
        [
            name,
            *(f"{median(counts):.0f}" for counts in (its.samples, its.lost)),
            *(spread(shares, 2) for shares in (its.stall_pct, its.brief_stall_pct)),
            spread(its.cpu_ms, 0),
            f"{median(its.peak_mb):.0f}",
        ]
        for name, its in costs.items()
    ]
    return table(header, rows)


def stall_against_floor(title: str, settings: Settings, costs: Mapping[str, Costs], goal: float) -> Finding:
    measure = f"Stall with eBPF, {title} at {settings.rate_hz} Hz, against an empty BPF program"
    return Finding(measure, ratios(costs[EBPF].brief_stall_pct, costs[FLOOR].brief_stall_pct), goal, 2)


def run_native(settings: Settings) -> Section:
    settings = replace(settings, rate_hz=settings.rate_hz or 5000)
    costs = compare(settings, [settings.build_dir / "workloads" / "stall_meter", settings.seconds], FLOOR, EBPF, "perf")
    cpu = f"CPU to a finished SVG, native at {settings.rate_hz} Hz, against `perf record` and `perf script`"
    findings = [
        stall_against_floor("native", settings, costs, 1.15),
        Finding(cpu, ratios(costs[EBPF].cpu_ms, costs["perf"].cpu_ms), 1 / 10, 3),
    ]
    return Section(findings, describe("Native", settings, costs))


def run_python_stall(settings: Settings) -> Section:
    """At a lower rate, the floor is smaller than the machine's own stalls."""
    settings = replace(settings, rate_hz=settings.rate_hz or 5000)
    costs = compare(settings, [sys.executable, PYTHON_METER, settings.seconds], FLOOR, EBPF)
    return Section([stall_against_floor("Python", settings, costs, 1.3)], describe("Python", settings, costs))


def run_python(settings: Settings) -> Section:
    settings = replace(settings, rate_hz=settings.rate_hz or 1000)
    costs = compare(settings, [sys.executable, PYTHON_METER, settings.seconds], EBPF, PTRACE, "py-spy", "austin")
    case = f"Python at {settings.rate_hz} Hz, against"
    findings = [
        Finding(f"CPU, {case} py-spy", ratios(costs[EBPF].cpu_ms, costs["py-spy"].cpu_ms), 1 / 40, 3),
        Finding(f"CPU, {case} austin", ratios(costs[EBPF].cpu_ms, costs["austin"].cpu_ms), 1 / 5, 3),
        Finding(
            f"Stall with ptrace, {case} py-spy", ratios(costs[PTRACE].stall_pct, costs["py-spy"].stall_pct), 1 / 6, 3
        ),
    ]
    return Section(findings, describe("Python", settings, costs))


def run_short_python(settings: Settings) -> Section:
    """Where the costs that are paid once count most."""
    settings = replace(settings, rate_hz=settings.rate_hz or 1000, seconds=SHORT_PYTHON_S)
    older, newest = (
        [profilers.conda_python(settings, version), PYTHON_METER, settings.seconds] for version in ("3.12", "3.15")
    )
    costs = compare(settings, older, EBPF, "py-spy", "austin")
    newest_costs = compare(settings, newest, EBPF, BUILT_IN)
    case = f"{settings.seconds:g} s of conda-forge's Python at {settings.rate_hz} Hz"
    findings = [
        Finding(f"CPU, {case}, against py-spy", ratios(costs[EBPF].cpu_ms, costs["py-spy"].cpu_ms), 0.05, 3),
        Finding("The same against austin", ratios(costs[EBPF].cpu_ms, costs["austin"].cpu_ms), 0.3, 3),
        Finding(
            f"The same against {BUILT_IN}", ratios(newest_costs[EBPF].cpu_ms, newest_costs[BUILT_IN].cpu_ms), 0.3, 3
        ),
        Finding("Peak memory for that, MB", costs[EBPF].peak_mb, 25, 0),
    ]
    details = [describe("Python 3.12", settings, costs), describe("Python 3.15", settings, newest_costs)]
    return Section(findings, "\n\n".join(details))


def run_short_native(settings: Settings) -> Section:
    settings = replace(settings, rate_hz=settings.rate_hz or 5000, seconds=SHORT_NATIVE_S)
    costs = compare(settings, [settings.build_dir / "workloads" / "stall_meter", settings.seconds], EBPF, "perf")
    cpu = f"CPU to a finished SVG, {settings.seconds:g} s of native code at {settings.rate_hz} Hz, against perf"
    finding = Finding(cpu, ratios(costs[EBPF].cpu_ms, costs["perf"].cpu_ms), 0.04, 3)
    return Section([finding], describe(f"Native for {settings.seconds:g} s", settings, costs))


def run_parked(settings: Settings) -> str:
    command = [sys.executable, PYTHON_METER, settings.seconds, PARKED_THREADS]
    costs = compare(settings, command, EBPF, PTRACE, "py-spy", "austin")
    return describe(f"Python with {PARKED_THREADS} parked threads", settings, costs)
