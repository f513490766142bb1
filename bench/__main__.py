"""The command line. A benchmark is a function from Settings to a report, listed in BENCHMARKS."""

import argparse
import os
import platform
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bench import cgroup, cost, gate, heap, locks, python_spans, render, spans, tasks, viewer, watch, why
from bench.cost import overhead
from bench.harness import BenchmarkError, Settings


class Benchmark(NamedTuple):
    run: Callable[[Settings], str]
    default_rate_hz: int  # 0 where it or perfspy chooses.


BENCHMARKS = {
    "cost": Benchmark(partial(cost.run, list(cost.PARTS)), 0),
    **{name: Benchmark(partial(cost.run, [name]), 0) for name in cost.PARTS},
    "python-parked": Benchmark(overhead.run_parked, 100),
    "python-spans": Benchmark(python_spans.run, 100),
    "python-tasks": Benchmark(tasks.run, 100),
    "lock-throughput": Benchmark(locks.run_throughput, 100),
    "lock-shares": Benchmark(locks.run_shares, 100),
    "lock-holds": Benchmark(locks.run_holds, 1000),
    "wall": Benchmark(locks.run_wall, 100),
    "why-cost": Benchmark(why.run_cost, 0),
    "heap-malloc": Benchmark(heap.run_malloc, 0),
    "heap-redis": Benchmark(heap.run_redis, 0),
    "heap-python": Benchmark(heap.run_python, 0),
    "heap-census": Benchmark(heap.run_census, 0),
    "heap-harm": Benchmark(heap.run_harm, 0),
    "spans": Benchmark(spans.run, 100),
    "render": Benchmark(render.run, 100),
    "render-hour": Benchmark(render.run_hour, 100),
    "render-scaling": Benchmark(render.run_scaling, 100),
    "viewer": Benchmark(viewer.run, 100),
    "watch-cost": Benchmark(watch.run_cost, 100),
    "watch-soak": Benchmark(watch.run_soak, 100),
    "cgroup-watch": Benchmark(cgroup.run_watch, 20),
    "cgroup-record": Benchmark(cgroup.run_record, 20),
    **{
        f"gate-{language}-{case}": Benchmark(partial(gate.run, case, language == "python"), 0)
        for language in ("native", "python")
        for case in gate.CASES
    },
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Measures what profiling costs.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(BENCHMARKS)} (default: cost)")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each profiler (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=10, help="length of each run (default: %(default)s)")
    rates = ", ".join(
        f"{benchmark.default_rate_hz} for {name}" for name, benchmark in BENCHMARKS.items() if benchmark.default_rate_hz
    )
    parser.add_argument("--rate", type=int, help=f"samples a second (default: {rates})")
    parser.add_argument("--build-dir", type=Path, default=Path("build"), help="where perfspy was built")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {unknown[0]}; choose from: {', '.join(BENCHMARKS)}")
    if min(arguments.rounds, arguments.seconds) <= 0 or (arguments.rate is not None and arguments.rate <= 0):
        parser.error("--rounds, --seconds and --rate must be above 0")
    return arguments


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    return f"{model}, {os.cpu_count()} CPUs, Linux {platform.release()}, load average {os.getloadavg()[0]:.2f}"


def main() -> None:
    arguments = parse_arguments()
    print(describe_machine(), flush=True)
    for name in arguments.names or ["cost"]:
        benchmark = BENCHMARKS[name]
        rate_hz = arguments.rate or benchmark.default_rate_hz
        with tempfile.TemporaryDirectory(prefix="perfspy-bench-") as scratch:
            settings = Settings(arguments.build_dir, Path(scratch), arguments.rounds, arguments.seconds, rate_hz)
            try:
                print(f"\n{benchmark.run(settings)}")
            except (BenchmarkError, OSError) as error:
                sys.exit(f"bench: {name}: {error}")


if __name__ == "__main__":
    main()
