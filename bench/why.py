"""What `perfspy why` costs its target, and whether its own cost follows the target's rate of switches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from bench.harness import BenchmarkError, Settings, Usage, interleave, start_workload
from bench.locks import attach, heading, program
from bench.report import ratios, spread, table

SLOW, FAST = 10_000, 100_000  # Switches a second.
STUCK = "stuck"


@dataclass(frozen=True)
class Run:
    figures: dict[str, float]
    usage: Usage


def run_target(settings: Settings, command: Sequence[object], *, is_profiled: bool) -> Run:
    with start_workload(*command) as workload:
        usage = Usage(0, 0)
        if is_profiled:
            rate = ["--rate", settings.rate_hz] if settings.rate_hz else []
            result, usage = attach(settings, workload.pid, "ebpf", ["why", *rate])
            if not result["has_wakes"]:
                raise BenchmarkError(f"perfspy why recorded no wakes: {result['notes']}")
        return Run(workload.finish(), usage)


def paced_switcher(settings: Settings, switches_per_s: int) -> list[object]:
    """Its work is measured out once, so that every run does the same in a turn."""
    path, seconds = program(settings, "switcher")
    with start_workload(path, 0.01, switches_per_s) as workload:
        return [path, seconds, switches_per_s, int(workload.finish()["spins"])]


def throughput_row(settings: Settings, name: str, command: Sequence[object], figure: str, goal: str) -> list[str]:
    contenders = {str(each): partial(run_target, settings, command, is_profiled=each) for each in (False, True)}
    alone, profiled = interleave(contenders, settings.rounds).values()
    switches = [run.figures["switches_per_s"] for run in alone if "switches_per_s" in run.figures]
    kept = ratios([run.figures[figure] for run in profiled], [run.figures[figure] for run in alone])
    return [name, spread(switches, 0) if switches else "", spread([100 * share for share in kept]), goal]


def usage_rows(settings: Settings, slow: Sequence[object], fast: Sequence[object]) -> list[list[str]]:
    commands = {
        f"{SLOW:,} switches a second": slow,
        f"{FAST:,} switches a second": fast,
        f"{SLOW:,}, and 8 waits that never end": [*slow, STUCK],
        f"{FAST:,}, and 8 waits that never end": [*fast, STUCK],
    }
    contenders = {name: partial(run_target, settings, command, is_profiled=True) for name, command in commands.items()}
    results = interleave(contenders, settings.rounds)
    cpu_pcts = [[100 * run.usage.cpu_s / settings.seconds for run in runs] for runs in results.values()]
    peaks_mb = [[run.usage.peak_mb for run in runs] for runs in results.values()]
    return [
        [name, spread(cpu), spread(ratios(cpu, cpu_pcts[0]), 2), spread(peak), spread(ratios(peak, peaks_mb[0]), 2)]
        for name, cpu, peak in zip(results, cpu_pcts, peaks_mb, strict=True)
    ]


def run_cost(settings: Settings) -> str:
    slow, fast = (paced_switcher(settings, rate) for rate in (SLOW, FAST))
    rows = [
        throughput_row(settings, "switcher, paced", fast, "turns_per_s", "95"),
        throughput_row(settings, "switcher, flat out", [*program(settings, "switcher"), 0], "turns_per_s", ""),
        throughput_row(settings, "lock_convoy", program(settings, "lock_convoy"), "requests_per_s", "97"),
    ]
    throughputs = table(["Workload", "Switches a second, unprofiled", "Throughput kept, %", "Goal, %"], rows)
    usages = table(
        ["Target", "perfspy, % of a core", "Of the first row", "Peak, MB", "Of the first row"],
        usage_rows(settings, slow, fast),
    )
    rate = f"{settings.rate_hz} Hz" if settings.rate_hz else "its default rate"
    return f"{heading(settings, f'perfspy why at {rate}')}\n\n{throughputs}\n\n{usages}"
