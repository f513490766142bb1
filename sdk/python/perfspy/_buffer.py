"""The shared memory that the process's events go through. Nothing here waits, or lets go of the GIL to write.

All threads append to one chunk, through the position of one mmap. A small record takes no lock:

    if buffer.memory.tell() < buffer.limit:
        buffer.memory.write(record)

The write is one step under the GIL. Another thread or a signal handler may come between it and the test, so a chunk
ends in a margin for writes that were overtaken. Everything else goes through put().
"""

from __future__ import annotations

import fcntl
import mmap
import os
import sys
from _operator import indexOf
from _thread import get_ident, get_native_id
from collections import deque
from struct import pack
from time import monotonic_ns

from . import _wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from threading import local
else:
    from _thread import _local as local

SMALL_RECORD_SIZE = 128
_MARGIN = 32 * SMALL_RECORD_SIZE
_MAX_WAITING = 65536
HAS_GIL = "t" not in getattr(sys, "abiflags", "")


def _announce(fd: int, address: bytes) -> None:
    # Not `socket`, which is slow to import, and which gevent and its like want to be the first to import.
    import _socket

    sender = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
    try:
        sender.setblocking(False)
        sender.sendmsg([b"\0"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, pack("i", fd))], 0, b"\0" + address)
    finally:
        sender.close()


class ThreadState(local):
    """Each thread sees its own, which is made when it first looks."""

    def __init__(self) -> None:
        self.tid = get_native_id()
        self.end = _wire.untimed_record(_wire.END, self.tid, b"")
        self.begins: dict[object, bytes] = {}  # Untimed records, by span.
        self.named_in = 0  # The last session that was told its name.
        self.has_begun_memory = False


class Buffer:
    def __init__(self) -> None:
        self.on_request: Callable[[], None] | None = None  # Called when a request may have changed.
        self._abandoned: list[mmap.mmap] = []
        self._open(os.getenvb(_wire.ADDRESS_VARIABLE, b""), os.getenvb(_wire.REQUEST_VARIABLE, b""))

    def _open(self, address: bytes, request: bytes, wake_signal: int = 0) -> None:
        self.limit = 0
        self.thread = ThreadState()
        self.problem: str | None = None
        self._waiting: deque[bytes] = deque()
        self._writer: dict[None, object] = {}
        self._chunk = self._chunk_end = self._serial = self._session = 0
        self._freed_when_full: int | None = None
        self._has_gap = False
        fd = -1
        try:
            fd = os.memfd_create(_wire.NAME, os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
            os.ftruncate(fd, _wire.BUFFER_SIZE)
            fcntl.fcntl(fd, 1033, 2)  # F_ADD_SEALS and F_SEAL_SHRINK, which not every build of Python names.
            self.memory = mmap.mmap(fd, _wire.BUFFER_SIZE)  # It keeps a descriptor of its own.
        except (OSError, AttributeError) as error:
            self.problem = f"cannot make the memory that is shared with perfspy: {error}"
            self.memory = mmap.mmap(-1, _wire.HEADER_SIZE)
        self.words = memoryview(self.memory)[: _wire.ADDRESS.start].cast("Q")
        self._states = memoryview(self.memory)[_wire.STATES].cast("Q")
        self.words[_wire.WAKE_SIGNAL] = wake_signal
        self.words[0] = _wire.MAGIC
        if address and not self.problem:
            self._join(fd, address, request)
        if fd >= 0:
            os.close(fd)

    def _join(self, fd: int, address: bytes, request: bytes) -> None:
        for place, text in ((_wire.ADDRESS, address), (_wire.REQUEST, request)):
            text = text[: place.stop - place.start - 1]
            self.memory[place.start : place.start + len(text)] = text
        self.words[_wire.LEASE_END_NS] = monotonic_ns() + _wire.LEASE_NS
        self.words[_wire.SESSION] = monotonic_ns()
        try:
            _announce(fd, address)
        except OSError:
            self.words[_wire.SESSION] = 0

    def read_text(self, place: slice) -> bytes:
        return self.memory[place].partition(b"\0")[0]

    def read_request(self) -> list[str]:
        """The lines that are meant for a Python. The others name native functions."""
        lines = self.read_text(_wire.REQUEST).decode(errors="replace").splitlines() if self.words[_wire.SESSION] else []
        return [line for line in lines if "." in line or line == _wire.QT_REQUEST]

    def reopen_in_child(self) -> None:
        address = self.read_text(_wire.ADDRESS) if self.is_recording() else b""
        try:
            is_still_ours = self.memory.size() == _wire.BUFFER_SIZE
        except (OSError, ValueError):
            is_still_ours = False
        if not is_still_ours:
            # A daemon has closed its descriptor. Freeing the mmap would close whatever has that number now.
            self._abandoned.append(self.memory)
        self._open(address, self.read_text(_wire.REQUEST), self.words[_wire.WAKE_SIGNAL])

    def is_recording(self) -> bool:
        return bool(self.words[_wire.SESSION]) and monotonic_ns() <= self.words[_wire.LEASE_END_NS]

    def emit(self, kind: int, fields: bytes, time_ns: int = 0) -> None:
        record = _wire.untimed_record(kind, self.thread.tid, fields) + _wire.pack_time(time_ns or monotonic_ns())
        if len(record) <= SMALL_RECORD_SIZE and self.memory.tell() < self.limit:
            self.memory.write(record)
        else:
            self.put(record)

    def tell_recorder(self, kind: int, text: str) -> None:
        if self.words[_wire.SESSION]:
            self.emit(kind, _wire.label(text))

    def name_thread(self) -> None:
        self.thread.named_in = self.words[_wire.SESSION]
        # current_thread() would register a foreign thread for good, and enumerate() takes a lock that we may be inside.
        thread = getattr(sys.modules.get("threading"), "_active", {}).get(get_ident())
        if thread and thread.name:
            self.tell_recorder(_wire.THREAD_NAME, thread.name)

    def put(self, record: bytes) -> None:
        """Whoever finds another at work here, in another thread or further up its own stack, leaves it the record."""
        waiting, writer, token = self._waiting, self._writer, object()
        if len(waiting) >= _MAX_WAITING:
            self._drop()
            return
        waiting.append(record)
        self.limit = 0
        while waiting:
            try:
                if writer.setdefault(None, token) is not token:
                    return
                while waiting:
                    self._write(waiting.popleft())
                if HAS_GIL and not self._has_gap:
                    self.limit = self._chunk_end
                    if waiting:
                        self.limit = 0
            finally:
                if writer.get(None) is token:
                    del writer[None]
        if self._session != self.words[_wire.SESSION]:
            self._session = self.words[_wire.SESSION]
            if self.on_request:
                self.on_request()

    def _write(self, record: bytes) -> None:
        if self._has_gap or self.memory.tell() + len(record) > self._chunk_end:
            if not self._take_chunk():
                self._drop()
                return
            if self._has_gap:
                self._has_gap = False
                self.memory.write(_wire.untimed_record(_wire.GAP, 0, b"") + record[-8:])
        self.memory.write(record)

    def _drop(self) -> None:
        self._has_gap = True
        self.words[_wire.DROPPED] += 1

    def _take_chunk(self) -> bool:
        if not self.is_recording():
            self.words[_wire.SESSION] = 0
            return False
        freed = self.words[_wire.FREED_CHUNKS]
        if freed == self._freed_when_full:
            return False
        try:
            # The lowest, so that few pages are ever touched.
            chunk = indexOf(self._states, 0)
        except ValueError:
            self._freed_when_full = freed
            return False
        self._serial += 1
        self._states[chunk] = self._serial << 1
        start = _wire.HEADER_SIZE + chunk * _wire.CHUNK_SIZE
        self.memory.seek(start)
        last, self._chunk, self._chunk_end = self._chunk, chunk, start + _wire.CHUNK_SIZE - _MARGIN
        if self._serial > 1:
            self._states[last] |= _wire.CLOSED
        return True


buffer = Buffer()
