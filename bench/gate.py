"""How often `perfspy check` raises a false alarm, and how often it catches a program that got slower.

Each round is three whole checks: of the unchanged program, of one whose `encode` has 10% more to do, and of one that
does 20% more of everything. With --baseline, a new snapshot is made every ten rounds. The counts so far are printed
after each round, so a run that is cut short has its figures too.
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

PYTHON_WORKLOAD = Path(__file__).resolve().parent.parent / "tests/workloads/gate/py_regression.py"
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
class Variant:
    name: str
    encode_pct: int = 100  # Of its usual work, like the next.
    everything_pct: int = 100


UNCHANGED = Variant("unchanged")
VARIANTS = (UNCHANGED, Variant("encode 10% slower", encode_pct=110), Variant("20% more everywhere", everything_pct=120))


@dataclass(frozen=True)
class Outcome:
    verdict: str
    blamed: list[str]
    runs: int
    encode_pct: float | None


def command_of(settings: Settings, case: Case, is_python: bool, variant: Variant) -> list[str]:
    rounds = (PYTHON_ROUNDS if is_python else NATIVE_ROUNDS) * case.length * variant.everything_pct // 100
    native = settings.build_dir / "workloads" / "regression"
    program = [sys.executable, "-I", "-S", str(PYTHON_WORKLOAD)] if is_python else [str(native)]
    return [*program, str(rounds), str(variant.encode_pct)]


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


def summarise(title: str, results: dict[Variant, list[Outcome]]) -> str:
    rows = []
    for variant, outcomes in results.items():
        verdicts = Counter(outcome.verdict for outcome in outcomes)
        changes = [outcome.encode_pct for outcome in outcomes if outcome.encode_pct is not None]
        counts = [
            *(verdicts[verdict] for verdict in ("pass", "inconclusive", "fail")),
            sum("encode" in outcome.blamed for outcome in outcomes),
            sum(bool(set(outcome.blamed) - {"encode"}) for outcome in outcomes),
        ]
        runs = mean(outcome.runs for outcome in outcomes)
        rows.append([variant.name, *map(str, counts), f"{runs:.1f}", f"{median(changes):+.1f}%" if changes else "n/a"])
    header = ["", "pass", "inconclusive", "fail", "names encode", "names another", "mean runs", "encode's change"]
    return f"{title}, {len(results[UNCHANGED])} checks each way\n\n{table(header, rows)}"


def run(case_name: str, is_python: bool, settings: Settings) -> str:
    case = CASES[case_name]
    usual = command_of(settings, case, is_python, UNCHANGED)
    baseline = str(settings.scratch_dir / "perf.snap")
    reference = ["--against", shlex.join(usual)] if case.is_interleaved else ["--baseline", baseline]
    results: dict[Variant, list[Outcome]] = {variant: [] for variant in VARIANTS}
    loads: list[float] = []
    title = f"The gate on {'Python' if is_python else 'native code'}: {case_name}"
    summary = ""
    with neighbour() if case.has_neighbour else nullcontext():
        for number in range(settings.rounds):
            if not case.is_interleaved and number % ROUNDS_OF_A_BASELINE == 0:
                call_perfspy(settings, case, "snapshot", *case.snapshot_options, "-o", baseline, "--", *usual)
            for variant, outcomes in results.items():
                outcomes.append(check(settings, case, reference, command_of(settings, case, is_python, variant)))
                print(f"round {number + 1} of {settings.rounds}, {variant.name}: {outcomes[-1]}", file=sys.stderr)
            loads.append(os.getloadavg()[0])
            summary = summarise(f"{title}, at a mean load of {mean(loads):.1f}", results)
            print(f"\n{summary}\n", file=sys.stderr, flush=True)
    return summary
