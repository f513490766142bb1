"""A loop that the JIT compiles, called through C.

Truth: the main thread is in main > outer > sorted > key, or in leaf under that.
"""

from __future__ import annotations

import signal
import sys

from py_workload import say


def leaf(number: int) -> int:
    return number * number % 7


def key(_item: int) -> int:
    total = 0
    for turn in range(1 << 40):
        for number in range(100_000):
            total += leaf(number)
        if turn == 1:
            say("ready")
    return total


def outer() -> None:
    sorted([0], key=key)


def main() -> None:
    signal.alarm(int(sys.argv[1]))
    outer()


main()
