"""An event loop that is blocked now and then. The words after the run time choose how:

uvloop, gevent   that loop, in place of asyncio's
derived          a subclass of asyncio's, whose waiting does not show asyncio's frames, as with a GUI's loop
forks            a callback forks a child, which sleeps
busy             between stalls it is never idle, but runs callbacks of a fifth of a millisecond
thread           it runs in a thread of its own, started inside a context
contexts         hash_password enters a new context all the time
stuck            it is blocked for good, in wait_for_ever, before the program is ready
late             there is no loop until SIGUSR1

Truth: the loop is blocked by read_config, asleep in the task "reader"; by hash_password, running in the task "hasher";
and by on_timer, which is in no task. Each prints its holds, and so does a short callback that lost the CPU.
"""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import os
import selectors
import signal
import sys
import threading
import time
from typing import Iterator

STALL_S = 0.03
PAUSE_S = 0.01
holds: list[str] = []


@contextlib.contextmanager
def timed(name: str) -> Iterator[None]:
    start = time.monotonic()
    yield
    length_ms = (time.monotonic() - start) * 1e3
    if length_ms > 5:
        holds.append(f"hold {name} {start:.6f} {length_ms:.3f}\n")


def read_config() -> None:
    with timed("read_config"):
        time.sleep(STALL_S)


def hash_password() -> None:
    with timed("hash_password"):
        end = time.monotonic() + STALL_S
        while time.monotonic() < end:
            if "contexts" in sys.argv:
                contextvars.Context().run(int)


def on_timer() -> None:
    with timed("on_timer"):
        time.sleep(STALL_S)


def do_little() -> None:
    with timed("do_little"):
        end = time.monotonic() + 0.0002
        while time.monotonic() < end:
            pass


def wait_for_ever() -> None:
    os.write(1, b"ready\n")
    time.sleep(3600)


def fork_sleeper() -> None:
    reading, writing = os.pipe()
    if not os.fork():
        os.close(writing)
        os.read(reading, 1)
        os._exit(0)


class DeepSelector(selectors.DefaultSelector):
    def select(self, timeout: float | None = None, depth: int = 20) -> list[tuple[selectors.SelectorKey, int]]:
        return self.select(timeout, depth - 1) if depth else super().select(timeout)


class DerivedLoop(asyncio.SelectorEventLoop):
    pass


def begin() -> None:
    if "forks" in sys.argv:
        fork_sleeper()
    if "stuck" in sys.argv:
        wait_for_ever()
    elif "late" not in sys.argv:
        os.write(1, b"ready\n")


async def run_tasks() -> None:
    async def churn() -> None:
        while "busy" in sys.argv:
            do_little()
            await asyncio.sleep(0)

    async def stall(is_asleep: bool) -> None:
        await asyncio.sleep(PAUSE_S)
        read_config() if is_asleep else hash_password()

    loop = asyncio.get_running_loop()
    churners = [loop.create_task(churn()) for _ in range(2)]
    begin()
    while churners:
        await loop.create_task(stall(True), name="reader")
        await loop.create_task(stall(False), name="hasher")
        loop.call_later(PAUSE_S, on_timer)
        await asyncio.sleep(PAUSE_S + STALL_S + PAUSE_S)


def run_greenlets() -> None:
    import gevent  # type: ignore

    def churn() -> None:
        while "busy" in sys.argv:
            do_little()
            gevent.sleep(0)

    for _ in range(2):
        gevent.spawn(churn)
    gevent.spawn(begin).join()
    while True:
        for name, function in ("reader", read_config), ("hasher", hash_password):
            greenlet = gevent.spawn_later(PAUSE_S, function)
            greenlet.name = name
            greenlet.join()
        timer = gevent.get_hub().loop.timer(PAUSE_S)
        timer.start(on_timer)
        gevent.sleep(PAUSE_S + STALL_S + PAUSE_S)
        timer.close()


def run() -> None:
    if "gevent" in sys.argv:
        run_greenlets()
    elif "uvloop" in sys.argv:
        import uvloop

        uvloop.new_event_loop().run_until_complete(run_tasks())
    elif "derived" in sys.argv:
        DerivedLoop(DeepSelector()).run_until_complete(run_tasks())
    else:
        asyncio.run(run_tasks())


def finish(*_: object) -> None:
    os.write(1, f"{''.join(holds)}holds={len(holds)}\n".encode())
    os._exit(0)


def main() -> None:
    signal.signal(signal.SIGTERM, finish)
    signal.signal(signal.SIGALRM, finish)
    signal.setitimer(signal.ITIMER_REAL, float(sys.argv[1]))
    if "late" in sys.argv:
        started = threading.Event()
        signal.signal(signal.SIGUSR1, lambda *_: started.set())
        os.write(1, b"ready\n")
        started.wait()
    if "thread" in sys.argv:
        thread = threading.Thread(target=contextvars.Context().run, args=(run,), name="looper")
        thread.start()
        thread.join()
    else:
        run()


main()
