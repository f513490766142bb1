"""What --mode heap costs beside heaptrack and memray, how a census scales, and CPython's tests under the library."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from bench.harness import BenchmarkError, Settings, interleave, measure
from bench.report import ratios, spread, table

WORKLOADS = Path(__file__).parent.parent / "tests/workloads"
ALONE = "nothing"
SETTLE_S = 0.3
REDIS_REQUESTS_PER_S = 200_000  # Of each kind, for each of --seconds.
CPYTHON_TESTS = ("test_threading", "test_thread", "test_fork1", "test_subprocess", "test_wait4")
KILL_AFTER_S = 10

Words = Sequence[object]


def output_of(*command: object) -> str:
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise BenchmarkError(f"{command[0]} exited with {result.returncode}:\n{result.stderr}")
    return result.stdout


def wrappers(settings: Settings) -> dict[str, Words]:
    """What comes before the command, for each contender."""
    perfspy, scratch = settings.build_dir / "perfspy", settings.scratch_dir
    return {
        ALONE: [],
        "perfspy, dormant": ["env", f"LD_PRELOAD={output_of(perfspy, 'heap', '--library').strip()}"],
        "perfspy": [perfspy, "record", "--mode", "heap", "-o", scratch / "heap.perfspy", "--"],
        "heaptrack": ["heaptrack", "-o", scratch / "heaptrack"],
    }


def pace_of(*command: object) -> float:
    found = re.search(r"per_second=([\d.]+)", output_of(*command))
    if not found:
        raise BenchmarkError(f"{command[0]} gave no figure")
    return float(found[1])


def pace_of_redis(settings: Settings, wrapper: Words) -> float:
    """Server and client each have a CPU, as sharing one makes a larger difference than any profiler does."""
    server_cpu, client_cpu = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
    socket = settings.scratch_dir / "redis.sock"
    command = [
        *wrapper,
        "redis-server",
        "--port",
        0,
        "--unixsocket",
        socket,
        "--save",
        "",
        "--server_cpulist",
        server_cpu,
    ]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        while not socket.exists():
            if server.poll() is not None:
                raise BenchmarkError("Redis did not start")
            time.sleep(0.02)
        time.sleep(SETTLE_S)
        try:
            start_s, count = time.monotonic(), int(settings.seconds * REDIS_REQUESTS_PER_S)
            load = ["-t", "set,get,lpush,lpop,sadd,hset", "-r", 100_000, "-d", 100, "-P", 32, "-n", count, "-q"]
            output_of("taskset", "-c", client_cpu, "redis-benchmark", "-s", socket, *load)
            return 1 / (time.monotonic() - start_s)
        finally:
            output_of("redis-cli", "-s", socket, "shutdown")


def tabulate(contenders: Mapping[str, Callable[[], float]], rounds: int) -> str:
    paces = interleave(contenders, rounds)
    kept = {name: ratios(own, paces[ALONE]) for name, own in paces.items() if name != ALONE}
    slowdowns = {name: 1 / median(shares) - 1 for name, shares in kept.items()}
    rows = [
        [
            name,
            spread([100 * share for share in shares]),
            "" if "perfspy" in name or slowdowns[name] <= 0 else f"{slowdowns['perfspy'] / slowdowns[name]:.3f}",
        ]
        for name, shares in kept.items()
    ]
    return table(["Under", "Speed kept, %", "Our slowdown, of theirs"], rows)


def run_malloc(settings: Settings) -> str:
    command = (settings.build_dir / "workloads/malloc_loop", settings.seconds)
    return tabulate(
        {name: partial(pace_of, *words, *command) for name, words in wrappers(settings).items()}, settings.rounds
    )


def run_redis(settings: Settings) -> str:
    contenders = wrappers(settings)
    paces = tabulate(
        {name: partial(pace_of_redis, settings, words) for name, words in contenders.items()}, settings.rounds
    )
    # Runs differ by more than the dormant library costs, so its share of the samples is taken too.
    samples = settings.scratch_dir / "perf.data"
    pace_of_redis(settings, ["perf", "record", "-q", "-F", 10_000, "-o", samples, *contenders["perfspy, dormant"]])
    share = re.search(
        r"([\d.]+%) +libperfspy-heap", output_of("perf", "report", "-i", samples, "--sort", "dso", "--stdio")
    )
    return f"{paces}\n\nBy perf, the dormant library has {share[1] if share else 'none'} of Redis's CPU time."


def run_python(settings: Settings) -> str:
    python = os.environ.get("PERFSPY_MEMRAY_PYTHON", sys.executable)
    contenders = {name: [*words, python] for name, words in wrappers(settings).items()}
    contenders["heaptrack, with Python's objects"] = ["env", "PYTHONMALLOC=malloc", *contenders["heaptrack"]]
    if "PERFSPY_MEMRAY_PYTHON" in os.environ:
        contenders["memray"] = [python, "-m", "memray", "run", "-qf", "-o", settings.scratch_dir / "memray"]
        contenders["memray, with Python's objects"] = [*contenders["memray"], "--trace-python-allocators"]
    command = (WORKLOADS / "cost/json_loop.py", settings.seconds)
    return tabulate({name: partial(pace_of, *words, *command) for name, words in contenders.items()}, settings.rounds)


def run_census(settings: Settings) -> str:
    rows, printed = [], settings.scratch_dir / "census.json"
    for visits in (500_000, 5_000_000):
        command = [sys.executable, "-B", str(WORKLOADS / "python/py_owners.py"), "3600", str(visits)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as target:
            try:
                if not target.stdout or "ready\n" not in target.stdout:
                    raise BenchmarkError("the workload did not start")
                census = (settings.build_dir / "perfspy", "heap", "--json", "--pid", target.pid)
                usages = [measure(*census, stdout=printed) for _ in range(settings.rounds)]
            finally:
                target.kill()
        result = json.loads(printed.read_text())
        rows.append(
            [
                str(result["count"]),
                f"{result['resident_bytes'] / 1e6:.0f}",
                spread([usage.cpu_s for usage in usages], 2),
                spread([usage.peak_mb for usage in usages], 0),
            ]
        )
    return table(["Objects", "The target's MB", "CPU, s", "Peak, MB"], rows)


def run_tests(wrapper: Words, kills: bool) -> str:
    """The tests hold the pipe, so this waits for them even after perfspy has gone."""
    # In a background job SIGINT is ignored, and two of the tests need it.
    command = [
        "env",
        "--default-signal=INT",
        *map(str, wrapper),
        sys.executable,
        "-B",
        "-m",
        "test",
        "-v",
        *CPYTHON_TESTS,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            text, _ = process.communicate(timeout=KILL_AFTER_S if kills else None)
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGKILL)
            text, _ = process.communicate()
    count = sum(map(int, re.findall(r"^Ran (\d+) tests?", text, re.MULTILINE)))
    failed = sorted(set(re.findall(r"^(?:FAIL|ERROR): (\w+)", text, re.MULTILINE)))
    verdict = re.findall(r"^(?:Tests result|Result): (.*)", text, re.MULTILINE)
    return f"{' '.join(verdict) or 'no result'}: {count} ran, {len(failed)} failed {' '.join(failed)}"


def run_harm(settings: Settings) -> str:
    recording = [*wrappers(settings)["perfspy"][:-1], "--subprocesses", "--"]
    rows = [
        [ALONE, run_tests([], False)],
        ["perfspy", run_tests(recording, False)],
        [f"perfspy, killed after {KILL_AFTER_S} s", run_tests(recording, True)],
    ]
    return table(["Under", ", ".join(CPYTHON_TESTS)], rows)
