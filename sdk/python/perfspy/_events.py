"""Events that have no duration: instants, counters and flows."""

from __future__ import annotations

import sys
from functools import partial
from itertools import count

from . import _wire
from ._buffer import buffer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# Far from the ids that a program is likely to choose, yet exact as a number in JSON.
_flow_ids = count(1 << 48)


class Tasks:
    """Finds the asyncio task or the greenlet that is running, without importing what the program does not."""

    def __init__(self) -> None:
        # Gives None if there is surely no task. It is a C function, as each span calls it.
        self.probe: Callable[[], object] = partial(sys.modules.get, "asyncio")
        self.has_asyncio = False  # As far as current() has seen.
        self._current_task: Callable[[object], object] | None = None
        self._current_greenlet: Callable[[], Any] | None = None

    def current(self) -> int:
        """0 outside any task. A greenlet that a task runs, as SQLAlchemy's do, is part of that task."""
        return self.of_asyncio() or (self.greenlet() if "greenlet" in sys.modules else 0)

    def greenlet(self) -> int:
        """0 in the one that is the thread itself."""
        if self._current_greenlet is None:
            self._current_greenlet = getattr(sys.modules.get("greenlet"), "getcurrent", None)
            if self._current_greenlet is None:  # It is still being imported.
                return 0
        try:
            running = self._current_greenlet()
        except RuntimeError:  # The thread or the interpreter is shutting down.
            return 0
        return 0 if getattr(running, "parent", None) is None else id(running)

    def of_asyncio(self) -> int:
        if self.probe() is None:
            return 0
        if self._current_task is None:
            asyncio = sys.modules["asyncio"]
            if not hasattr(asyncio, "current_task"):  # It is still being imported.
                return 0
            self.probe, self._current_task = asyncio._get_running_loop, asyncio.current_task
            self.has_asyncio = True
        loop = self.probe()
        task = None if loop is None else self._current_task(loop)
        return 0 if task is None else id(task)


tasks = Tasks()


def task_field(task: int) -> bytes:
    return _wire.unsigned_field(_wire.TASK, task) if task else b""


def _emit(kind: int, name: str, category: str, arguments: dict[str, object], more: bytes = b"") -> None:
    buffer.emit(kind, _wire.with_arguments(_wire.label(name, category), arguments) + more)


def instant(name: str, /, category: str = "", **arguments: object) -> None:
    """Marks this moment."""
    _wire.check_name(name)
    if buffer.words[_wire.SESSION]:
        _emit(_wire.INSTANT, name, category, arguments, task_field(tasks.current()))


def counter(name: str, /, value: float, category: str = "", **arguments: object) -> None:
    """Gives the counter of that name a new value."""
    _wire.check_name(name)
    number = float(value)
    if buffer.words[_wire.SESSION]:
        _emit(_wire.COUNTER, name, category, arguments, _wire.field(_wire.VALUE, _wire.pack_real(number)))


def _flow(kind: int, name: str, flow_id: int, category: str, arguments: dict[str, object]) -> None:
    _wire.check_name(name)
    flow_id &= 2**64 - 1
    if buffer.words[_wire.SESSION]:
        _emit(kind, name, category, arguments, _wire.unsigned_field(_wire.FLOW, flow_id))


def flow_start(name: str, /, id: int | None = None, category: str = "", **arguments: object) -> int:
    """Starts an arrow that follows a piece of work from thread to thread. Returns `id`, or else a new one."""
    flow_id = next(_flow_ids) if id is None else id
    _flow(_wire.FLOW_START, name, flow_id, category, arguments)
    return flow_id


def flow_step(name: str, /, id: int, category: str = "", **arguments: object) -> None:
    """Leads the flow with that name and id through here."""
    _flow(_wire.FLOW_STEP, name, id, category, arguments)


def flow_end(name: str, /, id: int, category: str = "", **arguments: object) -> None:
    """Ends the flow with that name and id here."""
    _flow(_wire.FLOW_END, name, id, category, arguments)
