"""What `perfspy watch` costs once it has started, and whether it grows on a target that churns."""

import json
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bench.harness import BenchmarkError, Settings, interleave, measure, start_workload
from bench.report import spread, table

SOURCE_DIR = Path(__file__).resolve().parent.parent
WARM_UP_S = 3
SOAK_ROWS = 10
SOAK_REST_S = 0.075  # After each job, which leaves the workload about a tenth of a core.


@contextmanager
def watching(settings: Settings, pid: int, *options: str) -> Iterator["subprocess.Popen[str]"]:
    """Yields perfspy once it samples, and leaves nothing running."""
    command = [settings.build_dir / "perfspy", "watch", "--pid", pid, "--dir", settings.scratch_dir / "saves"]
    command += ["--rate", settings.rate_hz, *options]
    with subprocess.Popen([str(word) for word in command], stderr=subprocess.PIPE, text=True) as process:
        try:
            await_message(process, "sampling ")
            yield process
        finally:
            process.kill()


def await_message(process: "subprocess.Popen[str]", text: str) -> None:
    lines = []
    for line in process.stderr or []:
        if text in line:
            return
        lines.append(line)
    raise BenchmarkError(f"perfspy watch ended early:\n{''.join(lines)}")


def cpu_s(pid: int) -> float:
    """Of its threads, to the nanosecond. None of them ends while it samples."""
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def resident_mb(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmRSS:")) * 1024 / 1e6


def measure_cost(settings: Settings, backend: str) -> float:
    with (
        start_workload(settings.build_dir / "workloads/chain", settings.seconds + 60) as workload,
        watching(settings, workload.pid, "--backend", backend) as watch,
    ):
        time.sleep(WARM_UP_S)
        start_cpu_s, start_s = cpu_s(watch.pid), time.monotonic()
        time.sleep(settings.seconds)
        return 100 * (cpu_s(watch.pid) - start_cpu_s) / (time.monotonic() - start_s)


def run_cost(settings: Settings) -> str:
    results = interleave({name: partial(measure_cost, settings, name) for name in ("ebpf", "ptrace")}, settings.rounds)
    rows = [["eBPF", spread(results["ebpf"], 2), "under 0.5"], ["ptrace", spread(results["ptrace"], 2), ""]]
    title = f"watch-cost: one busy thread at {settings.rate_hz} Hz, for {settings.seconds:g} s after start-up\n\n"
    return title + table(["Backend", "perfspy's CPU time, % of a core", "Target"], rows)


def describe_save(settings: Settings) -> str:
    out = settings.scratch_dir / "out"
    saved = max((settings.scratch_dir / "saves").glob("*.perfspy"))
    sql = "SELECT (SELECT total(weight) FROM sample) AS samples, unnamed, lost FROM profile"
    measure(settings.build_dir / "perfspy", "query", "--json", saved, sql, stdout=out)
    report = json.loads(out.read_text())[0]
    if not report["samples"]:
        raise BenchmarkError("the last save has no samples")
    share = 100 * report["unnamed"] / report["samples"]
    summary = f"The last save has {report['samples']:.0f} samples: {share:.1f}% unnamed, and {report['lost']} lost."
    folded = settings.scratch_dir / "last.folded"
    measure(settings.build_dir / "perfspy", "render", saved, "-o", folded, stdout=out)
    # A stripped library is unnamed in any recording. What perfspy had wrongly forgotten would be [unknown].
    counts = Counter({"[unknown]": 0})
    for line in folded.read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        counts.update(dict.fromkeys(re.findall(r"\[unknown]|[^;]+(?=\+0x)", stack), int(count)))
    causes = ", ".join(f"{name} {100 * count / report['samples']:.1f}%" for name, count in counts.most_common())
    return f"{summary} Samples with an unnamed frame in: {causes}."


def run_soak(settings: Settings) -> str:
    script = SOURCE_DIR / "tests/workloads/python/py_endless_churn.py"
    plugin = settings.build_dir / "workloads/plugin_a.so"
    python = ["env", f"PYTHONPATH={SOURCE_DIR / 'sdk/python'}", sys.executable, "-B"]
    rows = []
    with (
        start_workload(*python, script, settings.seconds + 5, plugin.resolve(), SOAK_REST_S) as workload,
        watching(settings, workload.pid, "--native", "--subprocesses") as watch,
    ):
        start_s, spent_s, step_s = time.monotonic(), cpu_s(watch.pid), settings.seconds / SOAK_ROWS
        for row in range(1, SOAK_ROWS + 1):
            time.sleep(max(0, start_s + row * step_s - time.monotonic()))
            file_count = len(list(Path(f"/proc/{watch.pid}/fd").iterdir()))
            before_s, spent_s = spent_s, cpu_s(watch.pid)
            cpu = f"{100 * (spent_s - before_s) / step_s:.1f}"
            rows.append([f"{row * step_s:g}", f"{resident_mb(watch.pid):.1f}", str(file_count), cpu])
            print(" ".join(rows[-1]), file=sys.stderr)
        watch.send_signal(signal.SIGUSR2)
        await_message(watch, ".perfspy")
        save = describe_save(settings)
        watch.kill()
        jobs = workload.finish()["jobs"]
    title = f"watch-soak: {jobs:.0f} jobs, each with a new thread, plugin, Python function and span name\n\n"
    return title + table(["After, s", "Resident, MB", "Open files", "CPU, % of a core"], rows) + f"\n\n{save}"
