"""Carries out the recorder's request: makes a span of each call of what it names, for as long as the session lasts."""

from __future__ import annotations

import os
import sys
import time
from contextlib import nullcontext, suppress
from functools import partial
from types import FunctionType, ModuleType

from . import _qt, _wire
from ._buffer import buffer
from ._script import watch_script
from ._spans import Span
from ._targets import Pattern, functions_in
from ._wrappers import TimedCallable, context_for, copy_function, time_in_place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import CodeType
    from typing import Any

_QUIET = nullcontext()
_NEEDED_BY_SPANS = {"current_task", "_get_running_loop", "get_running_loop", "getcurrent"}


def _is_ours(module_name: str) -> bool:
    return module_name.partition(".")[0] == __package__


class _Loader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, loader: Any, tracing: Tracing) -> None:
        self._loader, self._tracing = loader, tracing

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: Any) -> None:
        spec = module.__spec__
        module.__loader__ = spec.loader = self._loader
        self._loader.exec_module(module)
        self._tracing.patch(spec.name, module)


class Tracing:
    """One request. It is also the finder by which we hear of imports."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.patterns = [Pattern(line) for line in lines if line not in _wire.QT_REQUESTS]
        self._wants_qt = len(self.patterns) < len(lines)
        self.start_s = time.monotonic()
        self.is_over = False
        self.session = 0
        self._reports: dict[tuple[int, str], None] = {}
        self._timed: dict[int, object] = {}
        self._sought: set[str] = set()
        self._undo: list[Callable[[], object]] = []

    def begin(self) -> None:
        self.join_session()
        sys.meta_path.insert(0, self)
        self._undo.append(partial(sys.meta_path.remove, self))
        for name, module in sys.modules.copy().items():
            self.patch(name, module)
        watch_script(self)

    def join_session(self) -> None:
        if self.session != buffer.words[_wire.SESSION]:
            self.session = buffer.words[_wire.SESSION]
            for kind, text in list(self._reports):
                buffer.tell_recorder(kind, text)

    def finish(self) -> None:
        self.is_over = True
        while self._undo:
            with suppress(AttributeError, ValueError):
                self._undo.pop()()

    def report(self, kind: int, text: str) -> None:
        if (kind, text) not in self._reports:
            self._reports[kind, text] = None
            buffer.tell_recorder(kind, text)

    def context(self, span: Span, code: CodeType | None = None) -> Any:
        """What a traced call enters. The first one after the session's end takes all the wrappers off."""
        if buffer.words[_wire.SESSION] != self.session:
            tracer.refresh()
        if self.is_over:
            return _QUIET
        return context_for(code, span) if code else span

    def _wants(self, name: str) -> bool:
        is_qt = self._wants_qt and name in _qt.MODULES
        return not _is_ours(name) and (is_qt or any(pattern.may_match_in(name) for pattern in self.patterns))

    def find_spec(self, name: str, path: Any, target: ModuleType | None = None) -> ModuleSpec | None:
        # Another finder may ask all the others in turn, as we do.
        if self not in sys.meta_path or name in self._sought:
            return None
        # A finder that was put before us, as pytest's is, would load its modules unseen. The import that is under way
        # has asked just those whose places change.
        if place := sys.meta_path.index(self):
            sys.meta_path[: place + 1] = [self, *sys.meta_path[:place]]
        if not self._wants(name):
            return None
        self._sought.add(name)
        try:
            return self._ask_other_finders(name, path, target)
        finally:
            self._sought.discard(name)

    def _ask_other_finders(self, name: str, path: Any, target: ModuleType | None) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec: Any = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec.loader, self)
                return spec  # type: ignore[no-any-return]
        return None

    def patch(self, name: str, module: ModuleType) -> None:
        if self.is_over or not issubclass(type(module), ModuleType) or not (name == "__main__" or self._wants(name)):
            return
        # Whatever goes wrong here must not reach the program, whose import or signal handler this is.
        try:
            if self._wants_qt and name in _qt.MODULES:
                _qt.time_events(name, module, self)
            for pattern in self.patterns:
                for target in pattern.find(name, module):
                    self.report(_wire.TRACED, pattern.line)
                    if problem := self._time(*target):
                        self.report(_wire.NOTE, f"cannot trace {target[0]}: {problem}")
        except Exception as error:
            self.report(_wire.NOTE, f"cannot trace all that was asked for in {name}: {error!r}")

    def _time(self, name: str, owner: Any, attribute: str, value: Any) -> str | None:
        """Returns the reason why the attribute cannot be traced, if there is one."""
        if attribute in _NEEDED_BY_SPANS and name.startswith(("asyncio.", "_asyncio.", "greenlet.", "gevent.")):
            return "each span calls it"
        if isinstance(value, type):
            return f"it is a class; name its methods, as in {name}.*"
        span, functions = Span(name, "function"), functions_in(value)
        if functions and attribute not in vars(owner) and not isinstance(value, property):
            # It is inherited, and the calls through other classes were not asked for.
            functions = [copy_function(functions[0])]
            self._replace(owner, attribute, functions[0] if type(value) is FunctionType else type(value)(functions[0]))
        for function in functions:
            if id(function) not in self._timed and not _is_ours(str(function.__module__)):
                self._timed[id(function)] = function
                self._undo.append(time_in_place(function, partial(self.context, span, function.__code__)))
        if functions or id(value) in self._timed:
            return None
        if not callable(getattr(value, "__func__", value)):
            return f"it is of type {type(value).__name__}, and cannot be called"
        return self._stand_in(owner, attribute, value, span)

    def _stand_in(self, owner: Any, attribute: str, value: Any, span: Span) -> str | None:
        timed = TimedCallable(value, partial(self.context, span))
        try:
            self._replace(owner, attribute, timed)
        except (AttributeError, TypeError):
            return "its class is written in C, and cannot be changed"
        self._timed[id(timed)] = timed
        if isinstance(owner, ModuleType):
            for name, module in sys.modules.copy().items():
                if type(module) is ModuleType and not _is_ours(name):
                    for alias in [key for key, other in vars(module).copy().items() if other is value]:
                        self._replace(module, alias, timed)
        return None

    def _replace(self, owner: Any, attribute: str, new: object) -> None:
        old = vars(owner).get(attribute)
        setattr(owner, attribute, new)

        def undo() -> None:
            if vars(owner).get(attribute) is not new:
                return
            if old is None:
                delattr(owner, attribute)
            else:
                setattr(owner, attribute, old)

        self._undo.append(undo)


class Tracer:
    def __init__(self) -> None:
        self._tracing: Tracing | None = None
        self._busy: dict[None, object] = {}
        os.register_at_fork(after_in_child=self._busy.clear)

    def refresh(self) -> None:
        """Makes what is traced agree with the request. Any thread or signal handler may call it."""
        token = object()
        try:
            if self._busy.setdefault(None, token) is token:
                self._follow(buffer.read_request())
        finally:
            if self._busy.get(None) is token:
                del self._busy[None]

    def _provisional(self, lines: list[str]) -> list[str] | None:
        is_same_session = self._tracing and self._tracing.session == buffer.words[_wire.SESSION]
        others = [line for line in lines if line != _wire.PYSIDE_REQUEST]
        return [_wire.QT_REQUEST, *others] if is_same_session else None

    def _follow(self, lines: list[str]) -> None:
        # A launched program's request for Qt may be narrowed to PySide, which _qt looks for by itself.
        if lines and self._tracing and self._tracing.lines in (lines, self._provisional(lines)):
            self._tracing.join_session()
            return
        if self._tracing:
            self._tracing.finish()
        self._tracing = Tracing(lines) if lines else None
        if self._tracing:
            self._tracing.begin()


tracer = Tracer()
