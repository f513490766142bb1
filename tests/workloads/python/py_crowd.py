"""A thread that sleeps among many newer ones.

Truth: the line "oldest" has the address of _PyRuntime, and that thread's pointer and id.
"""

from __future__ import annotations

import ctypes
import threading

from py_workload import finish, prepare, run_for, say, start_thread

CROWD = 100


def main() -> None:
    seconds = prepare()
    threading.stack_size(256 << 10)
    never = threading.Event()
    oldest = start_thread("oldest", never.wait)
    for _ in range(CROWD):
        start_thread("crowd", never.wait)
    runtime = ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, "_PyRuntime"))
    say(f"oldest\t{runtime} {oldest.ident} {oldest.native_id}")
    run_for(seconds)
    finish()


main()
