"""Three locks among 10,000 items each of a list and a dict. Truth: a thread waits for each in `enter`."""

from __future__ import annotations

import os
import sys
import threading
import time

COUNT = 10_000


class Row:
    def __init__(self) -> None:
        self.busy = threading.Lock()


class Base:
    pass


class MixedRow(Base, Row):
    pass


rows = [MixedRow(), *range(COUNT - 2), Row()]
by_id = {**dict.fromkeys(range(COUNT - 1)), COUNT - 1: threading.Lock()}


def enter(lock: threading.Lock) -> None:
    lock.acquire()


for held in [row.busy for row in rows if isinstance(row, Row)] + [lock for lock in by_id.values() if lock]:
    held.acquire()
    threading.Thread(target=enter, args=(held,)).start()
print("ready", flush=True)
time.sleep(float(sys.argv[1]))
os._exit(0)
