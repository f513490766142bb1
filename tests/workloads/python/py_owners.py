"""Keeps objects alive in each of the ways that a census must follow. A second argument is how many are Visits.

Truth: the class of each kind of object is named after what keeps it, and has COUNT instances. Nothing keeps the Orphans
but their counts of references. On SIGUSR1, LATER gains COUNT Latecomers.
"""

from __future__ import annotations

import array
import asyncio
import collections
import ctypes
import functools
import gc
import signal
import sys
import threading
from typing import Any, Iterator

from py_workload import finish, prepare, run_for, say, start_thread

COUNT = 1000
SECRET = "hunter2"


class Visit:
    def __init__(self, number: int) -> None:
        self.who = f"{SECRET}{number}"


class Slotted:
    __slots__ = ("inner",)

    def __init__(self, inner: object) -> None:
        self.inner = inner


def make(name: str) -> list[Any]:
    kind = type(name, (), {})
    return [kind() for _ in range(COUNT)]


@functools.lru_cache(maxsize=None)
def cached(key: int) -> object:
    return make("InCache")


def generate() -> Iterator[int]:
    kept = make("InGenerator")
    yield len(kept)


def close_over() -> object:
    kept = make("InClosure")
    return lambda: kept


def hold(is_holding: threading.Event) -> None:
    rows = make("InFrame")
    is_holding.set()
    threading.Event().wait(len(rows))


async def consume(is_holding: threading.Event) -> None:
    backlog = make("InCoroutine")
    is_holding.set()
    await asyncio.sleep(len(backlog))


async def serve(is_holding: threading.Event) -> None:
    for _ in make("InLoopOfCoroutine"):
        await consume(is_holding)


def run_loop(is_holding: threading.Event) -> None:
    LOOP.run_until_complete(serve(is_holding))


def add_latecomers(*_: object) -> None:
    LATER.extend(make("Latecomer"))
    say("added")


class Registry:
    known = make("InClass")


seconds = prepare()
gc.disable()
visit_count = int(sys.argv[2]) if len(sys.argv) > 2 else 20 * COUNT
SESSIONS = {f"{SECRET}{key}": [Visit(i) for i in range(40)] for key in range(visit_count // 40)}
QUEUE = collections.deque(make("InDeque"))
MEMBERS = set(make("InSet"))
SLOTS = tuple(map(Slotted, make("InSlot")))
GENERATOR = generate()
next(GENERATOR)
CLOSURE = close_over()
cached(0)
BLOB = bytearray(500_000)
NUMBERS = array.array("d", bytes(400_000))
LATER: list[object] = []
collections.deque(map(ctypes.pythonapi.Py_IncRef, map(ctypes.py_object, make("Orphan"))), maxlen=0)
LOOP = asyncio.new_event_loop()
for holder in (hold, run_loop):
    is_holding = threading.Event()
    start_thread(holder.__name__, holder, is_holding)
    is_holding.wait()
signal.signal(signal.SIGUSR1, add_latecomers)
say(f"sizes\t{sys.getsizeof(SESSIONS)} {sys.getsizeof(NUMBERS)}")
run_for(seconds)
finish(visits=visit_count)
