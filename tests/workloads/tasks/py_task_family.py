"""asyncio tasks that stand still, each awaited in another way. The main thread's loop is blocked by the task "blocker".

Truth: for each task it prints its name, a tab and its stack, from Python's own view of its coroutines and the parent
that this program gave it. The 40 tasks in take_job share one line, "jobs". Further arguments: "uvloop" runs that loop,
"anyio" adds its task group, and "python" uses the Task and Future that are written in Python.
"""

from __future__ import annotations

import asyncio
import gc
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Coroutine, Generator
from pathlib import Path
from types import FrameType
from typing import Any, Callable

JOB_COUNT = 40

# For each task: its parent, and the function at which the parent's frames are cut.
parents: dict[asyncio.Task[Any], tuple[asyncio.Task[Any] | None, str]] = {}
kept: list[object] = []


def label(frame: FrameType) -> str:
    code = frame.f_code
    return f"{getattr(code, 'co_qualname', code.co_name)} ({Path(code.co_filename).name}:{frame.f_lineno})"


def frames_of(awaited: object) -> list[FrameType]:
    for prefix, link in ("cr", "await"), ("ag", "await"), ("gi", "yieldfrom"):
        if frame := getattr(awaited, f"{prefix}_frame", None):
            return [frame, *frames_of(getattr(awaited, f"{prefix}_{link}"))]
    is_wrapper = type(awaited).__name__ in ("coroutine_wrapper", "async_generator_asend")
    return frames_of(gc.get_referents(awaited)[0]) if is_wrapper else []


def stack_of(task: asyncio.Task[Any], cut_at: str = "") -> list[str]:
    parent, parent_cut_at = parents.get(task, (None, ""))
    frames = frames_of(task.get_coro())
    if cut_at:
        del frames[[frame.f_code.co_name for frame in frames].index(cut_at) + 1 :]
    return (stack_of(parent, parent_cut_at) if parent else []) + [label(frame) for frame in frames]


def start(
    name: str,
    work: Coroutine[Any, Any, Any],
    *,
    is_child: bool = True,
    group: asyncio.TaskGroup | None = None,
    cut_at: str = "",
) -> asyncio.Task[Any]:
    task: asyncio.Task[Any] = (group.create_task if group else asyncio.create_task)(work, name=name)
    parents[task] = (asyncio.current_task() if is_child else None, cut_at)
    return task


async def rest() -> None:
    await asyncio.sleep(3600)


async def finish_soon() -> None:
    await asyncio.sleep(0)


async def take_job(queue: asyncio.Queue[int]) -> None:
    await queue.get()


async def directly() -> None:
    await start("grandchild", rest())


async def by_gather() -> None:
    ended = start("ended", finish_soon())
    await asyncio.gather(ended, start("child", directly()), asyncio.gather(start("nested", rest())))


async def by_wait() -> None:
    await asyncio.wait({start("waited-1", rest()), start("waited-2", rest())})


async def by_wait_for() -> None:
    await asyncio.wait_for(start("timed", rest()), 3600)


async def by_shield() -> None:
    await asyncio.shield(start("shielded", rest()))


async def by_as_completed() -> None:
    for result in asyncio.as_completed([start("completing", rest())]):
        await result


async def by_group_exit() -> None:
    async with asyncio.TaskGroup() as group:
        start("grouped", rest(), group=group)


async def inside_group() -> None:
    async with asyncio.TaskGroup() as group:
        start("beside", rest(), group=group, cut_at="inside_group")
        await rest()


async def inside_anyio_group() -> None:
    async with __import__("anyio").create_task_group() as group:
        group.start_soon(rest, name="of-anyio")
        (child,) = (task for task in asyncio.all_tasks() if task.get_name() == "of-anyio")
        parents[child] = (asyncio.current_task(), "inside_anyio_group")
        await rest()


async def gathers_for_later() -> None:
    kept.append(asyncio.gather(start("unawaited", rest(), is_child=False)))
    await rest()


async def rows() -> AsyncIterator[int]:
    yield 1
    await rest()


class Deferred:
    def __await__(self) -> Generator[Any, None, None]:
        yield from stream().__await__()


async def stream() -> None:
    async for _ in rows():
        pass


async def through_generators() -> None:
    await Deferred()


async def await_later(find: Callable[[], Awaitable[object]]) -> None:
    await find()


async def takes_turns() -> None:
    while True:
        await asyncio.sleep(0)


def tell(name: str, stack: list[str]) -> None:
    os.write(1, f"{name}\t{';'.join(stack)}\n".encode())


def hang() -> None:
    os.write(1, b"ready\n")
    signal.sigtimedwait([signal.SIGTERM], float(sys.argv[1]))
    os._exit(0)


async def block() -> None:
    start("unstarted", rest(), is_child=False)
    for task in parents:
        if not task.done():
            tell("jobs" if task.get_name().startswith("job") else task.get_name(), stack_of(task))
    hang()


async def elsewhere() -> None:
    start("elsewhere", rest(), is_child=False)


def run_other_loop(started: threading.Event) -> None:
    loop = asyncio.new_event_loop()
    loop.run_until_complete(elsewhere())
    loop.call_soon(started.set)
    loop.run_forever()


async def main() -> None:
    task = asyncio.current_task()
    assert task
    task.set_name("main")
    parents[task] = (None, "")
    queue: asyncio.Queue[int] = asyncio.Queue()
    for number in range(JOB_COUNT):
        start(f"job-{number}", take_job(queue), is_child=False)
    ways = [
        by_gather,
        by_wait,
        by_wait_for,
        by_shield,
        by_as_completed,
        gathers_for_later,
        through_generators,
        takes_turns,
    ]
    for way in ways + ([by_group_exit, inside_group] if hasattr(asyncio, "TaskGroup") else []):
        start(way.__name__, way(), is_child=False)
    if "anyio" in sys.argv:
        start("inside_anyio_group", inside_anyio_group(), is_child=False)
    first: asyncio.Task[None] = start("cycle-1", await_later(lambda: second), is_child=False)
    second: asyncio.Task[None] = start("cycle-2", await_later(lambda: first), is_child=False)

    # The thread that made this task has ended.
    loop = asyncio.get_running_loop()
    maker = threading.Thread(target=lambda: parents.update({loop.create_task(rest(), name="orphan"): (None, "")}))
    maker.start()
    maker.join()
    started = threading.Event()
    threading.Thread(target=run_other_loop, args=[started], name="other", daemon=True).start()
    started.wait()
    for _ in range(20):
        await asyncio.sleep(0)
    await start("blocker", block())


signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
if "uvloop" in sys.argv:
    __import__("uvloop").install()
if "python" in sys.argv:
    for module in asyncio, asyncio.tasks, asyncio.futures:
        vars(module).update(Task=vars(asyncio.tasks)["_PyTask"], Future=vars(asyncio.futures)["_PyFuture"])
    if sys.version_info >= (3, 14):
        vars(asyncio)["current_task"] = vars(asyncio.tasks)["current_task"] = vars(asyncio.tasks)["_py_current_task"]
if "renamed" in sys.argv:
    vars(asyncio.tasks)["_CTask"] = vars(asyncio.tasks)["_PyTask"]
asyncio.run(main())
