"""Threads that take turns to run code in a sub-interpreter which the main thread made.

Truth: "second" is in host > <module> > in_sub, and holds that interpreter's GIL. "first" ran the same code before, and
sleeps in rest. The main thread never enters it.

It is ended by a signal, as before 3.13 a sub-interpreter may never hear that another wants the GIL.
"""

from __future__ import annotations

import importlib
import sys
import threading
import time

from py_workload import finish, start_thread

interpreters = importlib.import_module("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")

CODE = """
import itertools, os, time
def in_sub(is_last):
    if is_last:
        time.sleep(0.05)
        os.write(1, b"ready\\n")
    for _ in itertools.repeat(None, 1 << 62 if is_last else 1000):
        pass
in_sub({is_last})
"""


def host(interpreter: object, is_last: bool) -> None:
    interpreters.run_string(interpreter, CODE.format(is_last=is_last))


def rest(is_done: threading.Event) -> None:
    is_done.set()
    threading.Event().wait()


def host_and_rest(interpreter: object, is_done: threading.Event) -> None:
    host(interpreter, False)
    rest(is_done)


def main() -> None:
    interpreter, is_done = interpreters.create(), threading.Event()
    start_thread("first", host_and_rest, interpreter, is_done)
    is_done.wait()
    start_thread("second", host, interpreter, True)
    time.sleep(float(sys.argv[1]))
    finish()


main()
