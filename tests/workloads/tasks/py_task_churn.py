"""A saturated loop in which 20 tasks change as fast as they can, beside as many idle ones as the second argument says.

Truth: each worker goes left and right by turns, and the coroutines of one side take the addresses that those of the
other have freed. The only stacks are the starts of these, where SIDE is the same throughout, and those of a SIDE_child
that has yet to get its parent or has lost it:
    work > SIDE > SIDE_inner > SIDE_leaf
    work > SIDE > SIDE_child > SIDE_inner > SIDE_leaf

Each SIGUSR1 ends a period. odd_pct is the rate of turns in the odd periods, as a share of that in the even ones.
"""

from __future__ import annotations

import asyncio
import os
import signal
import sys
import time

WORKER_COUNT = 20

turns = [0]
marks: list[tuple[float, int]] = []


async def left_leaf() -> None:
    await asyncio.sleep(0)


async def right_leaf() -> None:
    await asyncio.sleep(0)


async def left_inner() -> None:
    await left_leaf()


async def right_inner() -> None:
    await right_leaf()


async def left_child() -> None:
    await left_inner()


async def right_child() -> None:
    await right_inner()


async def left() -> None:
    await left_inner()
    await asyncio.gather(left_child(), left_child())


async def right() -> None:
    await right_inner()
    await asyncio.gather(right_child(), right_child())


async def work() -> None:
    while True:
        await left()
        await right()
        turns[0] += 1


async def idle(event: asyncio.Event) -> None:
    await event.wait()


def rate_from(first: int) -> float:
    periods = list(zip(marks[first::2], marks[first + 1 :: 2]))
    return sum(end[1] - start[1] for start, end in periods) / sum(end[0] - start[0] for start, end in periods)


async def main() -> None:
    never, end = asyncio.Event(), asyncio.Event()
    tasks = [asyncio.create_task(idle(never)) for _ in range(int(sys.argv[2]))]
    tasks += [asyncio.create_task(work()) for _ in range(WORKER_COUNT)]
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, end.set)
    signal.signal(signal.SIGUSR1, lambda *_: marks.append((time.monotonic(), turns[0])))
    await asyncio.sleep(0)
    asyncio.get_running_loop().call_later(float(sys.argv[1]), end.set)
    print("ready", flush=True)
    start = time.monotonic()
    await end.wait()
    print(f"turns_per_s={turns[0] / (time.monotonic() - start)}", flush=True)
    if len(marks) > 2:
        print(f"odd_pct={100 * rate_from(0) / rate_from(1)}", flush=True)
    os._exit(0)


asyncio.run(main())
