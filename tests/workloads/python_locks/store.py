"""A module with locks in many kinds of place, for py_lock_names.py."""

from __future__ import annotations

import logging
import queue
import threading
from typing import Callable

db_lock = threading.Lock()
reentrant = threading.RLock()
shards = [threading.Lock() for _ in range(4)]
by_user = {"private": threading.Lock(), 7: threading.Lock()}
ready = threading.Condition(threading.Lock())
jobs: queue.Queue[int] = queue.Queue()
slots = threading.BoundedSemaphore(1)
stop = threading.Event()
handler = logging.StreamHandler()
later = None
backlog: list[int] = []
settings = {"debug": False}


class Pool:
    registry = threading.Lock()
    _lock: threading.Lock | None = None

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.__secret = threading.Lock()

    def secret(self) -> threading.Lock:
        return self.__secret


class Slotted:
    __slots__ = ("guard",)

    def __init__(self) -> None:
        self.guard = threading.Lock()


class Connection:
    def __init__(self) -> None:
        self.busy = threading.Lock()


def make_counter() -> Callable[[], threading.Lock]:
    counter_lock = threading.Lock()

    def count() -> threading.Lock:
        return counter_lock

    return count


pool, spare_pool, slotted, counter = Pool(), Pool(), Slotted(), make_counter()
connections = [Connection() for _ in range(100)]
