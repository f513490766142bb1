"""The Python twin of stall_meter.c: 30 calls deep, it adds up every gap of over 2 us between readings of the clock.

The second argument parks that many more threads, each 30 calls deep.
"""

import sys
import threading
import time
from typing import Callable

DEPTH = 30


def descend(depth: int, leaf: Callable[[], str]) -> str:
    return descend(depth - 1, leaf) if depth else leaf()


def watch_clock() -> str:
    print("ready", flush=True)
    now, stalled, briefly_stalled = time.monotonic, 0.0, 0.0
    last = now()
    end = last + float(sys.argv[1])
    while last < end:
        reading = now()
        if reading - last > 2e-6:
            stalled += reading - last
            briefly_stalled += reading - last if reading - last < 200e-6 else 0
        last = reading
    return f"stalled_us={stalled * 1e6:.0f} briefly_stalled_us={briefly_stalled * 1e6:.0f}"


never = threading.Event()
for _ in range(int(sys.argv[2]) if len(sys.argv) > 2 else 0):
    threading.Thread(target=descend, args=(DEPTH, never.wait), daemon=True).start()
print(descend(DEPTH, watch_clock))
