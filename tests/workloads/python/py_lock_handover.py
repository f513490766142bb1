"""A thread that has been given a lock, and cannot get the GIL back to enter its block.

Truth: "heir" holds `estate` and waits for the GIL, which the main thread keeps for the run time.
"""

import ctypes
import sys
import threading
import time
from pathlib import Path

from py_workload import start_thread

estate = threading.Lock()


def inherit() -> None:
    for _ in "a":
        with estate:
            pass


libc = ctypes.PyDLL(None)  # Its calls keep the GIL.
sys.setswitchinterval(1000)
with estate:
    status = Path(f"/proc/self/task/{start_thread('heir', inherit).native_id}/status")
    while "(sleeping)" not in status.read_text():
        time.sleep(0.001)
    # A PyMutex is handed straight to a waiter only after a millisecond.
    time.sleep(0.01)
libc.write(1, b"ready\n", 6)
libc.sleep(int(float(sys.argv[1])))
