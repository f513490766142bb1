"""Threads whose stacks change as fast as they can: calls, generators, asyncio, recursion and short-lived code objects.

Truth: a line "CALLER;CALLEE" for each call that can happen, and "CALLER;" for each function all of whose callers and
callees are listed. A stack with any other call into or out of those is torn, or has a freed code object's name.
Harm: a wrong result or an exception in a worker.
"""

from __future__ import annotations

import asyncio
import gc
import sysconfig
from types import CodeType, FunctionType
from typing import Callable, Iterator

from py_workload import finish, label, prepare, run_for, say, start_thread

IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
LOOP = "def {}():\n    n = 0\n    for i in range(2000): n += i\n    return n\n"

# From one to the next, the name changes, or the file, or both.
IDENTITIES = [("café", "one.py"), ("cafè", "one.py"), ("cafè", "two.py"), ("计算", "𠀀.py")]

counts = {"iterations": 0, "wrong": 0, "reused": 0}
identity_at: dict[int, int] = {}


def a1() -> int:
    return a2()


def a2() -> int:
    n = 0
    for i in range(20):
        n += i
    return n


def b1() -> int:
    return b2()


def b2() -> int:
    n = 0
    for i in range(20):
        n -= i
    return n


def run_chains() -> bool:
    return a1() == 190 and b1() == -190


def gen_inner() -> Iterator[int]:
    yield from range(200)


def gen_outer() -> Iterator[int]:
    yield from gen_inner()


def run_generators() -> bool:
    return sum(gen_outer()) == 19900


def recurse(depth: int) -> int:
    return depth and 1 + recurse(depth - 1)


def run_recursion() -> bool:
    return recurse(300) == 300


async def step_x() -> int:
    return await asyncio.sleep(0, sum(range(2000)))


async def step_y() -> int:
    return await asyncio.sleep(0, -sum(range(2000)))


async def task_x() -> int:
    return await step_x()


async def task_y() -> int:
    return await step_y()


async def both_tasks() -> list[int]:
    return await asyncio.gather(task_x(), task_y())


def run_asyncio() -> bool:
    return asyncio.run(both_tasks()) == [1999000, -1999000]


def make_function(which: int) -> FunctionType:
    name, file_name = IDENTITIES[which]
    # The file name is a new string each time, so that its address is reused too.
    module = compile(LOOP.format(name), file_name.encode(), "exec")
    code = next(constant for constant in module.co_consts if isinstance(constant, CodeType))
    counts["reused"] += identity_at.get(id(code), which) != which
    identity_at[id(code)] = which
    return FunctionType(code, {"range": range})


def call_0(function: FunctionType) -> int:
    return function()


def call_1(function: FunctionType) -> int:
    return function()


def call_2(function: FunctionType) -> int:
    return function()


def call_3(function: FunctionType) -> int:
    return function()


CALLERS = [call_0, call_1, call_2, call_3]


def run_dynamic() -> bool:
    is_right = True
    for which in [0, 1, 2, 3, 2, 1, 3] * 4:
        is_right &= CALLERS[which](make_function(which)) == 1999000
    if IS_FREE_THREADED:
        # There, only the collector frees a code object.
        gc.collect()
    return is_right


def worker(job: Callable[[], bool]) -> None:
    while True:
        try:
            is_right = job()
        except Exception:
            is_right = False
        counts["iterations" if is_right else "wrong"] += 1


def tell_calls() -> None:
    dynamic = [make_function(which) for which in range(len(IDENTITIES))]
    listed = {
        run_chains: [a1, b1],
        a1: [a2],
        b1: [b2],
        run_generators: [gen_outer],
        gen_outer: [gen_inner],
        run_recursion: [recurse],
        recurse: [recurse],
        task_x: [step_x],
        task_y: [step_y],
        step_x: [asyncio.sleep],
        step_y: [asyncio.sleep],
        **{caller: [dynamic[which]] for which, caller in enumerate(CALLERS)},
        **{leaf: [] for leaf in [a2, b2, gen_inner, *dynamic]},
    }
    entries = {
        worker: [run_chains, run_generators, run_recursion],
        run_dynamic: CALLERS,
        both_tasks: [task_x, task_y],
        asyncio.Handle._run: [task_x, task_y],
    }
    for caller, callees in {**listed, **entries}.items():
        if caller in listed:
            say(f"{label(caller.__code__)};")
        for callee in callees:
            say(f"{label(caller.__code__)};{label(callee.__code__)}")


def main() -> None:
    seconds = prepare()
    # The collector would run asyncio's finalizers on top of any frame.
    gc.disable()
    gc.freeze()
    tell_calls()
    for job in [run_chains, run_generators, run_recursion, run_asyncio, run_dynamic]:
        start_thread(job.__name__, worker, job)
    run_for(seconds)
    finish(counts["wrong"] > 0, **counts)


main()
