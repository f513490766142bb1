"""`tidy` keeps the GIL for some milliseconds at a time, all of it in the garbage collector, while `tick` waits."""

from __future__ import annotations

import gc
import time

import py_workload


def tidy() -> None:
    while True:
        time.sleep(0.005)
        gc.collect()


def tick() -> None:
    while True:
        time.sleep(0.0005)


seconds = py_workload.prepare()
gc.disable()
heap = [[number] for number in range(300_000)]
py_workload.start_thread("ticker", tick)
py_workload.start_thread("tidier", tidy)
py_workload.run_for(seconds)
py_workload.finish(objects=len(heap))
