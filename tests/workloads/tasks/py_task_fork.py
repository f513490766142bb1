"""A task that forks. Truth: the parent has the tasks "forker" and "inherited", and the child only "own"."""

import asyncio
import os
import sys


async def run_child() -> None:
    task = asyncio.current_task()
    assert task
    task.set_name("own")
    asyncio.get_running_loop().call_soon(lambda: print("ready", flush=True))
    await asyncio.sleep(float(sys.argv[1]))


async def fork() -> None:
    if os.fork() == 0:
        asyncio.run(run_child())
        os._exit(0)
    await asyncio.sleep(float(sys.argv[1]))


loop = asyncio.new_event_loop()
inherited = loop.create_task(asyncio.sleep(float(sys.argv[1])), name="inherited")  # noqa: RUF006
loop.run_until_complete(loop.create_task(fork(), name="forker"))
