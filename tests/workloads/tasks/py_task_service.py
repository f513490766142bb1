"""A service on asyncio, beside 300 idle tasks in take_job. Each request is a task in handle, which gathers find_user
(24 ms) and find_cart (8 ms), and then awaits render, a task that compresses for 5 ms. A loop in the thread "janitor"
has one task in sweep.

Truth: user_pct is find_user's share of the time that it and find_cart took by their own clocks, and user_load and
render_load are the shares of the run's time that those two took. SIGUSR1 starts the figures afresh, and
ends the run a second later. A further argument "uvloop" runs that loop.
"""

from __future__ import annotations

import asyncio
import os
import signal
import sys
import threading
import time
import zlib

IDLE_COUNT = 300
PAGE = os.urandom(20_000)

spent_s = {"user": 0.0, "cart": 0.0, "render": 0.0, "start": time.monotonic()}


async def take_job(queue: asyncio.Queue[int]) -> None:
    await queue.get()


async def query(what: str, seconds: float) -> None:
    start = time.monotonic()
    await asyncio.sleep(seconds)
    spent_s[what] += time.monotonic() - start


async def find_user() -> None:
    await query("user", 0.024)


async def find_cart() -> None:
    await query("cart", 0.008)


async def render() -> None:
    start = time.monotonic()
    while time.monotonic() < start + 0.005:
        zlib.compress(PAGE)
    spent_s["render"] += time.monotonic() - start


async def handle() -> None:
    await asyncio.gather(find_user(), find_cart())
    await asyncio.create_task(render())


async def serve() -> None:
    while True:
        await asyncio.create_task(handle())


async def sweep() -> None:
    await asyncio.sleep(3600)


def start_afresh(end: asyncio.Event) -> None:
    spent_s.update(user=0, cart=0, render=0, start=time.monotonic())
    asyncio.get_running_loop().call_later(1, end.set)


async def main() -> None:
    threading.Thread(target=asyncio.run, args=[sweep()], name="janitor", daemon=True).start()
    queue: asyncio.Queue[int] = asyncio.Queue()
    tasks = [asyncio.create_task(work) for work in [serve(), *(take_job(queue) for _ in range(IDLE_COUNT))]]
    end = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, end.set)
    asyncio.get_running_loop().call_later(float(sys.argv[1]), end.set)
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, start_afresh, end)
    await asyncio.sleep(0)
    print("ready", flush=True)
    await end.wait()
    run_s = time.monotonic() - spent_s["start"]
    user_pct = 100 * spent_s["user"] / (spent_s["user"] + spent_s["cart"])
    print(f"tasks={len(tasks)} {user_pct=} user_load={spent_s['user'] / run_s} render_load={spent_s['render'] / run_s}")
    sys.stdout.flush()
    os._exit(0)


if "uvloop" in sys.argv:
    __import__("uvloop").install()
asyncio.run(main())
