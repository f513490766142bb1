"""Times `with` blocks of each kind, by turns and in short bursts, so that a drifting machine affects them alike.

With the argument "totals", it keeps them too.
Truth: it prints each kind's median time in nanoseconds, and how many spans it made.
"""

from __future__ import annotations

import sys
import time
from contextlib import nullcontext
from statistics import median

import perfspy
from py_workload import finish

BURST = 2000
BURSTS = 50


def null() -> None:
    for _ in range(BURST):
        with nullcontext():
            pass


def plain() -> None:
    for _ in range(BURST):
        with perfspy.span("plain"):
            pass


def arguments() -> None:
    for number in range(BURST):
        with perfspy.span("arguments", category="bench", number=number):
            pass


def main() -> None:
    if "totals" in sys.argv:
        perfspy.keep_totals()
    times_ns = {burst: [] for burst in (null, plain, arguments)}
    for _ in range(BURSTS):
        for burst, its_times_ns in times_ns.items():
            start_ns = time.thread_time_ns()
            burst()
            its_times_ns.append((time.thread_time_ns() - start_ns) / BURST)
    finish(spans=2 * BURST * BURSTS, **{burst.__name__: round(median(ns)) for burst, ns in times_ns.items()})


main()
