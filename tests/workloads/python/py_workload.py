"""What the Python workloads share. They run on every supported version, and so keep to the oldest one's language."""

from __future__ import annotations

import os
import signal
import sys
import threading
from pathlib import Path
from types import CodeType
from typing import Callable, NoReturn


def prepare() -> float:
    """Returns the run time. SIGTERM is left for sigtimedwait, as a handler would add a frame to the main thread."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    # Even a short recording then sees every thread.
    sys.setswitchinterval(0.0005)
    return float(sys.argv[1]) if len(sys.argv) > 1 else 2


def start_thread(name: str, job: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=job, args=arguments, name=name, daemon=True)
    thread.start()
    return thread


def label(code: CodeType, line: int | None = None) -> str:
    """What a profile should call the frame."""
    place = Path(code.co_filename).name + (f":{line}" if line else "")
    return f"{getattr(code, 'co_qualname', code.co_name)} ({place})"


def say(text: str) -> None:
    os.write(1, f"{text}\n".encode())


def run_for(seconds: float) -> None:
    say("ready")
    signal.sigtimedwait([signal.SIGTERM], seconds)


def finish(is_harmed: bool = False, **figures: float) -> NoReturn:
    """Does not wait for the other threads."""
    say(" ".join(f"{key}={value}" for key, value in figures.items()))
    os._exit(is_harmed)
