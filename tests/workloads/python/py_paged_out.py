"""A forked child, which has not paged in the interpreter's read-only data, nor one function's line table.

Truth: the child is in <module> > main > child > cold, from its first sample.
"""

from __future__ import annotations

import ctypes
import mmap
import os
import sys
import tempfile
import time

PADDING = 4 * mmap.PAGESIZE
MAP_FIXED = 0x10


def cold(seconds: float) -> None:
    end = time.process_time() + seconds
    while time.process_time() < end:
        for _ in range(10_000):
            pass


def page_out_line_table() -> None:
    """Pads the table with zeros, and maps a file of zeros over those. That is how swap looks to BPF."""
    member = "co_linetable" if sys.version_info >= (3, 10) else "co_lnotab"
    table = getattr(cold.__code__, member) + bytes(PADDING)
    cold.__code__ = cold.__code__.replace(**{member: table})
    page = (id(table) + len(table) - 2 * mmap.PAGESIZE) & -mmap.PAGESIZE
    libc = ctypes.CDLL(None)
    libc.mmap.restype = ctypes.c_size_t
    with tempfile.TemporaryFile() as zeros:
        zeros.truncate(mmap.PAGESIZE)
        place, size = ctypes.c_size_t(page), ctypes.c_size_t(mmap.PAGESIZE)
        flags = mmap.MAP_SHARED | MAP_FIXED
        if libc.mmap(place, size, mmap.PROT_READ | mmap.PROT_WRITE, flags, zeros.fileno(), ctypes.c_long(0)) != page:
            sys.exit("cannot replace the page")


def child() -> None:
    cold(float(sys.argv[1]))
    os._exit(0)


def main() -> None:
    page_out_line_table()
    if os.fork() == 0:
        child()
    os._exit(os.wait()[1] != 0)


main()
