"""Times Qt's events from Python, for a recorder that cannot use uprobes, and under PySide for any."""

from __future__ import annotations

import time
from contextlib import suppress

from . import _wire
from ._buffer import buffer
from ._spans import span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._tracer import Tracing

_ANSWER_TIME_S = 0.5
_APPLICATIONS = {"QtCore": "QCoreApplication", "QtGui": "QGuiApplication", "QtWidgets": "QApplication"}
MODULES = {f"{binding}.{module}" for binding in ("PyQt5", "PyQt6") for module in _APPLICATIONS} | {
    "PySide2.QtWidgets",
    "PySide6.QtWidgets",
}


def _name_class(receiver: Any) -> str:
    """A binding has no type for Qt's private classes, and wraps their objects in that of a base class."""
    wrapper = type(receiver)
    if wrapper.__module__.startswith(("PyQt", "PySide")):
        # The object may be half destroyed.
        with suppress(RuntimeError, AttributeError):
            return str(receiver.metaObject().className())
    return str(wrapper.__name__)


def _make_notify(deliver: Any) -> Any:
    def notify(application: object, receiver: object, event: Any) -> Any:
        # The recorder names the type by its number, as each binding knows only some of the names.
        event_type = event.type()
        name = f"{int(getattr(event_type, 'value', event_type))}:{_name_class(receiver)}"
        with override.tracing.context(span(name, "qt_event")):
            return deliver(application, receiver, event)

    override: Any = notify
    return notify


def _is_still_wanted(tracing: Tracing) -> bool:
    """A launched program starts before the recorder has said whether its uprobes do this."""
    while not buffer.words[_wire.REQUEST_SERIAL] and time.monotonic() < tracing.start_s + _ANSWER_TIME_S:
        time.sleep(0.002)
    return _wire.QT_REQUEST in buffer.read_request()


def time_events(name: str, module: Any, tracing: Tracing) -> None:
    """The override stays for good, and is quiet between sessions: an application looks for it only once."""
    binding, _, part = name.partition(".")
    has_uprobes = not _is_still_wanted(tracing)
    # From outside, one of PyQt's objects leads to its Python class, but one of PySide's does not.
    if has_uprobes and binding.startswith("PyQt"):
        return
    class_name = _APPLICATIONS[part]
    application = getattr(module, class_name)
    if hasattr(application.notify, "tracing"):
        tracing.report(_wire.TRACED, _wire.QT_REQUEST)
        application.notify.tracing = tracing
        return
    if application.instance() is not None:
        if not has_uprobes:
            tracing.report(
                _wire.NOTE, "cannot time the events of a Qt application that is already running, without root"
            )
        return
    tracing.report(_wire.TRACED, _wire.QT_REQUEST)
    notify = _make_notify(application.notify)
    notify.tracing = tracing
    if binding.startswith("PyQt"):
        application.notify = notify
    else:
        # PySide looks for overrides only in subclasses.
        setattr(module, class_name, type(class_name, (application,), {"notify": notify, "__module__": name}))
