"""Threads that take turns with db_lock. The arguments after the run time choose the slow ones.

Truth: it prints each slow hold. "migrate" holds the lock in a `with` block and sleeps, "crunch" does so and computes,
and "vacuum" takes it by a bare acquire(). "nap" sleeps as long but holds nothing, and the "query" threads hold it for
no time. "rlock" and "semaphore" change its class.
"""

from __future__ import annotations

import sys
import threading
import time
from typing import Callable

from py_workload import finish, prepare, run_for, say, start_thread

HOLD_S = 0.03
db_lock = (
    threading.RLock() if "rlock" in sys.argv else threading.Semaphore() if "semaphore" in sys.argv else threading.Lock()
)
holds: list[str] = []


def note(name: str, start_s: float) -> None:
    holds.append(f"hold {name} {start_s:.6f} {(time.monotonic() - start_s) * 1e3:.3f}")


def migrate() -> None:
    with db_lock:
        start_s = time.monotonic()
        time.sleep(HOLD_S)
        note("migrate", start_s)


def crunch() -> None:
    with db_lock:
        start_s = time.monotonic()
        while time.monotonic() < start_s + HOLD_S:
            pass
        note("crunch", start_s)


def vacuum() -> None:
    db_lock.acquire()
    start_s = time.monotonic()
    time.sleep(HOLD_S)
    note("vacuum", start_s)
    db_lock.release()


def nap() -> None:
    time.sleep(HOLD_S)


def query() -> None:
    for _ in "a":
        with db_lock:
            pass


def repeat(job: Callable[[], None], rest_s: float) -> None:
    while True:
        job()
        time.sleep(rest_s)


seconds = prepare()
for slow in (migrate, crunch, vacuum):
    if slow.__name__ in sys.argv:
        start_thread(slow.__name__, repeat, slow, 0.04)
start_thread("nap", repeat, nap, 0.04)
for _ in range(2):
    start_thread("query", repeat, query, 0.001)
run_for(seconds)
say("\n".join(holds))
finish(done=1)
