"""Usage: py_gevent_service.py SECONDS MODE

serve: each request is a new greenlet in `handle`, which joins another: in `load_user` for three clients, and in
`load_cart` for a fourth. The heap has scattered holes, which sessions fill, so that new greenlets keep landing in other
places. Truth: `user_pct` and `cart_pct` are their shares of the time in both, by the program's own clock, and
`in_flight` is how many were in either on average.

flicker: a greenlet switches away as fast as it can, by turns from `red_outer;red_middle;red_inner` and from the same in
blue. Truth: no stack has both colours, or leaves out a step.
"""

from __future__ import annotations

import os
import random
import signal
import sys
import time
from typing import Any, Callable

import gevent  # type: ignore[import]
import greenlet  # type: ignore[import]

spent_s = {"user": 0.0, "cart": 0.0}
sessions: list[Any] = []


def query(table: str) -> None:
    start = time.monotonic()
    gevent.sleep(random.uniform(0.02, 0.06))
    spent_s[table] += time.monotonic() - start


def load_user() -> None:
    query("user")


def load_cart() -> None:
    query("cart")


def handle(load: Callable[[], None]) -> None:
    gevent.joinall([gevent.spawn(load)])


def client(load: Callable[[], None]) -> None:
    while True:
        sessions.extend(bytes(size) for size in range(128, 272, 8))
        gevent.spawn(handle, load).get()


def serve() -> None:
    sessions.extend(bytes(size) for size in range(128, 272, 8) for _ in range(10_000))
    del sessions[::80]
    start = time.monotonic()
    sessions.extend(gevent.spawn(client, load) for load in (load_user, load_user, load_user, load_cart))
    gevent.sleep(0.05)
    print("ready", flush=True)
    while is_wanted(start):
        gevent.sleep(0.02)
    total_s = sum(spent_s.values())
    shares = " ".join(f"{table}_pct={100 * seconds / total_s}" for table, seconds in spent_s.items())
    print(shares, f"in_flight={total_s / (time.monotonic() - start)}", flush=True)


def red_inner(other: greenlet.greenlet) -> None:
    other.switch()


def red_middle(other: greenlet.greenlet) -> None:
    red_inner(other)


def red_outer(other: greenlet.greenlet) -> None:
    red_middle(other)


def blue_inner(other: greenlet.greenlet) -> None:
    other.switch()


def blue_middle(other: greenlet.greenlet) -> None:
    blue_inner(other)


def blue_outer(other: greenlet.greenlet) -> None:
    blue_middle(other)


def alternate(other: greenlet.greenlet) -> None:
    while True:
        red_outer(other)
        blue_outer(other)


def flicker() -> None:
    start = time.monotonic()
    ring = [greenlet.greenlet(alternate) for _ in range(20)]
    print("ready", flush=True)
    while is_wanted(start):
        for each in ring:
            each.switch(greenlet.getcurrent())
    print(f"greenlets={len(ring)}", flush=True)


def is_wanted(start: float) -> bool:
    return time.monotonic() < start + float(sys.argv[1]) and signal.SIGTERM not in signal.sigpending()


signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
{"serve": serve, "flicker": flicker}[sys.argv[2]]()
os._exit(0)
