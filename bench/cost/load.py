"""perfspy alone: on every core at once, and with ten times the duration, threads, depth or processes."""

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from bench.cost.profilers import Recording, perfspy
from bench.harness import Settings, interleave, start_workload
from bench.report import Finding, Section, ratios, spread, table

FACTOR = 10
HIGHEST_RATE_HZ = 10_000


class Job(NamedTuple):
    command: Sequence[object]
    rate_hz: int
    options: Sequence[str] = ()


def record(settings: Settings, job: Job) -> Recording:
    with start_workload(*job.command) as workload:
        recording = perfspy("--backend", "ebpf", *job.options)(replace(settings, rate_hz=job.rate_hz), workload.pid)
        workload.finish()
    return recording


def copies(count: int, *command: object) -> list[str]:
    """A workload whose children each run the command."""
    return ["sh", "-c", f"{shlex.join(map(str, command))} >/dev/null & " * count + "echo ready; wait"]


def run_every_core(settings: Settings) -> Section:
    cores = len(os.sched_getaffinity(0))
    command = copies(cores, settings.build_dir / "workloads" / "stall_meter", settings.seconds)
    recordings = [record(settings, Job(command, HIGHEST_RATE_HZ, ["--subprocesses"])) for _ in range(settings.rounds)]
    lost = Finding(f"Samples lost at {HIGHEST_RATE_HZ} Hz on every core", [each.lost for each in recordings], 0, 0)
    return Section([lost], f"On {cores} cores it took {spread([each.samples for each in recordings], 0)} samples.")


def growing_jobs(settings: Settings) -> dict[str, tuple[float, Callable[[float], Job]]]:
    """The smaller size of each, and the job of a given size. Only the duration needs the whole length of a run."""
    workloads, short_s = settings.build_dir / "workloads", settings.seconds / 5
    return {
        "duration": (settings.seconds / FACTOR, lambda size: Job([workloads / "stall_meter", size], HIGHEST_RATE_HZ)),
        "threads": (200, lambda size: Job([workloads / "sleepers", short_s, size], 100, ["--idle", "--threads"])),
        "depth": (200, lambda size: Job([workloads / "deep", short_s, size], 1000)),
        "processes": (
            20,
            lambda size: Job(copies(int(size), workloads / "sleepers", short_s), 100, ["--idle", "--subprocesses"]),
        ),
    }


def run_growth(settings: Settings) -> Section:
    findings, rows = [], []
    for name, (size, job_of) in growing_jobs(settings).items():
        contenders = {f"{each:g}": partial(record, settings, job_of(each)) for each in (size, size * FACTOR)}
        results = interleave(contenders, settings.rounds)
        cpu_ms = [[each.usage.cpu_s * 1e3 for each in runs] for runs in results.values()]
        peak_mb = [[each.usage.peak_mb for each in runs] for runs in results.values()]
        findings += [
            Finding(f"Ten times the {name}: {what}", ratios(large, small), FACTOR, 1)
            for what, (small, large) in (("CPU", cpu_ms), ("peak memory", peak_mb))
        ]
        rows += [
            [f"{name} {label}", spread([each.samples for each in runs], 0), spread(cpu, 0), spread(peak, 0)]
            for (label, runs), cpu, peak in zip(results.items(), cpu_ms, peak_mb, strict=True)
        ]
    return Section(findings, table(["Job", "Samples", "CPU, ms", "Peak, MB"], rows))
