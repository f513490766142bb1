"""Frames, each a span called ui::frame, of which four are slow. It exits with status 7.

The first slow one comes at once. The other three come when the folder in its argument has a flamegraph in it, and are
followed by half a second of quick ones.
"""

import sys
import time
from pathlib import Path
from typing import Callable

import perfspy


def quick() -> None:
    time.sleep(0.002)


def slow() -> None:
    time.sleep(0.11)


def slowest() -> None:
    time.sleep(0.25)


def draw(work: Callable[[], None]) -> None:
    with perfspy.span("ui::frame"):
        work()


def main() -> None:
    draw(slow)
    while not any(Path(sys.argv[1]).glob("*.svg")):
        draw(quick)
    for work in (slow, slow, slowest):
        draw(work)
    end_s = time.monotonic() + 0.5
    while time.monotonic() < end_s:
        draw(quick)
    sys.exit(7)


main()
