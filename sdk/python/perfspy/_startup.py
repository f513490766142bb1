"""What the environment and signals ask of the process."""

from __future__ import annotations

import _signal  # type: ignore[import]  # `signal` would import `enum`.
import os
import sys
import time

from . import _wire
from ._buffer import buffer
from ._recording import Error, recorder, spawn_recorder
from ._spans import keep_totals
from ._totals import totals, write_stderr

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen
    from types import FrameType


def _file_stem() -> str:
    script = os.path.splitext(os.path.basename(getattr(sys, "argv", [""])[0]))[0]
    name = "".join(letter if letter.isalnum() or letter in "._+-" else "_" for letter in script)
    return f"perfspy-{'python' if name[:1] in '-' else name}-{os.getpid()}"


def _follow_request() -> None:
    if not buffer.read_request() and f"{__package__}._tracer" not in sys.modules:
        return
    try:
        from ._tracer import tracer
    except (AttributeError, ImportError):
        return  # We have interrupted an import that it needs, or the interpreter is shutting down.
    tracer.refresh()


def _listen_for_requests() -> None:
    buffer.on_request = _follow_request
    earlier = _signal.getsignal(_signal.SIGURG)
    if earlier is None:
        return  # Native code has a handler, which we could not pass the signal on to.

    def on_signal(number: int, frame: FrameType | None) -> None:
        _follow_request()
        if callable(earlier):
            earlier(number, frame)

    try:
        _signal.signal(_signal.SIGURG, on_signal)
    except ValueError:
        return  # This is not the main thread.
    _signal.siginterrupt(_signal.SIGURG, False)
    buffer.words[_wire.WAKE_SIGNAL] = _signal.SIGURG


def _log_slow_spans(threshold: str) -> None:
    try:
        threshold_ms = float(threshold)
    except ValueError:
        threshold_ms = -1
    if not threshold_ms >= 0:
        write_stderr(f"perfspy: PERFSPY_THRESHOLD_MS is {threshold!r}, and must be a number of milliseconds\n")
        return
    totals.threshold_ns = threshold_ms * 1e6
    if path := os.getenv("PERFSPY_LOG_FILE"):
        totals.log_path = os.path.abspath(path)
    keep_totals()


def _record_until_exit(setting: str) -> None:
    keep_totals()
    if os.getenvb(_wire.ADDRESS_VARIABLE):
        return
    options = ["-o", f"{_file_stem()}.trace.json"] if setting == "1" else ["--config", os.path.expanduser(setting)]
    try:
        recorder.check_idle()
        recorder.start(options)
    except Error as error:
        write_stderr(f"perfspy: PERFSPY={setting} is ignored: {error}\n")


def run() -> None:
    os.register_at_fork(
        before=buffer.before_fork, after_in_parent=buffer.after_fork, after_in_child=buffer.reopen_in_child
    )
    if buffer.problem and os.getenvb(_wire.ADDRESS_VARIABLE):
        write_stderr(f"perfspy: this program's spans are not recorded: {buffer.problem}\n")
    _listen_for_requests()
    if threshold := os.getenv("PERFSPY_THRESHOLD_MS"):
        _log_slow_spans(threshold)
    # A child that saw it would write the same file.
    if (setting := os.environ.pop("PERFSPY", "")) not in ("", "0"):
        _record_until_exit(setting)
    _follow_request()


def install_signal_handlers(seconds: float = 10, folder: str | os.PathLike[str] = ".") -> None:
    """SIGUSR1 will print every thread's stack on stderr, and SIGUSR2 will record a flamegraph into `folder`.

    Call it from the main thread.
    """
    import faulthandler

    if not seconds > 0:
        raise ValueError("seconds must be above 0")
    destination = os.path.abspath(folder)
    if not os.path.isdir(destination):
        raise NotADirectoryError(f"{destination} is not a folder")
    running: Popen[bytes] | None = None

    def record(number: int, frame: FrameType | None) -> None:
        nonlocal running
        if running and running.poll() is None:
            write_stderr("perfspy: still recording the last flamegraph\n")
            return
        path = f"{destination}/{_file_stem()}-{time.strftime('%Y%m%d-%H%M%S')}.svg"
        try:
            running = spawn_recorder(["--duration", f"{seconds:f}", "-o", path])
            write_stderr(f"perfspy: recording {seconds:g} s to {path}\n")
        except Error as error:
            write_stderr(f"perfspy: {error}\n")

    _signal.signal(_signal.SIGUSR2, record)
    # Its handler is in C, so it works while the interpreter is stuck.
    faulthandler.register(_signal.SIGUSR1, file=2, all_threads=True)
