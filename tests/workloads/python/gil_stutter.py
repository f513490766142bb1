"""A loop of 60 frames a second that stutters, because `worker` now and then keeps the GIL inside one long C call.

`chatty` takes more GIL time, in harmless pieces of 1 ms. `crunch` burns CPU time with the GIL released.
A second argument is the worker's mean pause in seconds. With --spans, each frame is a span of perfspy's SDK.
Truth: it prints each long hold, and each function's share of the time for which the GIL was held.
"""

from __future__ import annotations

import gc
import hashlib
import json
import random
import re
import signal
import sys
import threading
import time
from collections import defaultdict
from contextlib import nullcontext
from functools import partial
from typing import Any, Callable, ContextManager

from py_workload import finish, prepare, say, start_thread

FRAME_S = 1 / 60
LATE_S = 0.008
DEFAULT_SWITCH_INTERVAL_S = sys.getswitchinterval()

random.seed(1)
gc.disable()
DOCUMENT = json.dumps([{"id": i, "name": f"x{i}", "v": [1.5, 2.5]} for i in range(32000)])
ROWS = [random.random() for _ in range(110000)]
BLOCK = b"x" * (16 << 20)
DECODER: Any = json.JSONDecoder()
PATTERN = re.compile("a*b")

held_s: dict[str, float] = defaultdict(float)
holds: list[str] = []
results: list[object] = []  # Freeing one would be a long hold too.
stop = threading.Event()


def hold(name: str, call: Callable[[], Any]) -> None:
    # map() chains clock, call and clock inside C, so the GIL cannot change hands between them.
    start_s, result, end_s = map(partial.__call__, map(partial, (time.monotonic, call, time.monotonic)))
    results.append(result)
    held_s[name] += end_s - start_s
    holds.append(f"hold {name} {start_s:.6f} {(end_s - start_s) * 1e3:.3f}")


def spin(name: str, seconds: float) -> None:
    start_s = time.thread_time()
    while time.thread_time() - start_s < seconds:
        for _ in range(1500):
            pass
    held_s[name] += time.thread_time() - start_s


def parse_json() -> None:
    hold("parse_json", partial(DECODER.scan_once, DOCUMENT, 0))


def sort_rows() -> None:
    hold("sort_rows", partial(sorted, ROWS))


def scan_regex() -> None:
    hold("scan_regex", partial(PATTERN.search, "a" * 6900))


def render() -> None:
    spin("render", 0.002)


def worker(pause_s: float) -> None:
    while not stop.is_set():
        for culprit in (parse_json, sort_rows, scan_regex):
            if not stop.wait(pause_s * random.uniform(2 / 3, 4 / 3)):
                culprit()


def chatty() -> None:
    while not stop.wait(0.004):
        spin("chatty", 0.001)


def crunch() -> None:
    while not stop.is_set():
        hashlib.sha256(BLOCK).digest()


def animate(seconds: float, frame: ContextManager[None]) -> int:
    """Returns how many frames were late."""
    due_s, late_frames = time.monotonic(), 0
    end_s = due_s + seconds
    while time.monotonic() < end_s and signal.SIGTERM not in signal.sigpending():
        due_s += FRAME_S
        # The wait is part of the frame, as a late one is most often late to wake.
        with frame:
            time.sleep(max(0, due_s - time.monotonic()))
            if time.monotonic() - due_s > LATE_S:
                late_frames, due_s = late_frames + 1, time.monotonic()
            render()
    return late_frames


def frame_context() -> ContextManager[None]:
    if "--spans" not in sys.argv:
        return nullcontext()
    sys.argv.remove("--spans")
    import perfspy

    return perfspy.span("frame", category="ui")


def main() -> None:
    frame = frame_context()
    seconds = prepare()
    sys.setswitchinterval(DEFAULT_SWITCH_INTERVAL_S)
    pause_s = float(sys.argv[2]) if len(sys.argv) > 2 else 0.3
    threads = [start_thread("worker", worker, pause_s), start_thread("chatty", chatty), start_thread("crunch", crunch)]
    say("ready")
    late_frames = animate(seconds, frame)
    stop.set()
    for thread in threads:
        thread.join()
    for line in holds:
        say(line)
    shares = {f"{name}_pct": round(100 * its_s / sum(held_s.values()), 1) for name, its_s in held_s.items()}
    finish(False, late_frames=late_frames, **shares)


main()
