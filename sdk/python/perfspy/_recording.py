"""A program that profiles itself, by running the perfspy program."""

from __future__ import annotations

import atexit
import os
import time

from . import _wire
from ._buffer import buffer
from ._spans import count_spans
from ._totals import totals, write_stderr

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from subprocess import Popen
    from typing import Any

_PATIENCE_S = 60
_PR_SET_PTRACER = 0x59616D61


class Error(RuntimeError):
    """The perfspy program could not do it, or it was not the time for that call."""


def _find_program() -> str:
    import shutil

    chosen = os.getenv("PERFSPY_PROGRAM")
    if path := shutil.which(chosen or "perfspy"):
        return path
    if chosen:
        raise Error(f"PERFSPY_PROGRAM is {chosen}, which is not a program that can be run")
    raise Error("the perfspy program is not on the PATH: install it, or set PERFSPY_PROGRAM to its path")


def _environment() -> dict[str, str]:
    # Without these, perfspy would give its files to the user who called sudo.
    return {name: value for name, value in os.environ.items() if not name.startswith("SUDO_")}


def _run(*arguments: str) -> str:
    import subprocess

    try:
        result = subprocess.run(
            [_find_program(), *arguments], stdin=subprocess.DEVNULL, capture_output=True, env=_environment()
        )
    except OSError as error:
        raise Error(f"cannot run perfspy: {error}") from error
    if result.returncode:
        raise Error(result.stderr.decode(errors="replace").strip() or f"perfspy ended with {result.returncode}")
    return result.stdout.decode()


def _allow_tracer(pid: int) -> None:
    """Yama lets only a process's ancestors trace it, unless it names another."""
    try:
        import ctypes
    except ImportError:
        return  # If it matters, perfspy will say so.
    ctypes.CDLL(None).prctl(_PR_SET_PTRACER, *map(ctypes.c_ulong, (pid, 0, 0, 0)))


def spawn_recorder(options: Sequence[str], stderr: int | None = None) -> Popen[bytes]:
    """Starts `perfspy record` on this process, and does not wait for it to attach."""
    import subprocess

    command = [_find_program(), "record", "--pid", str(os.getpid()), "--quiet", *options]
    has_yama = os.path.exists("/proc/sys/kernel/yama/ptrace_scope")
    try:
        # A session of its own keeps the program's Ctrl-C and Ctrl-Z from it.
        process = subprocess.Popen(
            ["/bin/sh", "-c", 'read -r _; exec "$@"', "sh", *command] if has_yama else command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            env=_environment(),
            start_new_session=True,
        )
    except OSError as error:
        raise Error(f"cannot run perfspy: {error}") from error
    if has_yama:
        _allow_tracer(process.pid)
    if process.stdin:
        process.stdin.close()
    return process


class Recorder:
    """This process's one recorder, and what it last recorded."""

    def __init__(self) -> None:
        self.process: Popen[bytes] | None = None
        self.folder: str | None = None  # There is none if PERFSPY started the recorder, which then has its own output.
        self._parents: list[object] = []
        atexit.register(self._finish)
        os.register_at_fork(after_in_child=self._disown)

    def _disown(self) -> None:
        self._parents.append(self.process)  # Freeing it would warn that it is still running.
        self.process = self.folder = None

    def check_idle(self) -> None:
        if buffer.problem:
            raise Error(buffer.problem)
        if self.process and self.process.poll() is None:
            raise Error("this process is already recording itself: call perfspy.stop() first")
        if buffer.is_recording():
            raise Error("another perfspy is already recording this process")

    def start(self, options: Sequence[str], stderr: int | None = None) -> None:
        buffer.words[_wire.SESSION] = 0  # Clears a session that a dead recorder may have left.
        process = self.process = spawn_recorder(options, stderr)
        deadline_s = time.monotonic() + _PATIENCE_S
        try:
            while not buffer.words[_wire.SESSION]:
                if process.poll() is not None:
                    raise Error(self._messages() or f"perfspy ended with status {process.returncode}")
                if time.monotonic() > deadline_s:
                    raise Error(f"perfspy did not attach within {_PATIENCE_S} s")
                time.sleep(0.002)
        except BaseException:
            self.process = None
            process.kill()
            process.wait()
            self.discard()
            raise
        count_spans(True)
        if buffer.on_request:
            buffer.on_request()

    def stop(self) -> None:
        process, self.process = self.process, None
        if not process:
            raise Error("this process is not recording itself: call perfspy.start() first")
        process.terminate()
        status = process.wait()
        count_spans(totals.is_wanted)
        if status:
            buffer.words[_wire.SESSION] = 0
            raise Error(self._messages() or f"perfspy ended with status {status}")
        if messages := self._messages():
            write_stderr(messages + "\n")

    def _messages(self) -> str:
        if not self.folder:
            return ""
        with open(f"{self.folder}/messages", errors="replace") as messages:
            return messages.read().strip()

    def discard(self) -> None:
        if self.folder:
            import shutil

            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder = None

    def _finish(self) -> None:
        try:
            if self.process:
                self.stop()
        except Error as error:
            write_stderr(f"perfspy: the recording failed: {error}\n")
        self.discard()

    def last_profile(self) -> str:
        if self.process:
            raise Error("the recording is still going on: call perfspy.stop() first")
        if not self.folder:
            raise Error("nothing has been recorded: call perfspy.start() and perfspy.stop() first")
        return f"{self.folder}/recording.perfspy"


recorder = Recorder()


def start(title: str = "", *, options: Sequence[str] = ()) -> None:
    """Begins to record this process, and returns once that is under way. The last recording is thrown away.

    `options` are more words for `perfspy record`, such as ["--rate", "1000"].
    """
    import tempfile

    recorder.check_idle()
    _find_program()
    recorder.discard()
    folder = recorder.folder = tempfile.mkdtemp(prefix="perfspy-")
    titled = ["--title", title] if title else []
    with open(f"{folder}/messages", "wb") as messages:
        recorder.start([*titled, "-o", f"{folder}/recording.perfspy", *options], messages.fileno())


def is_recording() -> bool:
    """Whether a recorder takes this process's events, whoever started it."""
    return buffer.is_recording() and not (recorder.process and recorder.process.poll() is not None)


def stop() -> None:
    """Ends the recording, which is kept for save() until the next start() or the program's exit."""
    recorder.stop()


def save(path: str | os.PathLike[str], format: str | None = None) -> None:
    """Writes the last recording, in the format that `format` or the path's ending names."""
    _run("render", recorder.last_profile(), "-o", os.path.abspath(path), *(["--format", format] if format else []))


def load_stats(path: str | os.PathLike[str] | None = None) -> dict[str, Any]:
    """What `perfspy report --json` says of a saved profile, or else of the last recording."""
    import json

    source = recorder.last_profile() if path is None else os.path.abspath(path)
    stats: dict[str, Any] = json.loads(_run("report", "--json", source))
    return stats


class profile:  # noqa: N801
    """Records a `with` block, and saves it to `path` if there is one, even if the block raises."""

    def __init__(
        self, title: str = "", path: str | os.PathLike[str] | None = None, *, options: Sequence[str] = ()
    ) -> None:
        self._title, self._path, self._options = title, path, options

    def __enter__(self) -> None:
        start(self._title, options=self._options)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if not recorder.folder:  # A forked child leaves the block too.
            return
        if recorder.process:
            stop()
        if self._path is not None:
            save(self._path)
