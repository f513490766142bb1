"""A slow holder of a threading.Lock among brief ones.

Truth: "slow" causes nearly all the waiting, asleep in flush. The "brief" ones wait in lookup. The other threads are
idle, on a queue, an event, a pool's work or a join, all of which Python builds on locks.
"""

import queue
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

table = threading.Lock()


def flush() -> None:
    with table:
        time.sleep(0.03)


def lookup() -> None:
    with table:
        pass


def repeat(name: str, rest_s: float, job: Callable[[], object]) -> threading.Thread:
    def forever() -> None:
        while True:
            job()
            time.sleep(rest_s)

    thread = threading.Thread(target=forever, name=name, daemon=True)
    thread.start()
    return thread


repeat("brief", 0.001, lookup)
repeat("brief", 0.001, lookup)
repeat("idle", 0, queue.Queue().get)
repeat("idle", 0, threading.Event().wait)
pool = ThreadPoolExecutor(1)
pool.submit(int).result()
slow = repeat("slow", 0.01, flush)
print("ready", flush=True)
slow.join(float(sys.argv[1]))
print("done=1")
