"""After SIGUSR1, collects garbage in two ways, by turns, for a few rounds. Then it prints "collected".

`hoard` sets the collector off by allocating, and gc_pct of its CPU time is the collector's. `sweep` calls gc.collect(),
which runs a finalizer. That works, and then waits while another thread, which has collected before, runs `bystander`.
With the argument "stay", the first finalizer waits for good.
"""

from __future__ import annotations

import gc
import signal
import sys
import threading
import time

import py_workload

ROUND_COUNT = 3
SPIN_S = 0.003
turn, done = threading.Semaphore(0), threading.Semaphore(0)
cpu_s = {"hoard": 0.0, "gc": 0.0}


def spin() -> None:
    end_s = time.thread_time() + SPIN_S
    while time.thread_time() < end_s:
        for _ in range(500):
            pass


class Litter:
    def __init__(self) -> None:
        self.itself = self

    def __del__(self) -> None:
        spin()
        turn.release()
        done.acquire()


def clock_collection(phase: str, _: object) -> None:
    cpu_s["gc"] += time.thread_time() * (-1 if phase == "start" else 1)


def hoard() -> None:
    kept = []
    for number in range(20_000):
        pair: list[object] = [number, [number]]
        pair.append(pair)
        if number % 2:
            kept.append(pair)


def sweep() -> None:
    Litter()
    gc.collect(0)


def bystander() -> None:
    spin()


def stand_by() -> None:
    gc.collect()
    done.release()
    while turn.acquire():
        if "stay" in sys.argv:
            py_workload.say("collected")
            threading.Event().wait()
        bystander()
        done.release()


def work() -> None:
    signal.sigwait([signal.SIGUSR1])
    for _ in range(ROUND_COUNT):
        gc.callbacks.append(clock_collection)
        gc.enable()
        start_s = time.thread_time()
        hoard()
        gc.disable()
        cpu_s["hoard"] += time.thread_time() - start_s
        gc.callbacks.clear()
        sweep()
    py_workload.say("collected")


seconds = py_workload.prepare()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
gc.disable()
py_workload.start_thread("bystander", stand_by)
done.acquire()
py_workload.start_thread("worker", work)
py_workload.run_for(seconds)
py_workload.finish(gc_pct=100 * cpu_s["gc"] / (cpu_s["hoard"] or 1))
