"""Threads whose names are wide, combining or hostile to a terminal. The hostile one runs a file of that name."""

from __future__ import annotations

import threading
from pathlib import Path
from types import FunctionType

from py_workload import finish, prepare, run_for, start_thread

HOSTILE = "a\x1b[2J\x9b\u202e\nz"
named = threading.Semaphore(0)


def spin() -> None:
    while True:
        pass


def work(name: str) -> None:
    Path("/proc/thread-self/comm").write_bytes(name.encode())
    named.release()
    if name == HOSTILE:
        FunctionType(spin.__code__.replace(co_filename=name), {})()
    threading.Event().wait()


def main() -> None:
    seconds = prepare()
    for name in ("线程-e\u0301", HOSTILE):
        start_thread(name, work, name)
        named.acquire()
    run_for(seconds)
    finish()


main()
