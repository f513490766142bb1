"""Python that calls C that calls Python, twice over, beside an event loop that calls epoll_wait through ctypes.

Truth: the thread "callbacks" is in outer > sorted > key > qsort > compare > spin.
Harm: epoll_wait fails with EINTR, which the select module would hide.
"""

from __future__ import annotations

import ctypes
import errno
import itertools
import select
import sys
import time

from py_workload import finish, prepare, run_for, start_thread

libc = ctypes.CDLL(None, use_errno=True)
counts = {"waits": 0, "eintr": 0}


def spin() -> None:
    for _ in itertools.repeat(None):
        pass


def compare(_a: int, _b: int) -> None:
    spin()


def key(_item: int) -> None:
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    libc.qsort((ctypes.c_int * 2)(), ctypes.c_size_t(2), ctypes.c_size_t(4), callback)


def outer() -> None:
    sorted([0], key=key)


def event_loop() -> None:
    poller, event = select.epoll(), ctypes.create_string_buffer(16)
    while True:
        if libc.epoll_wait(poller.fileno(), event, 1, 1) < 0 and ctypes.get_errno() == errno.EINTR:
            counts["eintr"] += 1
        counts["waits"] += 1
        sum(range(5000))


def main() -> None:
    seconds = prepare()
    thread = start_thread("callbacks", outer)
    while sys._current_frames()[thread.ident].f_code is not spin.__code__:
        time.sleep(0.001)
    start_thread("events", event_loop)
    run_for(seconds)
    finish(counts["eintr"] > 0, **counts)


main()
