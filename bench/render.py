"""What drawing and saving large profiles costs: beside flamegraph.pl, at ten times the size, and for a long hour."""

import json
import random
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from bench.harness import BenchmarkError, Settings, Usage, interleave, measure
from bench.report import spread, table

STACKS = 200_000
THREADS = 8
DEBIAN_FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")


def find_flamegraph() -> Path:
    path = Path(shutil.which("flamegraph.pl") or DEBIAN_FLAMEGRAPH)
    if not path.exists():
        raise BenchmarkError("flamegraph.pl is not on the PATH; Debian has it in libdevel-nytprof-perl")
    return path


def write_folded(settings: Settings, stacks: int) -> Path:
    path = settings.scratch_dir / f"{stacks}.folded"
    measure(sys.executable, Path(__file__).with_name("big_folded.py"), stacks, stdout=path)
    return path


def write_hour(settings: Settings) -> Path:
    """An hour of busy threads, as the text of `perf script`. They wander among 20,000 stacks of 5 to 25 frames."""
    rng = random.Random(1)
    stacks = [
        "".join(f"\t1 f{depth}_{rng.randrange(1 + depth // 3)}\n" for depth in range(rng.randint(5, 25), 0, -1))
        for _ in range(20_000)
    ]
    path, period_ns = settings.scratch_dir / "hour.txt", 10**9 // settings.rate_hz
    with path.open("w") as stream:
        for tick in range(3600 * settings.rate_hz):
            for tid in range(1, THREADS + 1):
                time_s = 100_000 + (tick + tid / THREADS) / settings.rate_hz
                stream.write(f"app 1/{tid} {time_s:.6f}: {period_ns} cpu-clock:\n{rng.choice(stacks)}\n")
    return path


def render(settings: Settings, source: Path, output: Path) -> Usage:
    return measure(settings.build_dir / "perfspy", "render", source, "-o", output, stdout=settings.scratch_dir / "out")


def megabytes(path: Path) -> str:
    return f"{path.stat().st_size / 1e6:.0f} MB"


def usage_table(results: Mapping[str, Sequence[Usage]]) -> str:
    rows = [
        [name, spread([run.cpu_s for run in runs], 2), spread([run.peak_mb for run in runs], 0)]
        for name, runs in results.items()
    ]
    return table(["", "CPU s", "peak MB"], rows)


def run(settings: Settings) -> str:
    flamegraph, svg = find_flamegraph(), settings.scratch_dir / "out.svg"
    small, large = write_folded(settings, STACKS), write_folded(settings, 10 * STACKS)
    contenders: dict[str, Callable[[], Usage]] = {
        f"flamegraph.pl, {megabytes(small)}": partial(measure, "perl", flamegraph, small, stdout=svg),
        f"perfspy, {megabytes(small)}": partial(render, settings, small, svg),
        f"perfspy, {megabytes(large)}": partial(render, settings, large, svg),
    }
    results = interleave(contenders, settings.rounds)
    their_s, our_s, large_s = (median(usage.cpu_s for usage in runs) for runs in results.values())
    their_mb, our_mb, _ = (median(usage.peak_mb for usage in runs) for runs in results.values())
    return (
        f"Folded stacks to an SVG\n\n{usage_table(results)}\n\n"
        f"perfspy is {their_s / our_s:.1f} times as fast, in {our_mb / their_mb:.2f} of the memory. "
        f"{large.stat().st_size / small.stat().st_size:.1f} times the bytes take {large_s / our_s:.1f} times as long."
    )


def run_hour(settings: Settings) -> str:
    text, saved = write_hour(settings), settings.scratch_dir / "hour.perfspy"
    render(settings, text, saved)
    contenders: dict[str, Callable[[], Usage]] = {
        f"{megabytes(text)} of perf script to .perfspy": partial(render, settings, text, saved)
    }
    for ending in (".svg", ".pb.gz", ".perfspy"):
        contenders[f".perfspy to {ending}"] = partial(render, settings, saved, settings.scratch_dir / f"out{ending}")
    results = interleave(contenders, settings.rounds)
    return (
        f"An hour of {THREADS} threads at {settings.rate_hz} Hz saves in {megabytes(saved)}\n\n{usage_table(results)}"
    )


def write_functions(settings: Settings, seed: int) -> Path:
    rng, path = random.Random(seed), settings.scratch_dir / f"functions{seed}.folded"
    with path.open("w") as stream:
        stream.writelines(f"main;group_{i // 1000};function_{i} {rng.randint(1, 11)}\n" for i in range(1_000_000))
    return path


def write_nested_spans(settings: Settings, count: int) -> Path:
    path = settings.scratch_dir / f"nested{count}.json"
    spans = [{"ph": "X", "pid": 1, "tid": 1, "name": "descend", "ts": i, "dur": 2 * (count - i)} for i in range(count)]
    path.write_text(json.dumps(spans))
    return path


def run_scaling(settings: Settings) -> str:
    scratch = settings.scratch_dir
    perfspy = partial(measure, settings.build_dir / "perfspy", stdout=scratch / "out")
    old, new = write_functions(settings, 1), write_functions(settings, 2)
    contenders: dict[str, Callable[[], Usage]] = {
        "a million functions to an SVG": partial(perfspy, "render", old, "-o", scratch / "out.svg"),
        "diff of two such files": partial(perfspy, "diff", old, new),
    }
    for count in (5_000, 50_000):
        spans = partial(perfspy, "render", write_nested_spans(settings, count))
        contenders[f"{count:,} nested spans, reversed"] = partial(spans, "--reverse", "-o", scratch / "out.svg")
        contenders[f"{count:,} nested spans to pprof"] = partial(spans, "-o", scratch / "out.pb.gz")
    results = interleave(contenders, settings.rounds)
    render_mb, diff_mb, *_ = (median(usage.peak_mb for usage in runs) for runs in results.values())
    *_, reversed_s, pprof_s, deep_reversed_s, deep_pprof_s = (
        median(usage.cpu_s for usage in runs) for runs in results.values()
    )
    return (
        f"Many functions and deep stacks\n\n{usage_table(results)}\n\n"
        f"diff takes {diff_mb / render_mb:.1f} times the memory of render. Ten times the spans take "
        f"{deep_reversed_s / reversed_s:.1f} times as long reversed, and {deep_pprof_s / pprof_s:.1f} times to pprof."
    )
