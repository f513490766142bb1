"""Calls functions of each kind, of its own and of py_traced_library, and checks what they return.

With "attached" it imports the SDK, and calls them at each SIGUSR1. With "qt" it delivers three timer events.
Truth: the number of calls in `call_all`. It prints whether `work` has its own code.
"""

from __future__ import annotations

import os
import signal
import sys
import time
from math import factorial

from py_traced_library import Brush, Canvas, cached, fetch, load


def work(scale: int = 2) -> int:
    return scale


def call_all() -> None:
    assert work() + work(scale=3) == 5
    assert load(1) + Canvas().draw() + Canvas.create().size + Canvas.blend(1, 1) + Brush().draw() == 13
    assert cached(1) == 1 and cached.cache_info().currsize == 1 and factorial(3) == 6
    try:
        fetch().send(None)
    except StopIteration as result:
        assert result.value == "fetched"
    print("wrapped" if work.__code__.co_filename != __file__ else "bare", flush=True)


def run_attached() -> None:
    __import__("perfspy")
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    print("ready", flush=True)
    while not hasattr(work, "__wrapped__"):
        time.sleep(0.002)
    print("patched", flush=True)
    while signal.sigwait([signal.SIGUSR1]):
        call_all()


def run_qt() -> None:
    from PyQt5.QtCore import QTimer
    from PyQt5.QtWidgets import QApplication

    application, timer, ticks = QApplication(["py_traced", "-platform", "offscreen"]), QTimer(), []

    def tick() -> None:
        ticks.append(work())
        if len(ticks) == 3:
            timer.stop()
            application.quit()

    timer.timeout.connect(tick)
    timer.start(1)
    application.exec_()


if "attached" in sys.argv:
    run_attached()
elif "qt" in sys.argv:
    run_qt()
else:
    call_all()
    print("still watched" if sys.gettrace() else "unwatched", getattr(sys, "customized", ""), os.environ["PYTHONPATH"])
