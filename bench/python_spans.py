"""What a span of the Python SDK costs, against `with contextlib.nullcontext()`."""

import json
import sys
from functools import partial
from pathlib import Path

from bench.harness import BenchmarkError, Settings, interleave, measure
from bench.report import spread, table

ROOT = Path(__file__).parent.parent
SCRIPT = ROOT / "tests/workloads/python/py_span_cost.py"
WORKLOAD = ["env", f"PYTHONPATH={ROOT}/sdk/python", sys.executable, "-B", SCRIPT]
KINDS = {"plain": "a name", "arguments": "a category and an argument"}


def time_spans(settings: Settings, is_recorded: bool, *arguments: str) -> dict[str, float]:
    perfspy, output = settings.build_dir / "perfspy", settings.scratch_dir / "out.txt"
    profile = settings.scratch_dir / "spans.perfspy"
    recorder = [perfspy, "record", "--rate", settings.rate_hz, "-o", profile, "--"] if is_recorded else []
    measure(*recorder, *WORKLOAD, *arguments, stdout=output)
    figures = {key: float(value) for key, value in (word.split("=") for word in output.read_text().split())}
    if is_recorded:
        measure(perfspy, "query", "--json", profile, "SELECT count(*) AS spans FROM span", stdout=output)
        if (recorded := json.loads(output.read_text())[0]["spans"]) != figures["spans"]:
            raise BenchmarkError(f"{recorded} of {figures['spans']:.0f} spans were recorded")
    return figures


def run(settings: Settings) -> str:
    results = interleave(
        {
            "off": partial(time_spans, settings, False),
            "on": partial(time_spans, settings, True),
            "on, keeping totals": partial(time_spans, settings, True, "totals"),
        },
        settings.rounds,
    )
    rows = [
        [
            description,
            state,
            spread([figures[kind] for figures in rounds], 0),
            spread([figures["null"] for figures in rounds], 0),
            spread([figures[kind] / figures["null"] for figures in rounds], 2),
        ]
        for kind, description in KINDS.items()
        for state, rounds in results.items()
    ]
    heading = f"Spans in Python {sys.version.split()[0]}: {settings.rounds} rounds, with every span recorded when on"
    return f"{heading}\n\n" + table(["Span with", "Recording", "ns", "nullcontext, ns", "Ratio"], rows)
