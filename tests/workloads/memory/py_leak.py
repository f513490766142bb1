"""Leaks small objects steadily, amid others that it frees, and exits in the ordinary way.

Truth: `remember` allocates nearly all the live heap, kept_bytes of it. Python frees that as it exits.
"""

from __future__ import annotations

import sys
import time

KEPT: list[list[bytes]] = []
SIZE = 300 - sys.getsizeof(b"")


def churn() -> int:
    return len([bytes(SIZE) for _ in range(50)])


def remember() -> None:
    KEPT.append([bytes(SIZE) for _ in range(100)])


print("ready", flush=True)
end_s = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end_s:
    churn()
    remember()
    time.sleep(0.0005)
print(f"kept_bytes={len(KEPT) * (100 * 300 + sys.getsizeof(KEPT[0]))}")
