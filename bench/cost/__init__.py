"""The table of what perfspy costs, each line beside its goal."""

from collections.abc import Callable, Sequence
from statistics import median

from bench.cost import load, overhead, waiting
from bench.cost.profilers import describe_rivals
from bench.harness import Settings
from bench.report import Section, spread, table

PARTS: dict[str, Callable[[Settings], Section]] = {
    "native": overhead.run_native,
    "python-stall": overhead.run_python_stall,
    "python": overhead.run_python,
    "short-python": overhead.run_short_python,
    "short-native": overhead.run_short_native,
    "every-core": load.run_every_core,
    "start": waiting.run_start,
    "debug-data": waiting.run_debug_data,
    "growth": load.run_growth,
}


def run(names: Sequence[str], settings: Settings) -> str:
    title = (
        f"Medians of {settings.rounds} rounds of {settings.seconds:g} s, with their range. {describe_rivals(settings)}."
    )
    sections = [PARTS[name](settings) for name in names]
    rows = [
        [
            finding.measure,
            spread(finding.values, finding.decimals),
            f"{finding.goal:.{finding.decimals}f}",
            "yes" if median(finding.values) <= finding.goal else "no",
        ]
        for section in sections
        for finding in section.findings
    ]
    details = [section.details for section in sections if section.details]
    return "\n\n".join([title, table(["Measure", "Result", "Goal, at most", "Met"], rows), *details])
