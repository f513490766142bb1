"""What finding a lock's holders costs, what wall-clock sampling costs, and how close both come to the truth."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from bench.harness import BenchmarkError, Settings, TrueHold, Usage, interleave, measure, start_workload
from bench.report import ratio, spread, table

BACKENDS = ("ebpf", "ptrace")
UNPROFILED = "unprofiled"
GIL_STUTTER = Path(__file__).parent.parent / "tests/workloads/python/gil_stutter.py"
CULPRITS = ("parse_json", "sort_rows", "scan_regex")
SLEEPERS = 1000
LONG_HOLD_MS = 13
CLOSE_ENOUGH_MS = 2

Json = dict[str, Any]


@dataclass(frozen=True)
class Subject:
    """A workload, its lock, and the closing figure that is its throughput."""

    name: str
    lock: str
    figure: str


SUBJECTS = (Subject("lock_convoy", "g_cache", "requests_per_s"), Subject("lock_loop", "g_lock", "pairs_per_s"))


def program(settings: Settings, name: str) -> list[object]:
    return [settings.build_dir / "workloads" / name, settings.seconds]


def gil_stutter(settings: Settings) -> list[object]:
    return [sys.executable, "-B", GIL_STUTTER, settings.seconds]


def attach(settings: Settings, pid: int, backend: str, arguments: Sequence[object]) -> tuple[Json, Usage]:
    """Runs perfspy until its target exits."""
    output = settings.scratch_dir / "result.json"
    options = ["--pid", pid, "--backend", backend, "--json"]
    usage = measure(settings.build_dir / "perfspy", *arguments, *options, stdout=output)
    return json.loads(output.read_text()), usage


def folded_path(settings: Settings) -> Path:
    return settings.scratch_dir / "out.folded"


def record(settings: Settings, *options: object) -> list[object]:
    return ["record", "--rate", settings.rate_hz, "-o", folded_path(settings), *options]


def throughput(settings: Settings, subject: Subject, backend: str, arguments: Sequence[object]) -> tuple[float, float]:
    """The workload's throughput, and perfspy's percentage of a core. With no arguments, perfspy is not run."""
    with start_workload(*program(settings, subject.name)) as workload:
        cpu_s = attach(settings, workload.pid, backend, arguments)[1].cpu_s if arguments else 0
        return workload.finish()[subject.figure], 100 * cpu_s / settings.seconds


def throughput_rows(settings: Settings, subject: Subject) -> list[list[str]]:
    commands = {
        "record --lock-held": record(settings, "--lock-held", subject.lock),
        "locks": ["locks", "--lock", subject.lock],
    }
    contenders = {UNPROFILED: partial(throughput, settings, subject, "", [])}
    for backend in BACKENDS:
        for name, arguments in commands.items():
            contenders[f"{name}, {backend}"] = partial(throughput, settings, subject, backend, arguments)
    results = interleave(contenders, settings.rounds)
    baseline = [rate for rate, _ in results[UNPROFILED]]
    rows = []
    for name, runs in results.items():
        rates, core_pcts = zip(*runs, strict=True)
        rows.append([subject.name, name, spread(rates, 0), ratio(rates, baseline), spread(core_pcts)])
    return rows


def heading(settings: Settings, subject: str) -> str:
    return f"{subject}: {settings.rounds} rounds of {settings.seconds:g} s, as median (lowest to highest)"


def run_throughput(settings: Settings) -> str:
    rows = [row for subject in SUBJECTS for row in throughput_rows(settings, subject)]
    header = ["Workload", "Profiler", "Throughput a second", "Of unprofiled", "perfspy, % of a core"]
    title = heading(settings, f"Throughput, with record at {settings.rate_hz} Hz and locks at its default rate")
    return f"{title}\n\n{table(header, rows)}"


def sample_sleepers(settings: Settings, backend: str) -> tuple[float, float]:
    """perfspy's percentage of a core, start and end included, and the percentage that it took of the samples due."""
    with start_workload(*program(settings, "sleepers"), SLEEPERS) as workload:
        summary, usage = attach(settings, workload.pid, backend, record(settings, "--mode", "wall"))
        workload.finish()
    due = summary["duration_s"] * settings.rate_hz * (SLEEPERS + 1)
    return 100 * usage.cpu_s / summary["duration_s"], 100 * summary["samples"] / due


def run_wall(settings: Settings) -> str:
    results = interleave({name: partial(sample_sleepers, settings, name) for name in BACKENDS}, settings.rounds)
    rows = [[name, *map(spread, zip(*runs, strict=True))] for name, runs in results.items()]
    title = heading(settings, f"{SLEEPERS:,} sleeping threads in wall mode at {settings.rate_hz} Hz")
    return f"{title}\n\n{table(['Backend', 'perfspy, % of a core', 'Samples, % of those due'], rows)}"


def has_function(stack: Sequence[str], function: str) -> bool:
    return any(frame.partition(" (")[0] == function for frame in stack)


def share_errors(
    settings: Settings, backend: str, command: Sequence[object], lock: str, functions: Sequence[str]
) -> dict[str, float]:
    """Each function's share of the samples less its true share, in points. One with no truth holds no lock."""
    with start_workload(*command) as workload:
        attach(settings, workload.pid, backend, record(settings, "--lock-held", lock))
        truth = workload.finish()
    lines = [line.rpartition(" ") for line in folded_path(settings).read_text().splitlines()]
    stacks = [(stack.split(";"), float(count)) for stack, _, count in lines]
    total = sum(count for _, count in stacks)
    if not total:
        raise BenchmarkError(f"{backend} never saw {lock} held; try more --seconds")
    return {
        name: 100 * sum(count for stack, count in stacks if has_function(stack, name)) / total
        - truth.get(f"{name}_pct", 0)
        for name in functions
    }


def share_rows(settings: Settings, command: Sequence[object], lock: str, functions: Sequence[str]) -> list[list[str]]:
    contenders = {name: partial(share_errors, settings, name, command, lock, functions) for name in BACKENDS}
    results = interleave(contenders, settings.rounds)
    return [
        [lock, function, *(spread([errors[function] for errors in results[name]]) for name in BACKENDS)]
        for function in functions
    ]


def run_shares(settings: Settings) -> str:
    rows = share_rows(settings, program(settings, "lock_convoy"), "g_cache", ["flush", "compact", "lookup", "parse"])
    rows += share_rows(settings, gil_stutter(settings), "gil", [*CULPRITS, "chatty", "render", "crunch"])
    title = heading(settings, f"Error in each holder's share at {settings.rate_hz} Hz, in points")
    return f"{title}\n\n{table(['Lock', 'Function', *BACKENDS], rows)}"


@dataclass(frozen=True)
class Listing:
    """How the output of `locks --gil` compares with the true long holds."""

    long_holds: int
    errors_ms: list[float]  # Of those that were listed with the right function and a waiter.
    ranks_culprits_first: bool


def find_listed(holds: Sequence[Json], truth: TrueHold) -> Json | None:
    middle_ns = truth.start_s * 1e9 + truth.duration_ms * 1e6 / 2
    return next((hold for hold in holds if 0 <= middle_ns - hold["ts_ns"] <= hold["duration_ms"] * 1e6), None)


def waiting_caused_ms(holds: Sequence[Json], function: str) -> float:
    its_holds = [hold for hold in holds if has_function(hold["stack"], function)]
    return float(sum(waiter["waited_ms"] for hold in its_holds for waiter in hold["waiters"]))


def list_holds(settings: Settings, backend: str) -> Listing:
    with start_workload(*gil_stutter(settings)) as workload:
        holds = attach(settings, workload.pid, backend, ["locks", "--gil", "--rate", settings.rate_hz])[0]["holds"]
        workload.finish()
    long_holds = [truth for truth in workload.holds if truth.duration_ms > LONG_HOLD_MS]
    errors_ms = [
        abs(hold["duration_ms"] - truth.duration_ms)
        for truth in long_holds
        if (hold := find_listed(holds, truth)) and has_function(hold["stack"], truth.function) and hold["waiters"]
    ]
    if not errors_ms:
        raise BenchmarkError(f"{backend} listed none of {len(long_holds)} long holds")
    least_ms = min(waiting_caused_ms(holds, name) for name in CULPRITS)
    return Listing(len(long_holds), errors_ms, least_ms > waiting_caused_ms(holds, "chatty"))


def listing_row(backend: str, listings: Sequence[Listing]) -> list[str]:
    count = sum(listing.long_holds for listing in listings)
    errors_ms = [error_ms for listing in listings for error_ms in listing.errors_ms]
    return [
        backend,
        str(count),
        f"{100 * len(errors_ms) / count:.1f}",
        f"{100 * sum(error_ms <= CLOSE_ENOUGH_MS for error_ms in errors_ms) / count:.1f}",
        f"{median(errors_ms):.2f}",
        f"{max(errors_ms):.2f}",
        f"{sum(listing.ranks_culprits_first for listing in listings)} of {len(listings)} rounds",
    ]


def run_holds(settings: Settings) -> str:
    results = interleave({name: partial(list_holds, settings, name) for name in BACKENDS}, settings.rounds)
    header = ["Backend", f"Holds over {LONG_HOLD_MS} ms", "Listed, %", f"And within {CLOSE_ENOUGH_MS} ms, %"]
    header += ["Median error, ms", "Worst error, ms", "Culprits above chatty"]
    title = (
        f"locks --gil on gil_stutter.py at {settings.rate_hz} Hz: {settings.rounds} rounds of {settings.seconds:g} s"
    )
    return f"{title}\n\n{table(header, [listing_row(name, listings) for name, listings in results.items()])}"
