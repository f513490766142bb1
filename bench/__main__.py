"""The command line. A benchmark is a function from Settings to a report, listed in BENCHMARKS."""

import argparse
import os
import platform
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import native
from bench.harness import BenchmarkError, Settings

BENCHMARKS: dict[str, Callable[[Settings], str]] = {
    "native": native.run,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Measures what profiling costs.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(BENCHMARKS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each profiler (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=10, help="length of each run (default: %(default)s)")
    parser.add_argument("--rate", type=int, default=5000, help="samples a second (default: %(default)s)")
    parser.add_argument("--build-dir", type=Path, default=Path("build"), help="where perfspy was built")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {unknown[0]}; choose from: {', '.join(BENCHMARKS)}")
    if min(arguments.rounds, arguments.seconds, arguments.rate) <= 0:
        parser.error("--rounds, --seconds and --rate must be above 0")
    return arguments


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    return f"{model}, {os.cpu_count()} CPUs, Linux {platform.release()}, load average {os.getloadavg()[0]:.2f}"


def main() -> None:
    arguments = parse_arguments()
    print(describe_machine(), flush=True)
    for name in arguments.names or BENCHMARKS:
        with tempfile.TemporaryDirectory(prefix="perfspy-bench-") as scratch:
            settings = Settings(arguments.build_dir, Path(scratch), arguments.rounds, arguments.seconds, arguments.rate)
            try:
                print(f"\n{BENCHMARKS[name](settings)}")
            except (BenchmarkError, OSError) as error:
                sys.exit(f"bench: {name}: {error}")


if __name__ == "__main__":
    main()
