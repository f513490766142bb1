"""The HTML viewer on a long recording, beside speedscope."""

import json
from pathlib import Path
from statistics import median

from bench.harness import Settings, measure
from bench.render import THREADS, megabytes, render, write_hour
from bench.report import spread, table


def run(settings: Settings) -> str:
    scratch = settings.scratch_dir
    saved, page, theirs, printed = (scratch / name for name in ("hour.perfspy", "hour.html", "hour.json", "times"))
    render(settings, write_hour(settings), saved)
    usage = render(settings, saved, page)
    render(settings, saved, theirs)
    measure("node", Path(__file__).with_suffix(".js"), scratch, settings.rounds, stdout=printed)
    times: dict[str, list[float]] = json.loads(printed.read_text())
    rows = [
        ["the viewer opens", f"{page.stat().st_size / 1e6:.1f} MB", spread(times["viewer"], 0)],
        ["a range is selected", "", spread(times["range"], 0)],
        ["speedscope opens", megabytes(theirs), spread(times["speedscope"], 0)],
    ]
    ours_ms, range_ms, their_ms = (median(times[name]) for name in ("viewer", "range", "speedscope"))
    return (
        f"An hour of {THREADS} threads at {settings.rate_hz} Hz\n\n{table(['', 'file', 'ms'], rows)}\n\n"
        f"The viewer opens in {ours_ms / their_ms:.3f} of speedscope's time, and selects a range in "
        f"{range_ms / ours_ms:.3f} of its own. Writing it takes {usage.cpu_s:.1f} s and {usage.peak_mb:.0f} MB."
    )
