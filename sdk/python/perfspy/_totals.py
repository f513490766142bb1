"""What the process works out about its spans with no recorder: their totals, and the log of slow ones."""

from __future__ import annotations

import os
import sys
from _thread import get_native_id
from time import monotonic_ns, strftime

from ._buffer import HAS_GIL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from threading import RLock, local
    from types import FrameType
    from typing import TextIO
else:
    from _thread import RLock
    from _thread import _local as local

_MAX_NAMES = 10000
_OTHERS = "[other names]"
WRAPPER_FILE = "<perfspy>"


def write_stderr(text: str) -> None:
    try:
        sys.stderr.write(text)
        sys.stderr.flush()
    except (AttributeError, OSError, RuntimeError, ValueError):
        pass  # It is missing or closed, or a signal handler has interrupted it.


class _Total:
    __slots__ = ("count", "max_ns", "self_ns", "total_ns")

    def __init__(self) -> None:
        self.count = self.total_ns = self.self_ns = self.max_ns = 0


class _OpenSpan:
    __slots__ = ("inner_ns", "name", "outer", "start_ns")
    inner_ns: int
    name: str
    outer: _OpenSpan | None
    start_ns: int


class _Thread(local):
    def __init__(self) -> None:
        self.innermost: dict[int, _OpenSpan] = {}
        self.is_logging = False


class Totals:
    def __init__(self) -> None:
        self.is_on = False
        self.is_wanted = False  # Whether totals are kept even when nothing records.
        self.was_ever_on = False
        self.threshold_ns = float("inf")
        self.log_path: str | None = None
        self.clear()

    def clear(self) -> None:
        self.by_name: dict[str, _Total] = {}
        self._thread = _Thread()
        self._lock = RLock()

    def switch(self, is_on: bool) -> None:
        if is_on and not self.is_on:
            self._thread = _Thread()
            self.was_ever_on = True
        self.is_on = is_on

    def begin(self, name: str, task: int) -> None:
        innermost = self._thread.innermost
        opened = _OpenSpan()
        opened.name, opened.inner_ns, opened.outer = name, 0, innermost.get(task)
        opened.start_ns = monotonic_ns()
        innermost[task] = opened

    def end(self, task: int) -> None:
        end_ns = monotonic_ns()
        innermost = self._thread.innermost
        closed = innermost.pop(task, None)
        if closed is None:
            return
        duration_ns = end_ns - closed.start_ns
        if closed.outer:
            closed.outer.inner_ns += duration_ns
            innermost[task] = closed.outer
        if HAS_GIL:
            self._add(closed, duration_ns)
        else:
            with self._lock:
                self._add(closed, duration_ns)
        if duration_ns > self.threshold_ns and not self._thread.is_logging:
            self._thread.is_logging = True
            try:
                self._log(closed.name, duration_ns)
            except ImportError:
                pass  # A finaliser, while the interpreter shuts down.
            finally:
                self._thread.is_logging = False

    def _add(self, closed: _OpenSpan, duration_ns: int) -> None:
        total = self.by_name.get(closed.name) or self.by_name.setdefault(
            closed.name if len(self.by_name) < _MAX_NAMES else _OTHERS, _Total()
        )
        total.count += 1
        total.total_ns += duration_ns
        total.self_ns += duration_ns - closed.inner_ns
        if duration_ns > total.max_ns:
            total.max_ns = duration_ns

    def _log(self, name: str, duration_ns: int) -> None:
        import threading

        lines = [
            f"perfspy: {strftime('%F %T')} {name} took {duration_ns / 1e6:.1f} ms, over {self.threshold_ns / 1e6:g} ms,"
            f" in {threading.current_thread().name} (tid {get_native_id()})\n"
        ]
        frame: FrameType | None = sys._getframe()
        while frame:
            code = frame.f_code
            if frame.f_globals.get("__package__") != __package__ and code.co_filename != WRAPPER_FILE:
                lines.append(f"  {getattr(code, 'co_qualname', code.co_name)} ({code.co_filename}:{frame.f_lineno})\n")
            frame = frame.f_back
        if self.log_path:
            try:
                # One write to the end, as other processes may share the file.
                with open(self.log_path, "ab", buffering=0) as log:
                    log.write("".join(lines).encode(errors="backslashreplace"))
                return
            except OSError as error:
                write_stderr(f"perfspy: cannot write PERFSPY_LOG_FILE, so slow spans are logged here: {error}\n")
                self.log_path = None
        write_stderr("".join(lines))


totals = Totals()
os.register_at_fork(after_in_child=totals.clear)


def print_stats(file: TextIO | None = None) -> None:
    """Prints the totals of the spans that have ended, longest first, on stdout or `file`."""
    if not totals.was_ever_on:
        print(
            "perfspy has kept no totals. Call perfspy.keep_totals() first, or set PERFSPY or PERFSPY_THRESHOLD_MS.",
            file=file,
        )
        return
    print(f"{'COUNT':>9} {'TOTAL ms':>11} {'SELF ms':>11} {'MEAN ms':>11} {'MAX ms':>11}  SPAN", file=file)
    for name, total in sorted(totals.by_name.copy().items(), key=lambda item: -item[1].total_ns):
        times_ns = (total.total_ns, total.self_ns, total.total_ns / max(total.count, 1), total.max_ns)
        print(f"{total.count:9}", *(f"{time_ns / 1e6:11.3f}" for time_ns in times_ns), f" {name}", file=file)
