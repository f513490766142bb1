"""Spans. A plain one has no state, so one object serves every use of its name, and entering it allocates little."""

from __future__ import annotations

import mmap
import os
from time import monotonic_ns

from . import _wire
from ._buffer import SMALL_RECORD_SIZE, buffer
from ._events import task_field, tasks
from ._totals import totals
from ._wire import pack_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar, overload

    Function = TypeVar("Function", bound=Callable[..., Any])

_MAX_CACHED = 4096  # A program may make up a name for each request.
_cached: dict[object, Span] = {}


def _resident_field() -> bytes:
    try:
        fd = os.open("/proc/self/statm", os.O_RDONLY)
        try:
            return _wire.unsigned_field(_wire.RESIDENT, int(os.read(fd, 128).split()[1]) * mmap.PAGESIZE)
        finally:
            os.close(fd)
    except OSError:
        return b""


class Span:
    """What span() returns: a context manager and a decorator, for any number of threads and tasks at once."""

    __slots__ = ("_arguments", "_category", "_label", "_memory", "name")

    def __init__(
        self, name: str, category: str = "", memory: bool = False, arguments: dict[str, object] | None = None
    ) -> None:
        _wire.check_name(name)
        self.name = name
        self._category = category
        self._memory = memory
        self._arguments = arguments
        self._label = b""

    # These two are the whole cost of a span, so they call no Python function, and spell _wire.SESSION as 1.
    def __enter__(self) -> None:
        if buffer.words[1]:
            memory = buffer.memory
            try:
                record = buffer.thread.begins[self]
            except KeyError:
                self._remember()
            else:
                if tasks.probe() is None and memory.tell() < buffer.limit:
                    memory.write(record + pack_time(monotonic_ns()))
                    return
            self._write_begin(tasks.current())

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if buffer.words[1]:
            memory = buffer.memory
            if tasks.probe() is None and memory.tell() < buffer.limit:
                memory.write(buffer.thread.end + pack_time(monotonic_ns()))
            else:
                buffer.emit(_wire.END, task_field(tasks.current()))

    def __call__(self, function: Function) -> Function:
        from ._wrappers import decorate

        return decorate(function, self)  # type: ignore[no-any-return]

    def _fields(self) -> bytes:
        if not self._label:
            self._label = _wire.label(self.name, self._category)
        return _wire.with_arguments(self._label, self._arguments) if self._arguments else self._label

    def _remember(self) -> None:
        thread = buffer.thread
        record = _wire.untimed_record(_wire.BEGIN, thread.tid, self._fields())
        if len(record) < SMALL_RECORD_SIZE:
            if len(thread.begins) >= _MAX_CACHED:
                thread.begins.clear()
            thread.begins[self] = record

    def _write_begin(self, task: int) -> None:
        if buffer.thread.named_in != buffer.words[_wire.SESSION]:
            buffer.name_thread()
        more = _resident_field() if self._memory else b""
        buffer.emit(_wire.BEGIN, self._fields() + task_field(task) + more)

    def _begin(self, task: int) -> None:
        if buffer.words[_wire.SESSION]:
            self._write_begin(task)
        if totals.is_on:
            totals.begin(self.name, task)

    def _end(self, task: int) -> None:
        if buffer.words[_wire.SESSION]:
            time_ns = monotonic_ns()
            buffer.emit(_wire.END, task_field(task) + (_resident_field() if self._memory else b""), time_ns)
        if totals.is_on:
            totals.end(task)


class DetailedSpan(Span):
    """Has arguments, or records its growth."""

    __slots__ = ()

    def __enter__(self) -> None:
        if buffer.words[_wire.SESSION] or totals.is_on:
            self._begin(tasks.current())

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if buffer.words[_wire.SESSION] or totals.is_on:
            self._end(tasks.current())


class Apart:
    """One use of a span by something that is suspended and resumed, such as a generator. It is a task of its own."""

    __slots__ = ("_span", "_task")

    def __init__(self, timed: Span, task: int = 0) -> None:
        self._span, self._task = timed, task or id(self)

    def __enter__(self) -> None:
        self._span._begin(self._task)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self._span._end(self._task)


_plain_enter, _plain_exit = Span.__enter__, Span.__exit__


def _counted_enter(self: Span) -> None:
    _plain_enter(self)
    totals.begin(self.name, 0 if tasks.probe() is None else tasks.current())


def _counted_exit(self: Span, kind: object, error: object, traceback: object) -> None:
    _plain_exit(self, kind, error, traceback)
    totals.end(0 if tasks.probe() is None else tasks.current())


def count_spans(is_on: bool) -> None:
    """Changes the methods, so that a span need not ask whether it is counted."""
    totals.switch(is_on)
    methods = (_counted_enter, _counted_exit) if is_on else (_plain_enter, _plain_exit)
    Span.__enter__, Span.__exit__ = methods  # type: ignore[assignment]


def keep_totals() -> None:
    """Has the spans from now on added up for print_stats(), whether or not anything records them."""
    totals.is_wanted = True
    count_spans(True)


def _cache(key: object, name: str, category: str) -> Span:
    if len(_cached) >= _MAX_CACHED:
        _cached.clear()
    made = _cached[key] = Span(name, category)
    return made


if TYPE_CHECKING:

    @overload
    def span(name: str, /, category: str = "", *, memory: bool = False, **arguments: object) -> Span: ...
    @overload
    def span(name: Function, /) -> Function: ...


def span(name: Any, /, category: str = "", *, memory: bool = False, **arguments: object) -> Any:
    """Times a `with` block, or each call of the function that it decorates. A bare @span uses the function's name.

    `memory` also records by how much the process's resident memory grew meanwhile.
    """
    if arguments or memory:
        return DetailedSpan(name, category, memory, arguments)
    try:
        return _cached[name, category] if category else _cached[name]
    except KeyError:
        pass
    function = getattr(name, "__func__", name)
    if callable(function):
        return Span(getattr(function, "__qualname__", type(function).__name__), category)(name)
    return _cache((name, category) if category else name, name, category)


def begin(name: str, /, category: str = "", *, memory: bool = False, **arguments: object) -> None:
    """Begins a span that end() ends, for where a `with` block does not fit."""
    _wire.check_name(name)
    if buffer.words[_wire.SESSION] or totals.is_on:
        if memory:
            buffer.thread.has_begun_memory = True
        span(name, category, memory=memory, **arguments).__enter__()


def end(**arguments: object) -> None:
    """Ends the innermost span of this task or thread, and adds the arguments to it."""
    if buffer.words[_wire.SESSION]:
        time_ns = monotonic_ns()
        # Only the recorder knows which span this is. It ignores a size that the beginning did not have.
        more = _resident_field() if buffer.thread.has_begun_memory else b""
        buffer.emit(_wire.END, _wire.with_arguments(b"", arguments) + task_field(tasks.current()) + more, time_ns)
    if totals.is_on:
        totals.end(tasks.current())
