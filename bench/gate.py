"""How often `perfspy check` raises a false alarm, and how often it catches and names a function that got 10% slower.

Each round is two whole checks: of the unchanged program, and of the one whose `encode` has 10% more to do. With
--baseline, a new snapshot is made every ten rounds.
"""

import json
import os
import shlex
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from bench.harness import BenchmarkError, Settings
from bench.report import table

PYTHON_WORKLOAD = Path(__file__).resolve().parent.parent / "tests" / "workloads" / "py_regression.py"
NATIVE_ROUNDS, PYTHON_ROUNDS = 600, 130  # Short runs are the harder case, and 100 checks take long enough.
ROUNDS_OF_A_BASELINE = 10
VERDICT_STATUSES = (0, 3, 4)


@dataclass(frozen=True)
class Case:
    is_interleaved: bool
    backend: str
    has_neighbour: bool
    length: int = 1  # Of a run, in multiples of the rounds above.
    snapshot_options: tuple[str, ...] = ()


CASES = {
    "against": Case(True, "ebpf", False),
    "baseline": Case(False, "ebpf", False, length=2),
    "long-baseline": Case(False, "ebpf", False, length=2, snapshot_options=("--runs", "20")),
    "ptrace": Case(True, "ptrace", False),
    "busy": Case(True, "ebpf", True),
}


@dataclass(frozen=True)
class Outcome:
    verdict: str
    blamed: list[str]
    runs: int
    encode_pct: float | None


def command_of(settings: Settings, case: Case, is_python: bool, encode_pct: int) -> list[str]:
    if is_python:
        return [sys.executable, "-I", "-S", str(PYTHON_WORKLOAD), str(PYTHON_ROUNDS * case.length), str(encode_pct)]
    return [str(settings.build_dir / "workloads" / "regression"), str(NATIVE_ROUNDS * case.length), str(encode_pct)]


def call_perfspy(settings: Settings, case: Case, verb: str, *words: str) -> str:
    command = [str(settings.build_dir / "perfspy"), verb, "--json", "--backend", case.backend, *words]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode not in VERDICT_STATUSES:
        raise BenchmarkError(f"perfspy {verb} exited with {result.returncode}:\n{result.stderr}")
    return result.stdout


def check(settings: Settings, case: Case, reference: list[str], command: list[str]) -> Outcome:
    result = json.loads(call_perfspy(settings, case, "check", *reference, "--", *command))
    changes = {change["function"].split()[0]: change["change_pct"] for change in result["changes"]}
    blamed = [regression["function"].split()[0] for regression in result["regressions"]]
    return Outcome(result["verdict"], blamed, result["new_runs"], changes.get("encode"))


@contextmanager
def neighbour() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-B", Path(__file__).with_name("neighbour.py")]) as process:
        try:
            yield
        finally:
            process.kill()


def summarise(title: str, unchanged: list[Outcome], slowed: list[Outcome]) -> str:
    rows = []
    for name, outcomes in (("unchanged", unchanged), ("encode 10% slower", slowed)):
        verdicts = Counter(outcome.verdict for outcome in outcomes)
        changes = [outcome.encode_pct for outcome in outcomes if outcome.encode_pct is not None]
        counts = [
            *(verdicts[verdict] for verdict in ("pass", "inconclusive", "fail")),
            sum("encode" in outcome.blamed for outcome in outcomes),
            sum(bool(set(outcome.blamed) - {"encode"}) for outcome in outcomes),
        ]
        runs = mean(outcome.runs for outcome in outcomes)
        rows.append([name, *map(str, counts), f"{runs:.1f}", f"{median(changes):+.1f}%" if changes else "n/a"])
    header = ["", "pass", "inconclusive", "fail", "names encode", "names another", "mean runs", "encode's change"]
    return f"{title}, {len(unchanged)} checks each way\n\n{table(header, rows)}"


def run(case_name: str, is_python: bool, settings: Settings) -> str:
    case = CASES[case_name]
    usual, slow = (command_of(settings, case, is_python, percent) for percent in (100, 110))
    baseline = str(settings.scratch_dir / "perf.snap")
    reference = ["--against", shlex.join(usual)] if case.is_interleaved else ["--baseline", baseline]
    unchanged: list[Outcome] = []
    slowed: list[Outcome] = []
    loads: list[float] = []
    with neighbour() if case.has_neighbour else nullcontext():
        for number in range(settings.rounds):
            if not case.is_interleaved and number % ROUNDS_OF_A_BASELINE == 0:
                call_perfspy(settings, case, "snapshot", *case.snapshot_options, "-o", baseline, "--", *usual)
            unchanged.append(check(settings, case, reference, usual))
            slowed.append(check(settings, case, reference, slow))
            loads.append(os.getloadavg()[0])
            verdicts = f"{unchanged[-1]}, {slowed[-1]}"
            print(f"round {number + 1} of {settings.rounds}: {verdicts}", file=sys.stderr, flush=True)
    title = f"The gate on {'Python' if is_python else 'native code'}: {case_name}, at a mean load of {mean(loads):.1f}"
    return summarise(title, unchanged, slowed)
