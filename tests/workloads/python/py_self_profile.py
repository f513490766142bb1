"""Profiles itself through perfspy's SDK, in the way that its argument names. It checks what it can by itself."""

from __future__ import annotations

import os
import signal
import sys
import time
from pathlib import Path
from typing import Callable

import perfspy


def refuses(kind: type[Exception], words: str, call: Callable[[], object]) -> None:
    try:
        call()
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"no error about {words!r}")


def slow_step() -> None:
    with perfspy.span("slow"):
        time.sleep(0.03)


def calls() -> None:
    refuses(ValueError, "empty", lambda: perfspy.span(""))
    refuses(ValueError, "empty", lambda: perfspy.counter("", 1))
    refuses(perfspy.Error, "perfspy.start()", perfspy.stop)
    refuses(perfspy.Error, "--no-such", lambda: perfspy.start(options=["--no-such"]))
    perfspy.print_stats()
    slow_step()
    with perfspy.profile("A title of our own", "self.svg"):
        assert perfspy.is_recording()
        refuses(perfspy.Error, "already", perfspy.start)
        slow_step()
    assert not perfspy.is_recording()
    refuses(perfspy.Error, "self.what", lambda: perfspy.save("self.what"))
    perfspy.save("self.data", format="perfspy")
    assert [(span["name"], span["count"]) for span in perfspy.load_stats("self.data")["spans"]] == [("slow", 1)]


def environment() -> None:
    assert "PERFSPY" not in os.environ
    with perfspy.span("whole"):
        slow_step()
    perfspy.print_stats()


def signals() -> None:
    perfspy.install_signal_handlers(seconds=0.1)
    os.kill(os.getpid(), signal.SIGUSR1)
    os.kill(os.getpid(), signal.SIGUSR2)
    while not os.waitpid(-1, os.WNOHANG)[0]:
        sum(range(10000))
    print(next(Path().glob("perfspy-py_self_profile-*.svg")).read_text())


globals()[sys.argv[1]]()
