"""Greenlets that wait for ever, each in its own way, while the one named "blocker" keeps the hub.

Truth: before "ready", a line for each named greenlet has its name, a tab, and the frames that greenlet itself reports.
There are 300 greenlets in `await_event` and 100 in `nap`. None is in `never_started`, `ended` or `orphaned`.
"""

from __future__ import annotations

import os
import signal
import socket
import sys
import threading
import time
import traceback
from pathlib import Path
from types import FrameType
from typing import Any, Callable, Iterator

import gevent  # type: ignore[import]
import gevent.event  # type: ignore[import]
import gevent.lock  # type: ignore[import]
import gevent.queue  # type: ignore[import]
import gevent.socket  # type: ignore[import]
import greenlet  # type: ignore[import]

FOR_EVER_S = 3600
never = gevent.event.Event()
named: dict[str, Any] = {}
kept: list[object] = []


def spawn(name: str, job: Callable[..., object], *arguments: object) -> gevent.Greenlet:
    named[name] = gevent.spawn(job, *arguments)
    named[name].name = name
    return named[name]


def await_event() -> None:
    never.wait()


def nap() -> None:
    gevent.sleep(FOR_EVER_S)


def await_item(queue: gevent.queue.Queue) -> None:
    queue.get()


def await_permit(semaphore: gevent.lock.Semaphore) -> None:
    semaphore.acquire()


def await_bytes() -> None:
    near, far = socket.socketpair()
    kept.append(far)
    gevent.socket.socket(fileno=near.detach()).recv(1)


def produce() -> Iterator[int]:
    yield from sorted([1, 2], key=lambda _: bool(never.wait()))


def pass_through_c() -> None:
    sum(produce())


def descend(depth: int) -> None:
    if depth:
        descend(depth - 1)
    never.wait()


def ended() -> list[int]:
    return [1]


def load_user() -> None:
    never.wait()


def load_cart() -> None:
    spawn("prices", load_user).get()


def handle() -> None:
    gevent.joinall([gevent.spawn(ended), spawn("user", load_user), spawn("cart", load_cart)])


def join_other(name: str) -> None:
    named[name].join()


def give_up() -> None:
    """Its earlier join is over, and so it is no parent."""
    child = spawn("abandoned", load_user)
    child.join(timeout=0.001)
    never.wait()


def never_started() -> None:
    pass


def step_aside() -> None:
    greenlet.getcurrent().parent.switch()


def orphaned() -> None:
    step_aside()


def run_bare(job: Callable[[], None], has_switched: threading.Event, seconds: float) -> None:
    greenlet.getcurrent().name = "main greenlet of a thread"
    bare = greenlet.greenlet(job)
    bare.name = job.__name__
    kept.append(bare)
    if seconds:
        named[bare.name] = bare
    bare.switch()
    has_switched.set()
    time.sleep(seconds)


def start_thread(job: Callable[[], None], seconds: float) -> threading.Thread:
    has_switched = threading.Event()
    thread = threading.Thread(target=run_bare, args=(job, has_switched, seconds), name=job.__name__, daemon=True)
    thread.start()
    has_switched.wait()
    return thread


def describe(frame: FrameType | None) -> str:
    labels = [
        f"{getattr(step.f_code, 'co_qualname', step.f_code.co_name)} ({Path(step.f_code.co_filename).name}:{line})"
        for step, line in (traceback.walk_stack(frame) if frame else ())
    ]
    return ";".join(reversed(labels))


def block() -> None:
    for name, each in named.items():
        print(name, describe(each.gr_frame), sep="\t")
    print("ready", flush=True)
    signal.sigtimedwait([signal.SIGTERM], float(sys.argv[1]))
    print(f"named={len(named)}", flush=True)
    os._exit(0)


def main() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    start_thread(step_aside, FOR_EVER_S)
    start_thread(orphaned, 0).join()
    kept.extend(gevent.spawn(await_event) for _ in range(300))
    kept.extend(gevent.spawn(nap) for _ in range(100))
    kept.extend((gevent.Greenlet(never_started), gevent.spawn(ended)))
    spawn("event", load_user)
    spawn("timer", gevent.sleep, FOR_EVER_S)
    spawn("queue", await_item, gevent.queue.Queue())
    spawn("semaphore", await_permit, gevent.lock.Semaphore(0))
    spawn("socket", await_bytes)
    spawn("through C", pass_through_c)
    spawn("deep", descend, 600)
    spawn("frameless", never.wait)
    spawn("handler", handle)
    spawn("hen", join_other, "egg")
    spawn("egg", join_other, "hen")
    spawn("quitter", give_up)
    while "abandoned" not in named or "never.wait" not in traceback.format_stack(named["quitter"].gr_frame)[-1]:
        gevent.sleep(0.001)
    gevent.idle()
    named["main greenlet"] = greenlet.getcurrent()
    spawn("blocker", block).join()


main()
