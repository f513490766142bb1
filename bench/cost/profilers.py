"""perfspy and what it is compared with. Each attaches to a process, and returns after that has exited."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.harness import BenchmarkError, Settings, Usage, measure

BUSY_FUNCTION = "watch_clock"  # Of stall_meter.py. The rivals' samples of it are counted.
GRACE_S = 20  # A rival that outlives the workload by this much has hung.


@dataclass(frozen=True)
class Recording:
    samples: int
    lost: int
    usage: Usage


Profiler = Callable[[Settings, int], Recording]


def nothing(_settings: Settings, _pid: int) -> Recording:
    return Recording(0, 0, Usage(cpu_s=0, peak_mb=0))


def empty_timer(settings: Settings, pid: int) -> Recording:
    output = settings.scratch_dir / "ticks.txt"
    usage = measure(settings.build_dir / "workloads" / "empty_timer", pid, settings.rate_hz, stdout=output)
    return Recording(0, 0, usage)


def perfspy(*options: object) -> Profiler:
    def record(settings: Settings, pid: int) -> Recording:
        output = settings.scratch_dir / "summary.json"
        usual = ["--pid", pid, "--rate", settings.rate_hz, "--json", "-o", settings.scratch_dir / "out.svg"]
        usage = measure(settings.build_dir / "perfspy", "record", *usual, *options, stdout=output)
        summary = json.loads(output.read_text())
        return with_samples("perfspy", Recording(summary["samples"], summary["lost"], usage))

    return record


def with_samples(name: str, recording: Recording) -> Recording:
    if not recording.samples:
        raise BenchmarkError(f"{name} took no samples; try more --seconds")
    return recording


def perf_record(settings: Settings, pid: int, data: Path) -> Usage:
    options = ["--event", "cpu-clock", "--freq", settings.rate_hz, "--call-graph", "dwarf", "--no-buildid-cache"]
    return measure("perf", "record", "--pid", pid, *options, "--output", data, stdout=data.with_suffix(".txt"))


def perf(settings: Settings, pid: int) -> Recording:
    """Up to the text of `perf script`, from which a flamegraph would still have to be made."""
    data, output = settings.scratch_dir / "perf.data", settings.scratch_dir / "perf.txt"
    usage = perf_record(settings, pid, data)
    usage = usage.then(measure("perf", "script", "--show-lost-events", "--input", data, stdout=output))
    data.unlink()

    samples = lost = 0
    with output.open(errors="replace") as lines:
        for line in lines:
            samples += " cpu-clock" in line
            if match := re.search(r"PERF_RECORD_LOST lost (\d+)", line):
                lost += int(match[1])
    output.unlink()
    return with_samples("perf", Recording(samples, lost, usage))


def fetch(settings: Settings, package: str, name: str) -> Path:
    """The program of that name, from a package of conda-forge that is kept in the build folder."""
    prefix = (settings.build_dir / "rivals" / package.replace("=", "-")).resolve()
    program = prefix / "bin" / name
    if not program.exists():
        if not shutil.which("micromamba"):
            raise BenchmarkError(f"micromamba is needed to fetch {package}")
        command = ["micromamba", "create", "--quiet", "--yes", "--prefix", str(prefix), "--override-channels"]
        if subprocess.run([*command, "--channel", "conda-forge", package], stdout=sys.stderr, check=False).returncode:
            raise BenchmarkError(f"micromamba could not fetch {package}")
    return program


def find_rival(settings: Settings, name: str) -> Path:
    return Path(shutil.which(name) or fetch(settings, name, name))


def conda_python(settings: Settings, version: str) -> Path:
    """Unlike a distribution's, it has its debug data in it."""
    return fetch(settings, f"python={version}", "python3")


def describe_rivals(settings: Settings) -> str:
    programs = [*(str(find_rival(settings, name)) for name in ("py-spy", "austin")), "perf", sys.executable]
    return ", ".join(subprocess.check_output([program, "--version"], text=True).strip() for program in programs)


def run_rival(
    settings: Settings, program: Path, options: Sequence[object], count_of: Callable[[str], int]
) -> Recording:
    """`count_of` gives the samples that a line of its output stands for."""
    output = settings.scratch_dir / "stacks.txt"
    output.unlink(missing_ok=True)
    command = ["timeout", "--kill-after=5", settings.seconds + GRACE_S, program, *options]
    usage = measure(*command, "--output", output, stdout=settings.scratch_dir / "messages.txt")
    with output.open(errors="replace") as lines:
        samples = sum(count_of(line) for line in lines if BUSY_FUNCTION in line)
    return with_samples(program.name, Recording(samples, 0, usage))


def folded_count(line: str) -> int:
    return int(line.rpartition(" ")[2])


def py_spy(settings: Settings, pid: int) -> Recording:
    options = ["record", "--pid", pid, "--rate", settings.rate_hz, "--format", "raw"]
    return run_rival(settings, find_rival(settings, "py-spy"), options, folded_count)


def austin(settings: Settings, pid: int) -> Recording:
    options = ["--pid", pid, "--interval", 1_000_000 // settings.rate_hz]
    return run_rival(settings, find_rival(settings, "austin"), options, lambda _line: 1)


def built_in(settings: Settings, pid: int) -> Recording:
    """Python 3.15's own, which reads only that version."""
    options = ["-m", "profiling.sampling", "attach", pid, "--sampling-rate", settings.rate_hz, "--collapsed"]
    return run_rival(settings, conda_python(settings, "3.15"), options, folded_count)
