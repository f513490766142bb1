"""Greenlets whose spans begin and end in turn, under gevent's monkey-patching.

Truth: each "timed" span has one call of `pause` inside it, and the argument of the instant "truth" in that is how long
the call took by the program's own clock, in nanoseconds. "whole" is on the thread itself.
"""

from __future__ import annotations

from gevent import monkey  # type: ignore[import]

monkey.patch_all()

import threading  # noqa: E402
import time  # noqa: E402

import perfspy  # noqa: E402


def pause(seconds: float) -> None:
    start_ns = time.monotonic_ns()
    time.sleep(seconds)
    perfspy.instant("truth", ns=time.monotonic_ns() - start_ns)


def repeat(seconds: float, times: int) -> None:
    for _ in range(times):
        with perfspy.span("timed"):
            pause(seconds)


def main() -> None:
    for _ in range(2):  # The second use of a span is the one that takes the short way.
        with perfspy.span("timed"):
            pause(0)
    with perfspy.span("whole"):
        greenlets = [threading.Thread(target=repeat, args=job) for job in ((0.003, 20), (0.02, 4), (0.035, 2))]
        for greenlet in greenlets:
            greenlet.start()
        for greenlet in greenlets:
            greenlet.join()


main()
