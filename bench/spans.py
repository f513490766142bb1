"""What a span of the C SDK costs, off and on, and whether a million a second all reach a .perfspy file."""

import json
from functools import partial

from bench.harness import Settings, interleave, measure
from bench.report import spread, table

Figures = dict[str, float]


def read_figures(text: str) -> Figures:
    return {key: float(value) for key, value in (word.split("=") for word in text.split())}


def run_off(settings: Settings) -> Figures:
    out = settings.scratch_dir / "out"
    measure(settings.build_dir / "workloads/span_cost", min(settings.seconds, 1), stdout=out)
    return read_figures(out.read_text())


def run_on(settings: Settings) -> Figures:
    perfspy, out = settings.build_dir / "perfspy", settings.scratch_dir / "out"
    profile = settings.scratch_dir / "spans.perfspy"
    command = [settings.build_dir / "workloads/span_cost", settings.seconds]
    usage = measure(perfspy, "record", "--rate", settings.rate_hz, "-o", profile, "--", *command, stdout=out)
    figures = read_figures(out.read_text())
    measure(perfspy, "query", "--json", profile, "SELECT count(*) AS n FROM slice WHERE NOT is_open", stdout=out)
    figures["lost"] = figures["spans"] - json.loads(out.read_text())[0]["n"]
    figures["cpu_s"], figures["peak_mb"], figures["file_mb"] = usage.cpu_s, usage.peak_mb, profile.stat().st_size / 1e6
    profile.unlink()
    return figures


def run(settings: Settings) -> str:
    results = interleave({"off": partial(run_off, settings), "on": partial(run_on, settings)}, settings.rounds)
    off, on = results["off"], results["on"]

    def of(runs: list[Figures], key: str, decimals: int) -> str:
        return spread([figures[key] for figures in runs], decimals)

    rows = [
        ["A span when off, ns", of(off, "span_ns", 2), "under 2"],
        ["A span when on, ns", of(on, "span_ns", 1), ""],
        ["clock_gettime, ns", of(on, "clock_ns", 1), ""],
        ["A span when on, in calls", spread([each["span_ns"] / each["clock_ns"] for each in on], 2), "at most 3"],
        ["Spans a second", of(on, "per_s", 0), "1000000"],
        ["Spans missing from the file", of(on, "lost", 0), "0"],
        ["CPU time of perfspy and the program, s", of(on, "cpu_s", 1), ""],
        ["perfspy's peak memory, MB", of(on, "peak_mb", 0), ""],
        ["The file, MB", of(on, "file_mb", 0), ""],
    ]
    return f"spans: C, for {settings.seconds:g} s\n\n" + table(["", "Median (range)", "Target"], rows)
