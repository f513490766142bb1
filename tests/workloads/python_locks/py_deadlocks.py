"""Threads that wait for each other for ever.

Truth: each line "cycle" has the threads of one deadlock, and no other thread is in one. The line "threads" has the
number of all. With the argument "gil", one cycle runs through the GIL, so that no Python code runs from "ready" on.
"""

from __future__ import annotations

import ctypes
import os
import signal
import sys
import threading
from contextlib import contextmanager
from typing import Callable, ContextManager, Iterator

accounts, guarded, selfish, parental, lent, timed = (threading.Lock() for _ in range(6))
ledger, journal = threading.RLock(), threading.RLock()
libc = ctypes.CDLL(None)
mutex, other_mutex = (ctypes.create_string_buffer(64) for _ in range(2))


def start(name: str, job: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=job, args=arguments, name=name, daemon=True)
    thread.start()
    return thread


def say(text: str) -> None:
    os.write(1, f"{text}\n".encode())


def nest(first: ContextManager[object], second: ContextManager[object], meeting: threading.Barrier) -> None:
    with first:
        meeting.wait()
        with second:
            pass


def take_both(take_first: Callable[[], object], second: ContextManager[object], meeting: threading.Barrier) -> None:
    take_first()
    meeting.wait()
    with second:
        pass


@contextmanager
def native() -> Iterator[None]:
    libc.pthread_mutex_lock(mutex)
    yield


def enter(lock: ContextManager[object]) -> None:
    with lock:
        pass


def await_child() -> None:
    with parental:
        start("child", enter, parental).join()


def wait_with_timeout() -> None:
    with timed:
        timed.acquire(True, 3600)


def start_python_cycles() -> None:
    meeting = threading.Barrier(2)
    start("transfer", nest, accounts, ledger, meeting)
    start("audit", nest, ledger, accounts, meeting)
    say("cycle\ttransfer audit")

    meeting = threading.Barrier(4)
    start("bare", take_both, journal.acquire, guarded, meeting)
    start("caller", nest, guarded, native(), meeting)
    start("library", take_both, lambda: libc.pthread_mutex_lock(mutex), journal, meeting)
    say("cycle\tbare caller library")
    meeting.wait()

    start("twice", nest, selfish, selfish, threading.Barrier(1))
    say("cycle\ttwice")
    start("parent", await_child)
    say("cycle\tparent child")

    lent.acquire()
    start("borrower", enter, lent)
    start("latecomer", enter, guarded)
    start("patient", wait_with_timeout)
    say("cycle\tpatient")
    say("threads\t12")


def hold_mutex_and_run(has_mutex: threading.Event) -> None:
    libc.pthread_mutex_lock(other_mutex)
    has_mutex.set()
    while True:
        pass


def hang_with_gil() -> None:
    has_mutex = threading.Event()
    start("runner", hold_mutex_and_run, has_mutex)
    has_mutex.wait()
    say("cycle\tMainThread runner\nthreads\t2\nready")
    # Unlike CDLL, this keeps the GIL during a call.
    ctypes.PyDLL(None).pthread_mutex_lock(other_mutex)


if "gil" in sys.argv:
    hang_with_gil()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
start_python_cycles()
say("ready")
signal.sigtimedwait([signal.SIGTERM], float(sys.argv[1]))
os._exit(0)
