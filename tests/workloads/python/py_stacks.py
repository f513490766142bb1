"""Threads that each spin for good on one line, at the end of a different kind of call chain.

Truth: each thread's name is printed with a tab and its stack, as traceback gives it. With "first" as the second
argument, the lines are the functions' first. One more thread has no Python frames, and sleeps in pause.
"""

from __future__ import annotations

import asyncio
import ctypes
import itertools
import os
import signal
import sys
import threading
import time
import traceback
from typing import Iterator

from py_workload import finish, label, prepare, say, start_thread

DEPTH = 1000

# Strings of one, two and four bytes a character, in names and in file names.
UNICODE_SOURCES = {
    "/nowhere/données.py": "def café():\n    计算()\n",
    "/nowhere/计算.py": "\ndef 计算():\n    𠀀x()\n",
    "/nowhere/𠀀.py": "\n\ndef 𠀀x():\n    spin()\n",
}

# A long line table, with steps too large for one entry and a call that goes back to an earlier line.
LONG_SOURCE = (
    "def long_function(n=0):\n"
    + "    n += 1\n" * 400
    + "\n" * 700
    + f"    n = [{'n + 1, ' * 200}]\n"
    + "    try:\n        n.absent\n    except AttributeError:\n"
    + "        spin(\n"
    + "\n" * 300
    + "            n,\n        )\n"
)

truths: dict[str, str] = {}


def describe_caller() -> str:
    """The stack of whatever called our caller."""
    thread = threading.current_thread()
    frames = [
        label(frame.f_code, frame.f_code.co_firstlineno if "first" in sys.argv[2:] else line)
        for frame, line in traceback.walk_stack(sys._getframe(2))
    ]
    return ";".join([f"{thread.name}\t[thread {thread.name} ({thread.native_id})]", *reversed(frames)])


def endless_turns() -> Iterator[None]:
    truths[threading.current_thread().name] = describe_caller()
    return itertools.repeat(None)


def spin(_argument: object = None) -> None:
    for _ in endless_turns(): pass  # fmt: skip # noqa: E701


class Cart:
    class Item:
        @property
        def price(self) -> None:
            def nested() -> None:
                sorted([self], key=lambda item: spin(item))

            nested()

    def __init__(self) -> None:
        self.prices = [item.price for item in [self.Item()]]


def inner_generator() -> Iterator[None]:
    yield
    yield spin()


def outer_generator() -> Iterator[None]:
    yield from inner_generator()


def run_generators() -> None:
    for _ in outer_generator():
        pass


async def inner_coroutine() -> None:
    await asyncio.sleep(0)
    spin()


async def outer_coroutine() -> None:
    await inner_coroutine()


def run_coroutines() -> None:
    asyncio.run(outer_coroutine())


def descend(depth: int) -> None:
    if depth:
        descend(depth - 1)
    spin()


def announcement() -> bytes:
    return f"{describe_caller()}\nready\n".encode()


def main() -> None:
    seconds = prepare()
    sys.setrecursionlimit(2 * DEPTH)
    # Each step of setting up waits for the GIL behind every thread that already spins.
    usual_interval = sys.getswitchinterval()
    sys.setswitchinterval(usual_interval / 25)
    scope = {"spin": spin}
    for file_name, source in {**UNICODE_SOURCES, "long.py": LONG_SOURCE}.items():
        exec(compile(source, file_name, "exec"), scope)
    libc = ctypes.CDLL(None)
    libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.pause, None)
    threads = [
        start_thread("methods", Cart),
        start_thread("generators", run_generators),
        start_thread("coroutines", run_coroutines),
        start_thread("deep", descend, DEPTH),
        start_thread("ünï-线程", scope["café"]),
        start_thread("a name longer than the kernel keeps", scope["long_function"]),
    ]
    for thread in threads:
        while thread.name not in truths or sys._current_frames()[thread.ident].f_code is not spin.__code__:
            time.sleep(0.001)
        say(truths[thread.name])
    sys.setswitchinterval(usual_interval)
    # On one line, so that this thread's stack is also true from the moment it is ready.
    _ = os.write(1, announcement()), signal.sigtimedwait([signal.SIGTERM], seconds)
    finish(threads=len(threads))


main()
