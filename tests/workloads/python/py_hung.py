"""Hangs until it is killed: the main thread sleeps in pause with the GIL, while the thread "bystander" waits.

Truth: the main thread is in main > hang. Each variable of hang is printed with a tab and its repr. Given a native
program as its second argument, it first starts that as a child.
"""

from __future__ import annotations

import ctypes
import subprocess
import sys
import threading

from py_workload import say, start_thread


def hang(number: int, text: str) -> None:
    nothing, flag, negative, large, real = None, True, -7, 2**40, 2.5
    data, items, pair, table = b"raw", [1, "two", [3.5]], (1, None), {"key": 1, 2: False}
    for name, value in list(locals().items()):
        say(f"{name}\t{value!r}")
    say("ready")
    # Unlike CDLL, this keeps the GIL during a call.
    ctypes.PyDLL(None).pause()


def main() -> None:
    if len(sys.argv) > 2:
        child = subprocess.Popen(["setpriv", "--pdeathsig=KILL", sys.argv[2], sys.argv[1]], stdout=subprocess.PIPE)
        child.stdout.readline()
    start_thread("bystander", threading.Event().wait)
    hang(42, "naïve 计算")


main()
