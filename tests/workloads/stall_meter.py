"""The Python twin of stall_meter.c: 30 calls deep, it adds up every gap of over 2 us between readings of the clock.

The second argument parks that many more threads, each 30 calls deep.
"""

import sys
import threading
import time
from typing import Callable

DEPTH = 30


def descend(depth: int, leaf: Callable[[], float]) -> float:
    return descend(depth - 1, leaf) if depth else leaf()


def watch_clock() -> float:
    print("ready", flush=True)
    now, stalled = time.monotonic, 0.0
    last = now()
    end = last + float(sys.argv[1])
    while last < end:
        reading = now()
        if reading - last > 2e-6:
            stalled += reading - last
        last = reading
    return stalled


never = threading.Event()
for _ in range(int(sys.argv[2]) if len(sys.argv) > 2 else 0):
    threading.Thread(target=descend, args=(DEPTH, never.wait), daemon=True).start()
print(f"stalled_us={descend(DEPTH, watch_clock) * 1e6:.0f}")
