"""Threads that stay for ever where they hold a lock, or only seem to.

Truth: each function hold_NAME always holds the lock NAME, and no function that begins with "lack" holds any. "running",
"reentered" and "running_guarded" are held by threads that spin, and the others by threads that sleep. With "alone",
there is only hold_running.
"""

from __future__ import annotations

import sys
import threading
import time
from contextlib import contextmanager, nullcontext
from typing import Callable, Iterator

from py_workload import finish, prepare, run_for, start_thread

plain, outer, inner, handled, guarded, wrapped, late, running, running_guarded, lent = (
    threading.Lock() for _ in range(10)
)
recursive, reentered = threading.RLock(), threading.RLock()
condition, running_condition = threading.Condition(guarded), threading.Condition(running_guarded)
arrived = threading.Semaphore(0)


def stay() -> None:
    arrived.release()
    time.sleep(1000)


def hold_plain() -> None:
    with plain:
        stay()


def lack_plain() -> None:
    """Its value stack has what is left of the block, above the part that is in use."""
    for _ in "a":
        for _ in "b":
            with plain:
                pass
    arrived.release()
    while True:
        time.sleep(1000)


def hold_inner() -> None:
    with inner:
        try:
            stay()
        finally:
            pass


def hold_outer() -> None:
    for _ in "a":
        with nullcontext(), outer:
            for _ in "b":
                hold_inner()


def hold_handled() -> None:
    with handled:
        try:
            raise KeyError
        except KeyError:
            stay()


def hold_guarded() -> None:
    with condition:
        stay()


def lack_guarded() -> None:
    with condition:
        arrived.release()
        condition.wait()


@contextmanager
def transaction() -> Iterator[None]:
    with wrapped:
        yield


def hold_wrapped() -> None:
    with transaction():
        stay()


def hold_recursive() -> None:
    recursive.acquire()
    stay()


def lack_lent() -> None:
    with lent:
        lent.release()
        stay()


def hold_running() -> None:
    with running:
        arrived.release()
        for number in iter(int, 1):
            if number:
                break


def hold_reentered() -> None:
    reentered.acquire()
    arrived.release()
    while True:
        with reentered:
            pass


def hold_running_guarded() -> None:
    with running_condition:
        arrived.release()
        while True:
            pass


def make_long_function() -> Callable[[], None]:
    """Its block comes after hundreds of bytes of exception table."""
    tries = "    try:\n        int()\n    except KeyError:\n        pass\n" * 40
    names: dict[str, Callable[[], None]] = {}
    exec(f"def hold_late():\n{tries}    with late:\n        stay()\n", globals(), names)
    return names["hold_late"]


seconds = prepare()
sleepers = [lack_plain, hold_plain, hold_outer, hold_handled, lack_guarded, hold_guarded, hold_wrapped, hold_recursive]
others = [*sleepers, lack_lent, make_long_function(), hold_reentered, hold_running_guarded]
for job in [hold_running] if "alone" in sys.argv else [*others, hold_running]:
    start_thread(job.__name__, job)
    arrived.acquire()
run_for(seconds)
finish(done=1)
