"""The HTML viewer on a long recording, beside speedscope."""

import json
from pathlib import Path
from statistics import median

from bench.harness import Settings, measure
from bench.render import THREADS, megabytes, render, write_hour
from bench.report import spread, table

SCHEMA = "https://www.speedscope.app/file-format-schema.json"


def write_for_speedscope(settings: Settings, script: Path, path: Path) -> None:
    """The same samples in speedscope's smallest form. perfspy's export keeps the gaps, and is too large to open."""
    frames: dict[str, int] = {}
    stacks: dict[str, list[int]] = {}
    threads: dict[str, list[list[int]]] = {}
    for sample in script.read_text().rstrip("\n").split("\n\n"):
        head, _, text = sample.partition("\n")
        if text not in stacks:
            stacks[text] = [frames.setdefault(line.split()[1], len(frames)) for line in reversed(text.splitlines())]
        threads.setdefault(head.split()[1], []).append(stacks[text])
    period_ms = 1000 // settings.rate_hz
    profiles = [
        {"type": "sampled", "name": name, "unit": "milliseconds", "startValue": 0, "endValue": len(samples) * period_ms}
        | {"samples": samples, "weights": [period_ms] * len(samples)}
        for name, samples in threads.items()
    ]
    shared = {"frames": [{"name": name} for name in frames]}
    path.write_text(json.dumps({"$schema": SCHEMA, "shared": shared, "profiles": profiles}, separators=(",", ":")))


def run(settings: Settings) -> str:
    scratch = settings.scratch_dir
    saved, page, theirs, printed = (scratch / name for name in ("hour.perfspy", "hour.html", "hour.json", "times"))
    script = write_hour(settings)
    render(settings, script, saved)
    usage = render(settings, saved, page)
    write_for_speedscope(settings, script, theirs)
    measure("node", Path(__file__).with_suffix(".js"), scratch, settings.rounds, stdout=printed)
    times = json.loads(printed.read_text())
    rows = [
        ["the viewer opens", f"{page.stat().st_size / 1e6:.1f} MB", spread(times["viewer"], 0)],
        ["a range is selected", "", spread(times["range"], 0)],
        ["speedscope opens", megabytes(theirs), times.get("failure") or spread(times["speedscope"], 0)],
    ]
    ours_ms, range_ms, theirs_ms = median(times["viewer"]), median(times["range"]), times["speedscope"]
    beside = f" It opens in {ours_ms / median(theirs_ms):.3f} of speedscope's time." if theirs_ms else ""
    return (
        f"An hour of {THREADS} threads at {settings.rate_hz} Hz\n\n{table(['', 'file', 'ms'], rows)}\n\n"
        f"The viewer selects a range in {range_ms / ours_ms:.3f} of the time that it takes to open.{beside} "
        f"Writing it takes {usage.cpu_s:.1f} s and {usage.peak_mb:.0f} MB."
    )
