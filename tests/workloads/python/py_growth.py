"""After SIGUSR1, grow_large makes 300 MB resident and grow_small 100 MB, and spin nothing. It then prints "grown"."""

from __future__ import annotations

import signal
import time

from py_workload import finish, prepare, say

MB = 1_000_000


def grow_large() -> list[bytes]:
    return [b"x" * (100 * MB), b"y" * (200 * MB)]


def grow_small() -> list[bytes]:
    pieces = []
    while len(pieces) < 10_000:
        pieces.append(b"z" * (10_000 + len(pieces) % 2))
    return pieces


def spin() -> None:
    end = time.monotonic() + 0.02
    while time.monotonic() < end:
        pass


def main() -> None:
    seconds = prepare()
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    say("ready")
    signal.sigwait([signal.SIGUSR1])
    kept = grow_large()
    spin()
    kept += grow_small()
    spin()
    say("grown")
    signal.sigtimedwait([signal.SIGTERM], seconds)
    finish(pieces=len(kept))


main()
