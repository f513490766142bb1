"""What it costs to sample a cgroup of a thousand processes that come and go."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.harness import BenchmarkError, Settings, Usage, interleave, measure, start_workload
from bench.report import ratio, spread, table
from bench.watch import SOAK_ROWS, await_message, cpu_s, resident_mb

PROCESSES = 1000
STARTS_PER_S = 50
SUBJECT = f"{PROCESSES} processes, of which {STARTS_PER_S} start each second"


def find_mount() -> Path:
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, folder, kind, *_ = line.split()
        if kind == "cgroup2":
            return Path(folder)
    raise BenchmarkError("version 2 of cgroups is not mounted")


@contextmanager
def crowded_cgroup(settings: Settings) -> Iterator[Path]:
    """Yields its folder, and leaves nothing behind."""
    folder = find_mount() / f"perfspy-bench-{os.getpid()}"
    folder.mkdir()
    enter = ["sh", "-c", 'echo 0 > "$0/cgroup.procs" && exec "$@"', folder]
    try:
        with start_workload(*enter, settings.build_dir / "workloads/multitude", 1e6, PROCESSES, STARTS_PER_S):
            yield folder
    finally:
        while "populated 1" in (folder / "cgroup.events").read_text():
            time.sleep(0.05)
        folder.rmdir()


def describe_save(settings: Settings) -> str:
    out = settings.scratch_dir / "out"
    saved = max((settings.scratch_dir / "saves").glob("*.perfspy"))
    sql = "SELECT (SELECT total(weight) FROM sample) AS samples, truncated, unnamed, lost FROM profile"
    measure(settings.build_dir / "perfspy", "query", "--json", saved, sql, stdout=out)
    counts = json.loads(out.read_text())[0]
    return "The last save has {samples:.0f} samples: {truncated} truncated, {unnamed} unnamed, {lost} lost.".format(
        **counts
    )


def run_watch(settings: Settings) -> str:
    rows = []
    with crowded_cgroup(settings) as folder:
        command = [settings.build_dir / "perfspy", "watch", "--cgroup", folder, "--rate", settings.rate_hz]
        command += ["--dir", settings.scratch_dir / "saves"]
        with subprocess.Popen([str(word) for word in command], stderr=subprocess.PIPE, text=True) as watch:
            try:
                await_message(watch, "sampling ")
                start_s, spent_s, step_s = time.monotonic(), cpu_s(watch.pid), settings.seconds / SOAK_ROWS
                for row in range(1, SOAK_ROWS + 1):
                    time.sleep(max(0, start_s + row * step_s - time.monotonic()))
                    before_s, spent_s = spent_s, cpu_s(watch.pid)
                    cpu = f"{100 * (spent_s - before_s) / step_s:.2f}"
                    rows.append([f"{row * step_s:g}", cpu, f"{resident_mb(watch.pid):.1f}"])
                    print(" ".join(rows[-1]), file=sys.stderr)
                watch.send_signal(signal.SIGUSR2)
                await_message(watch, ".perfspy")
            finally:
                watch.kill()
    title = f"cgroup-watch: {SUBJECT}, at {settings.rate_hz} Hz\n\n"
    return title + table(["After, s", "CPU, % of a core", "Resident, MB"], rows) + f"\n\n{describe_save(settings)}"


def by_perfspy(settings: Settings, folder: Path) -> Usage:
    options = ["--rate", settings.rate_hz, "--duration", settings.seconds, "-o", settings.scratch_dir / "out.svg"]
    return measure(
        settings.build_dir / "perfspy", "record", "--cgroup", folder, *options, stdout=settings.scratch_dir / "out"
    )


def by_perf(settings: Settings, folder: Path) -> Usage:
    data, out = settings.scratch_dir / "perf.data", settings.scratch_dir / "out"
    event = ["--all-cpus", "--event", "cpu-clock", "--cgroup", folder.name, "--freq", settings.rate_hz]
    options = ["--call-graph", "dwarf", "--no-buildid-cache", "--output", data]
    usage = measure("perf", "record", *event, *options, "--", "sleep", settings.seconds, stdout=out)
    usage = usage.then(measure("perf", "script", "--input", data, stdout=out))
    if " handle" not in out.read_text():
        raise BenchmarkError("perf has no stacks of the workload")
    return usage


def run_record(settings: Settings) -> str:
    with crowded_cgroup(settings) as folder:
        contenders = {"perfspy": lambda: by_perfspy(settings, folder), "perf": lambda: by_perf(settings, folder)}
        results = interleave(contenders, settings.rounds)
    times = {name: [usage.cpu_s for usage in usages] for name, usages in results.items()}
    rows = [[name, spread(times[name], 2), spread([usage.peak_mb for usage in results[name]], 0)] for name in results]
    title = f"cgroup-record: {SUBJECT}, at {settings.rate_hz} Hz for {settings.seconds:g} s\n\n"
    ending = f"\n\nCPU time against perf: {ratio(times['perfspy'], times['perf'])} (goal: 0.1)."
    return title + table(["Profiler", "CPU, s", "Peak, MB"], rows) + ending
