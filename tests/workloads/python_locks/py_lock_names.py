"""Threads that wait for ever, for locks that the main thread has taken by a bare acquire().

Truth: each such thread has the name of what it waits for, and the line "threads" has their number with the main one.
SIGUSR1 makes the lock store.later, with a thread that waits for it. For a free-threaded Python, the second
argument is a library whose struct `table` starts with the PyMutex `mutex`.
"""

from __future__ import annotations

import ctypes
import logging
import os
import signal
import sys
import threading
from typing import Callable

import store
from store import db_lock

own_lock = threading.Lock()
verrou_é = threading.Lock()


def start(name: str, job: Callable[..., object], *arguments: object) -> None:
    threading.Thread(target=job, args=arguments, name=name, daemon=True).start()


def enter(manager: threading.Lock) -> None:
    with manager:
        pass


def acquire(lock: threading.Lock) -> None:
    lock.acquire(timeout=1000)


def await_ready() -> None:
    with store.ready:
        store.ready.wait()


def block(name: str, lock: threading.Lock, job: Callable[[threading.Lock], object] = enter) -> None:
    lock.acquire()
    start(name, job, lock)


def block_on_mutexes(library: str) -> None:
    lock = ctypes.pythonapi.PyMutex_Lock
    table_mutex = ctypes.byref(ctypes.c_char.in_dll(ctypes.CDLL(library), "table"))
    lock(table_mutex)
    start("table.mutex", lock, table_mutex)
    ob_mutex_offset = 10
    lock(ctypes.c_void_p(id(store.backlog) + ob_mutex_offset))
    start("mutex store.backlog", store.backlog.append, 1)


def main() -> None:
    signals = [signal.SIGTERM, signal.SIGUSR1]
    signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    start("condition store.ready", await_ready)
    start("condition store.stop", store.stop.wait)
    idle_jobs = store.queue.Queue()
    start("condition main.idle_jobs.not_empty", idle_jobs.get)
    while not (store.ready._waiters and store.stop._cond._waiters and idle_jobs.not_empty._waiters):
        os.sched_yield()

    local_lock = threading.Lock()
    block("main.local_lock", local_lock)
    block("__main__.own_lock", own_lock, acquire)
    block("__main__.verrou_é", verrou_é)
    block("store.db_lock", db_lock)
    block("store.reentrant", store.reentrant)
    block("store.shards[2]", store.shards[2], acquire)
    block("store.by_user[*]", store.by_user["private"])
    block("store.ready", store.ready)
    block("store.slots", store.slots)
    block("Pool._lock", store.spare_pool._lock)
    block("Pool.__secret", store.pool.secret())
    block("Pool.registry", store.Pool.registry)
    block("Connection.busy", store.connections[70].busy)
    block("Slotted.guard", store.slotted.guard)
    block("count.counter_lock", store.counter())
    block("store.jobs", store.jobs.mutex, lambda _: store.jobs.put(1))
    block("StreamHandler.lock", store.handler, lambda handler: handler.handle(logging.makeLogRecord({})))
    block("logging._lock", logging._lock, lambda _: logging.getLogger("late"))
    if len(sys.argv) > 2:
        block_on_mutexes(sys.argv[2])
    print(f"threads\t{threading.active_count()}\nready", flush=True)
    while (got := signal.sigtimedwait(signals, float(sys.argv[1]))) and got.si_signo == signal.SIGUSR1:
        store.later = threading.Lock()
        block("store.later", store.later)
    os._exit(0)


main()
