"""The shared memory that the process's events go through. Nothing here waits, or lets go of the GIL to write.

All threads share one chunk, which is cut into slots. A writer takes the offsets of its slots from an iterator, and must
fill them before anything else runs: the recorder stops at an empty slot, and may free the chunk. There are three ways.

- A plain span takes its slots in a `for`, and calls pack_into(). From 3.10 on, CPython changes threads and runs signal
  handlers only after a call or a backward jump, so nothing comes between the two.
- write() does both inside one map(), which is one step for any CPython with a GIL.
- put() lets in one writer at a time. It takes new chunks, and does all the writing if there is no GIL.
"""

from __future__ import annotations

import fcntl
import mmap
import os
import sys
from _operator import indexOf, sub
from _thread import get_ident, get_native_id
from collections import deque
from functools import lru_cache
from itertools import islice
from struct import Struct, pack
from time import monotonic_ns

from . import _wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from threading import local
else:
    from _thread import _local as local

_MAX_WAITING = 65536
HAS_GIL = "t" not in getattr(sys, "abiflags", "")
_HAS_ATOMIC_STEPS = HAS_GIL and sys.hexversion >= 0x030A0000 and sys.maxsize > 2**32
_NO_SLOTS: Iterator[int] = iter(())


def _create_memfd() -> int:
    flags = 3  # MFD_CLOEXEC and MFD_ALLOW_SEALING.
    if hasattr(os, "memfd_create"):
        return os.memfd_create(_wire.NAME, flags)
    # A Python that was built for old systems, as conda's are, lacks it.
    import ctypes

    fd: int = ctypes.CDLL(None, use_errno=True).memfd_create(_wire.NAME.encode(), flags)
    if fd < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return fd


def _announce(fd: int, address: bytes) -> None:
    # Not `socket`, which is slow to import, and which gevent and its like want to be the first to import.
    import _socket

    sender = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
    try:
        sender.setblocking(False)
        sender.sendmsg([b"\0"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, pack("i", fd))], 0, b"\0" + address)
    finally:
        sender.close()


@lru_cache(maxsize=None)
def _packer(size: int) -> Callable[..., None]:
    return Struct(f"{size}sQ").pack_into


class ThreadState(local):
    """The state of one thread, made when that thread first uses it."""

    def __init__(self) -> None:
        self.tid = get_native_id()
        self.named_in = 0  # The last session in which the thread's name was sent.
        self.has_begun_memory = False


class Buffer:
    def __init__(self) -> None:
        self.on_request: Callable[[], None] | None = None  # Called when a request may have changed.
        self._abandoned: list[mmap.mmap] = []
        self._open(os.getenvb(_wire.ADDRESS_VARIABLE, b""), os.getenvb(_wire.REQUEST_VARIABLE, b""))

    def _open(self, address: bytes, request: bytes, wake_signal: int = 0) -> None:
        self.is_open = False  # Whether a plain span may take from `slots`.
        # The END record without its time, while the process has only one thread and no task.
        self.only_end: bytes | None = None
        self.slots = _NO_SLOTS  # It is empty while put() has work.
        self._chunk_slots = _NO_SLOTS
        self.has_one_thread = False
        self.thread = ThreadState()
        self._pid, self._forks = os.getpid(), 0
        self.problem: str | None = None
        self._waiting: deque[tuple[bytes, int]] = deque()
        self._writer: dict[None, object] = {}
        self._chunk = self._serial = self._session = 0
        self._freed_when_full: int | None = None
        self._has_gap = False
        fd = -1
        try:
            fd = _create_memfd()
            os.ftruncate(fd, _wire.BUFFER_SIZE)
            fcntl.fcntl(fd, 1033, 2)  # F_ADD_SEALS and F_SEAL_SHRINK, which not every build of Python names.
            self.memory = mmap.mmap(fd, _wire.BUFFER_SIZE)  # It keeps a descriptor of its own.
        except (AttributeError, ImportError, OSError) as error:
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
        return [line for line in lines if "." in line or line in _wire.QT_REQUESTS]

    def before_fork(self) -> None:
        """Others' fork handlers may run in the child before ours, and their spans must not reach the parent's slots."""
        self._forks += 1
        self.slots = _NO_SLOTS

    def after_fork(self) -> None:
        self._forks -= 1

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
        self.write(_wire.untimed_record(kind, self.thread.tid, fields), time_ns or monotonic_ns())

    def write(self, record: bytes, time_ns: int) -> None:
        if not self._fill(self.slots, record, time_ns):
            self.put(record, time_ns)

    def _fill(self, slots: Iterator[int], record: bytes, time_ns: int) -> bool:
        if more := len(record) // _wire.SLOT_SIZE:
            slots = map(sub, islice(slots, more, None), (more * _wire.SLOT_SIZE,))
        for _ in map(_packer(len(record)), (self.memory,), slots, (record,), (time_ns,)):
            return True
        return False

    def tell_recorder(self, kind: int, text: str) -> None:
        if self.words[_wire.SESSION]:
            self.emit(kind, _wire.label(text))

    def meet_thread(self) -> None:
        """Sends the thread's name and checks for other threads, at the thread's first span in a session."""
        self.has_one_thread, self.only_end = False, None
        try:
            self.has_one_thread = os.stat("/proc/self/task").st_nlink == 3  # Native threads count too.
        except OSError:
            pass
        self.thread.named_in = self.words[_wire.SESSION]
        # current_thread() would register a foreign thread for good, and enumerate() takes a lock that we may be inside.
        thread = getattr(sys.modules.get("threading"), "_active", {}).get(get_ident())
        # Once gevent or eventlet has replaced get_ident(), that is a greenlet, whose name is not the thread's.
        if thread and thread.name and get_ident.__module__ == "_thread":
            self.tell_recorder(_wire.THREAD_NAME, thread.name)

    def put(self, record: bytes, time_ns: int) -> None:
        """Queues the record and writes the queue, unless another thread or an interrupted call is already doing so."""
        if self._forks and os.getpid() != self._pid:
            return
        waiting, writer, token = self._waiting, self._writer, object()
        if len(waiting) >= _MAX_WAITING:
            self._drop()
            return
        waiting.append((record, time_ns))
        self.slots = _NO_SLOTS
        while waiting:
            try:
                if writer.setdefault(None, token) is not token:
                    return
                while waiting:
                    self._write_alone(*waiting.popleft())
                if HAS_GIL and not self._has_gap:
                    self.slots, self.is_open = self._chunk_slots, _HAS_ATOMIC_STEPS
                    if waiting or self._forks:
                        self.slots = _NO_SLOTS
            finally:
                if writer.get(None) is token:
                    del writer[None]
        if self._session != self.words[_wire.SESSION]:
            self._session = self.words[_wire.SESSION]
            if self.on_request:
                self.on_request()

    def _write_alone(self, record: bytes, time_ns: int) -> None:
        while self._has_gap or not self._fill(self._chunk_slots, record, time_ns):
            if not self._take_chunk():
                self._drop()
                return
            if self._has_gap:
                self._has_gap = False
                self._fill(self._chunk_slots, _wire.untimed_record(_wire.GAP, 0, b""), time_ns)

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
        deque(self._chunk_slots, maxlen=0)  # Empties the iterator, which an interrupted writer may hold.
        last, self._chunk = self._chunk, chunk
        self._chunk_slots = iter(range(start, start + _wire.CHUNK_SIZE, _wire.SLOT_SIZE))
        if self._serial > 1:
            self._states[last] |= _wire.CLOSED
        return True


buffer = Buffer()
