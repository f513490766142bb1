"""How long a user waits: for the first sample, and for the flamegraph of a program with much debug data."""

import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from functools import partial

from bench.cost.overhead import PYTHON_METER
from bench.cost.profilers import perf_record, perfspy
from bench.harness import BenchmarkError, Settings, interleave, start_workload
from bench.report import Finding, Section, ratios, spread

STARTS_A_ROUND = 3
PERF_PATIENCE = 2  # In lengths of a run. `perf script --inline` is ended after that, and the ratio is an upper bound.
DEBUG_PACKAGE = "librados2-dbg"
FUNCTION_IN_DEBUG_DATA = "md_config_t::md_config_t"


def time_first_sample(settings: Settings, *command: object) -> float:
    """In milliseconds. The time of a sample is in the .perfspy file, which takes longer to begin than an SVG does."""
    program, saved = settings.build_dir / "perfspy", settings.scratch_dir / "first.perfspy"
    saved.unlink(missing_ok=True)
    with start_workload(*command, 60) as workload:
        options = ["--backend", "ebpf", "--pid", str(workload.pid), "--rate", "1000", "--duration", "0.1", "--quiet"]
        start_ns = time.monotonic_ns()
        subprocess.run([program, "record", *options, "-o", saved], check=True, stderr=subprocess.DEVNULL)
    rows = json.loads(subprocess.check_output([program, "query", "--json", saved, "SELECT min(ts) AS ts FROM sample"]))
    return (int(rows[0]["ts"]) - start_ns) / 1e6


def run_start(settings: Settings) -> Section:
    contenders = {
        "native": partial(time_first_sample, settings, settings.build_dir / "workloads" / "stall_meter"),
        "Python": partial(time_first_sample, settings, sys.executable, PYTHON_METER),
    }
    results = interleave(contenders, settings.rounds * STARTS_A_ROUND)
    return Section([Finding(f"To the first sample, {name}, ms", times, 30, 0) for name, times in results.items()], "")


@dataclass(frozen=True)
class Wait:
    seconds: float
    lost: int = 0
    was_cut_short: bool = False


def wait_for_perfspy(settings: Settings) -> Wait:
    with start_workload(settings.build_dir / "workloads" / "rados_loop", settings.seconds) as workload:
        recording = perfspy("--backend", "ebpf")(settings, workload.pid)
        waited_s = time.monotonic() - workload.finish()["end_s"]
    if FUNCTION_IN_DEBUG_DATA not in (settings.scratch_dir / "out.svg").read_text():
        raise BenchmarkError(f"the flamegraph lacks {FUNCTION_IN_DEBUG_DATA}")
    return Wait(waited_s, recording.lost)


def wait_for_perf(settings: Settings) -> Wait:
    data = settings.scratch_dir / "perf.data"
    with start_workload(settings.build_dir / "workloads" / "rados_loop", settings.seconds) as workload:
        perf_record(settings, workload.pid, data)
    start_s, command = time.monotonic(), ["perf", "script", "--inline", "--input", str(data)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, process_group=0) as script:
        try:
            if script.wait(PERF_PATIENCE * settings.seconds) != 0:
                raise BenchmarkError(f"perf script exited with {script.returncode}")
        except subprocess.TimeoutExpired:
            os.killpg(script.pid, signal.SIGKILL)
            return Wait(time.monotonic() - start_s, was_cut_short=True)
    return Wait(time.monotonic() - start_s)


def run_debug_data(settings: Settings) -> Section:
    if subprocess.run(["dpkg-query", "--status", DEBUG_PACKAGE], capture_output=True, check=False).returncode != 0:
        raise BenchmarkError(f"install Debian's {DEBUG_PACKAGE}")
    settings = replace(settings, rate_hz=settings.rate_hz or 1000)
    contenders = {"perfspy": partial(wait_for_perfspy, settings), "perf": partial(wait_for_perf, settings)}
    ours, theirs = interleave(contenders, settings.rounds).values()
    ours_s, theirs_s = ([wait.seconds for wait in waits] for waits in (ours, theirs))
    findings = [
        Finding(
            "Much debug data: from the end to the SVG, against `perf script --inline`", ratios(ours_s, theirs_s), 0.1, 3
        ),
        Finding("Much debug data: samples lost", [wait.lost for wait in ours], 0, 0),
    ]
    details = f"With {DEBUG_PACKAGE}, perfspy took {spread(ours_s, 2)} s after the end, and perf {spread(theirs_s)} s."
    if cut_count := sum(wait.was_cut_short for wait in theirs):
        details += f" perf was ended before it had finished in {cut_count} of {settings.rounds} rounds."
    return Section(findings, details)
