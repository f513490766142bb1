"""Spans. A plain one has no state, so one object serves every use of its name, and entering it allocates little."""

from __future__ import annotations

import mmap
import os
from struct import Struct
from sys import modules
from time import monotonic_ns

from . import _wire
from ._buffer import buffer
from ._events import task_field, tasks
from ._totals import totals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from threading import local
    from typing import Any, TypeVar, overload

    Function = TypeVar("Function", bound=Callable[..., Any])
else:
    from _thread import _local as local

_MAX_CACHED = 4096  # A program may make up a name for each request.
_cached: dict[object, Span] = {}
_remembered: list[Span] = []
_SHORT_FIELDS_SIZE, _LONG_FIELDS_SIZE = _wire.SLOT_SIZE - 16, 2 * _wire.SLOT_SIZE - 16
# CPython packs an L faster than a Q.
_pack_short = Struct(f"{8 + _SHORT_FIELDS_SIZE}sL").pack_into
_pack_long = Struct(f"{8 + _LONG_FIELDS_SIZE}sL").pack_into


def _forget() -> None:
    while _remembered:
        _remembered.pop()._by_thread = None


os.register_at_fork(after_in_child=_forget)  # The records have a thread's id in them.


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

    __slots__ = ("_arguments", "_by_thread", "_category", "_is_short", "_memory", "name")

    def __init__(
        self, name: str, category: str = "", memory: bool = False, arguments: dict[str, object] | None = None
    ) -> None:
        _wire.check_name(name)
        self.name = name
        self._category = category
        self._memory = memory
        self._arguments = arguments
        self._by_thread: Any = None  # Each thread's records without their times, once the span has been recorded.

    # __enter__ and __exit__ are a span's whole overhead, so they are kept minimal. _buffer says why they are safe.
    def __enter__(self) -> None:
        if (
            buffer.is_open
            and ("asyncio" not in modules or (tasks.has_asyncio and tasks.probe() is None))
            and ("greenlet" not in modules or not tasks.greenlet())
        ):
            try:
                record = self._by_thread.record
            except AttributeError:
                pass
            else:
                time_ns = monotonic_ns()
                for offset in buffer.slots:
                    if self._is_short:
                        return _pack_short(buffer.memory, offset, record, time_ns)
                    for _ in buffer.slots:
                        return _pack_long(buffer.memory, offset, record, time_ns)
        if buffer.words[_wire.SESSION]:
            return self._enter_slowly()
        if buffer.is_open:
            buffer.is_open, buffer.only_end = False, None
        return None

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        record = buffer.only_end
        if (
            not record
            and buffer.is_open
            and not (tasks.has_asyncio and tasks.probe())
            and ("greenlet" not in modules or not tasks.greenlet())
        ):
            try:
                record = self._by_thread.end
            except AttributeError:
                pass
        if record:
            time_ns = monotonic_ns()
            for offset in buffer.slots:
                return _pack_short(buffer.memory, offset, record, time_ns)
        if buffer.words[_wire.SESSION]:
            buffer.emit(_wire.END, task_field(tasks.current()))
        return None

    def __call__(self, function: Function) -> Function:
        from ._wrappers import decorate

        return decorate(function, self)  # type: ignore[no-any-return]

    def _fields(self) -> bytes:
        label = _wire.label(self.name, self._category)
        return _wire.with_arguments(label, self._arguments) if self._arguments else label

    def _enter_slowly(self) -> None:
        task = tasks.current()
        if not task and not hasattr(self._by_thread, "record") and len(self._fields()) <= _LONG_FIELDS_SIZE:
            self._remember()
        self._write_begin(task)
        # Another thread, or a task, can only begin its first span by way of here.
        is_simple = buffer.is_open and buffer.has_one_thread and "asyncio" not in modules and "greenlet" not in modules
        buffer.only_end = getattr(self._by_thread, "end", None) if is_simple else None

    def _remember(self) -> None:
        if self._by_thread is None:
            if len(_remembered) >= _MAX_CACHED:
                _forget()
            self._is_short = len(self._fields()) <= _SHORT_FIELDS_SIZE
            self._by_thread = local()
            _remembered.append(self)
        by_thread, tid = self._by_thread, buffer.thread.tid
        if by_thread is not None:
            by_thread.end = _wire.untimed_record(_wire.END, tid, b"")
            by_thread.record = _wire.untimed_record(_wire.BEGIN, tid, self._fields())

    def _write_begin(self, task: int) -> None:
        if buffer.thread.named_in != buffer.words[_wire.SESSION]:
            buffer.meet_thread()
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
    totals.begin(self.name, tasks.current() if "asyncio" in modules or "greenlet" in modules else 0)


def _counted_exit(self: Span, kind: object, error: object, traceback: object) -> None:
    _plain_exit(self, kind, error, traceback)
    totals.end(tasks.current() if "asyncio" in modules or "greenlet" in modules else 0)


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


def span(name: Any, /, category: str = "", **arguments: object) -> Any:
    """Times a `with` block, or each call of the function that it decorates. A bare @span uses the function's name.

    `memory=True` also records by how much the process's resident memory grew meanwhile.
    """
    if arguments:
        return DetailedSpan(name, category, bool(arguments.pop("memory", False)), arguments)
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
        Span(name, category, memory, arguments)._begin(tasks.current())


def end(**arguments: object) -> None:
    """Ends the innermost span of this task or thread, and adds the arguments to it."""
    if buffer.words[_wire.SESSION]:
        time_ns = monotonic_ns()
        # Only the recorder knows which span this is. It ignores a size that the beginning did not have.
        more = _resident_field() if buffer.thread.has_begun_memory else b""
        buffer.emit(_wire.END, _wire.with_arguments(b"", arguments) + task_field(tasks.current()) + more, time_ns)
    if totals.is_on:
        totals.end(tasks.current())
