"""The layout of sdk/perfspy/wire.h, and the encoding of its records."""

from __future__ import annotations

from functools import lru_cache
from struct import Struct

NAME = "perfspy-events"
MAGIC = 0x3165726977797073
ADDRESS_VARIABLE = b"PERFSPY_RECORDER"
REQUEST_VARIABLE = b"PERFSPY_TRACE_REQUEST"
LEASE_NS = 5_000_000_000
QT_REQUEST = "[qt]"
PYSIDE_REQUEST = "[pyside]"
QT_REQUESTS = (QT_REQUEST, PYSIDE_REQUEST)

CHUNK_COUNT = 2048
CHUNK_SIZE = 32768
HEADER_SIZE = 65536
MAX_RECORD_SIZE = 4096
BUFFER_SIZE = HEADER_SIZE + CHUNK_COUNT * CHUNK_SIZE
CLOSED = 1
SLOT_SIZE = 32  # This writer's own choice: its records are multiples of it.

# The header's first words, and then the bytes of its other members.
SESSION, LEASE_END_NS, DROPPED, FREED_CHUNKS, WAKE_SIGNAL, REQUEST_SERIAL = range(1, 7)
ADDRESS = slice(128, 256)
STATES = slice(ADDRESS.stop, ADDRESS.stop + 8 * CHUNK_COUNT)
REQUEST = slice(STATES.stop, STATES.stop + 32768)

BEGIN, END, INSTANT, COUNTER, FLOW_START, FLOW_STEP, FLOW_END, GAP, THREAD_NAME, NOTE, TRACED = range(1, 12)
FIELD_NAME, CATEGORY, TASK, FLOW, VALUE, RESIDENT, TEXT, INTEGER, REAL = range(1, 10)

_MAX_NAME_SIZE = 1024
_MAX_KEY_SIZE = 255
_ARGUMENTS_END = MAX_RECORD_SIZE - 128  # The rest is for the record's head, its time, and fields that are numbers.
_CUT = "…".encode()
_INFINITY = float("inf")

_pack_head = Struct("=HHI").pack
_pack_field = Struct("=BBH").pack
_pack_unsigned_field = Struct("=BBHQ").pack
_pack_integer = Struct("=q").pack
pack_real = Struct("=d").pack


def check_name(name: object) -> None:
    if not isinstance(name, str):
        raise TypeError(f"the name of a perfspy event must be a str, not {type(name).__name__}")
    if not name:
        raise ValueError("the name of a perfspy event must not be empty")


def _text(value: object, limit: int) -> bytes:
    try:
        text = str(value)
    except Exception:
        text = f"<unprintable {type(value).__name__}>"
    data = text[: limit + 1].replace("\0", "\\x00").encode("utf-8", "backslashreplace")
    return data if len(data) <= limit else data[: limit - len(_CUT)].decode("utf-8", "ignore").encode() + _CUT


def field(tag: int, value: bytes, key: bytes = b"") -> bytes:
    return _pack_field(tag, len(key), len(value)) + key + value


def unsigned_field(tag: int, value: int) -> bytes:
    return _pack_unsigned_field(tag, 0, 8, value)


def _argument(key: bytes, value: object, room: int) -> bytes:
    if isinstance(value, int) and not isinstance(value, bool) and -(2**63) <= value < 2**63:
        return _pack_field(INTEGER, len(key), 8) + key + _pack_integer(value)
    if isinstance(value, float) and abs(value) < _INFINITY:
        return field(REAL, pack_real(value), key)
    return field(TEXT, _text(value, room), key)


@lru_cache(maxsize=1024)
def label(name: str, category: str = "") -> bytes:
    fields = field(FIELD_NAME, _text(name, _MAX_NAME_SIZE))
    return fields + field(CATEGORY, _text(category, _MAX_KEY_SIZE)) if category else fields


@lru_cache(maxsize=1024)
def _key(name: str) -> bytes:
    return _text(name, _MAX_KEY_SIZE)


def with_arguments(fields: bytes, arguments: dict[str, object]) -> bytes:
    """A text that is too long is cut. Arguments that do not fit at all are counted in one more."""
    for index, (name, value) in enumerate(arguments.items()):
        key = _key(name)
        room = _ARGUMENTS_END - len(fields) - len(key)
        if room < 16:
            return fields + _argument(b"arguments left out", len(arguments) - index, 0)
        fields += _argument(key, value, room if room < _MAX_NAME_SIZE else _MAX_NAME_SIZE)
    return fields


def untimed_record(kind: int, tid: int, fields: bytes) -> bytes:
    """All of a record but its last 8 bytes."""
    size = (len(fields) + 16 + SLOT_SIZE - 1) & -SLOT_SIZE
    return _pack_head(kind, size, tid) + fields.ljust(size - 16, b"\0")
