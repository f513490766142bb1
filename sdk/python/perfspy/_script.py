"""Traces the functions of the running script, which is never imported and may call them as soon as it has them.

sys.settrace() follows the script's top level until the last function that was asked for is defined, and no further.
"""

from __future__ import annotations

import sys
from types import CodeType

from . import _wire
from ._targets import names_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

    from ._tracer import Tracing

_OPTIMIZED = 1  # CO_OPTIMIZED: set for a function's code, and not for the body of a class.


def _inner(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _dotted_names(code: CodeType, scope: str) -> Iterator[str]:
    if not code.co_name.startswith("<generic parameters"):
        scope = f"{scope}.{code.co_name}"
        yield scope
        if code.co_flags & _OPTIMIZED:
            return
    for inner in _inner(code):
        yield from _dotted_names(inner, scope)


def _last_line(code: CodeType) -> int:
    from dis import findlinestarts

    return max([code.co_firstlineno, *(line or 0 for _, line in findlinestarts(code)), *map(_last_line, _inner(code))])


def _is_script(frame: FrameType) -> bool:
    return frame.f_code.co_name == "<module>" and frame.f_globals is vars(sys.modules["__main__"])


class _Watch:
    def __init__(self, tracing: Tracing) -> None:
        self._tracing = tracing
        self._ends: list[int] = []  # The last line of each definition that is still to come, latest first.

    def _is_wanted(self, name: str) -> bool:
        # A class may have the method by inheritance.
        return any(p.matches(name) or p.line.rpartition(".")[0] == name for p in self._tracing.patterns)

    def find_definitions(self, frame: FrameType) -> bool:
        scopes = names_of("__main__", sys.modules["__main__"])
        ends = [
            _last_line(code)
            for code in _inner(frame.f_code)
            if any(self._is_wanted(name) for scope in scopes for name in _dotted_names(code, scope))
        ]
        self._ends = sorted((end for end in ends if end >= frame.f_lineno), reverse=True)
        return bool(self._ends)

    def _stop(self) -> None:
        if sys.gettrace() in (self.await_script, self.ignore):
            sys.settrace(None)

    def await_script(self, frame: FrameType, event: str, argument: object) -> Any:
        if not _is_script(frame):
            return None
        sys.settrace(self.ignore if self.find_definitions(frame) else None)
        return self.on_line if self._ends else None

    def ignore(self, frame: FrameType, event: str, argument: object) -> None:
        """A frame's own trace function is called only while its thread has one."""

    def on_line(self, frame: FrameType, event: str, argument: object) -> Any:
        count = len(self._ends)
        while self._ends and (event == "return" or self._tracing.is_over or frame.f_lineno > self._ends[-1]):
            self._ends.pop()
        if len(self._ends) < count:
            self._tracing.patch("__main__", sys.modules["__main__"])
        if self._ends:
            return self.on_line
        self._stop()
        frame.f_trace = None
        return None


def watch_script(tracing: Tracing) -> None:
    if not tracing.patterns or "__main__" not in sys.modules:
        return
    script, is_starting = None, False
    frame: FrameType | None = sys._getframe()
    while frame:
        script = frame if _is_script(frame) else script
        is_starting |= frame.f_globals.get("__name__") in ("site", "runpy")
        frame = frame.f_back
    watch = _Watch(tracing)
    # A program that embeds Python has no script to wait for, and no name for one.
    if not (watch.find_definitions(script) if script else is_starting and getattr(sys, "argv", [""])[0]):
        return
    if sys.gettrace() and not isinstance(getattr(sys.gettrace(), "__self__", None), _Watch):
        tracing.report(_wire.NOTE, "cannot trace the script's own functions: a debugger or coverage tool is running")
    elif script:
        script.f_trace = watch.on_line
        sys.settrace(watch.ignore)
    else:
        sys.settrace(watch.await_script)
