"""Puts a program's own events on the timeline of the perfspy profiler.

    with perfspy.span("frame", category="ui", number=7):
        draw()

While nobody records, nothing is written.
"""

# Every program that has spans pays for this import. So the package imports the larger modules of the standard library
# only where it uses them, and `typing` only for a type checker.
from . import _startup
from ._events import counter, flow_end, flow_start, flow_step, instant
from ._recording import Error, is_recording, load_stats, profile, save, start, stop
from ._spans import Span, begin, end, keep_totals, span
from ._startup import install_signal_handlers
from ._totals import print_stats

__all__ = [
    "Error",
    "Span",
    "begin",
    "counter",
    "end",
    "flow_end",
    "flow_start",
    "flow_step",
    "install_signal_handlers",
    "instant",
    "is_recording",
    "keep_totals",
    "load_stats",
    "print_stats",
    "profile",
    "save",
    "span",
    "start",
    "stop",
]

_startup.run()
