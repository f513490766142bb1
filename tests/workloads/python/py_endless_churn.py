"""Does one small job after another, and uses nothing twice. Arguments: SECONDS PLUGIN REST_S.

Truth: job N runs on a new thread `job-N`, inside the span `job N`, in a new function `work_N` of the file `<job N>`. It
burns 3 ms there and 3 ms in `plugin_N.so`, a copy of PLUGIN that is loaded at a new address. Two numbers that differ
are a wrong name. Each ten jobs are inside a span `batch N` of the main thread with the argument `first=job N`, and end
with a child process. It rests for REST_S after each job.
"""

from __future__ import annotations

import _ctypes
import collections
import ctypes
import mmap
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import perfspy

BATCH_SIZE = 10
FILLER_COUNT = 1000
SOURCE = """
def work_{0}(burn):
    with perfspy.span("job {0}"):
        end_s = time.monotonic() + 0.003
        while time.monotonic() < end_s:
            pass
        burn(time.monotonic() + 0.003)
"""


def run_job(number: int, plugin_path: Path) -> None:
    plugin = ctypes.CDLL(str(plugin_path))
    plugin.plugin_a_burn.argtypes = [ctypes.c_double]
    scope: dict[str, Any] = {"perfspy": perfspy, "time": time}
    exec(compile(SOURCE.format(number), f"<job {number}>", "exec"), scope)
    thread = threading.Thread(target=scope[f"work_{number}"], args=[plugin.plugin_a_burn], name=f"job-{number}")
    thread.start()
    thread.join()
    _ctypes.dlclose(plugin._handle)


def main() -> None:
    end_s, original, rest_s = time.monotonic() + float(sys.argv[1]), sys.argv[2], float(sys.argv[3])
    terminated = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: terminated.set())
    # These take the place of each plugin, so that no later mapping tells that it has gone. There are as many from the
    # start as there will ever be, so that the process itself does not grow.
    fillers = collections.deque((mmap.mmap(-1, 5 * mmap.PAGESIZE) for _ in range(FILLER_COUNT)), FILLER_COUNT)
    print("ready", flush=True)
    count = 0
    while not terminated.is_set() and time.monotonic() < end_s:
        with tempfile.TemporaryDirectory() as folder, perfspy.span(f"batch {count}", first=f"job {count}"):
            for number in range(count, count + BATCH_SIZE):
                run_job(number, shutil.copyfile(original, Path(folder, f"plugin_{number}.so")))
                fillers.append(mmap.mmap(-1, 5 * mmap.PAGESIZE))
                time.sleep(rest_s)
            subprocess.run(["sleep", "0.05"], check=True)
        count += BATCH_SIZE
    print(f"jobs={count} cpu_s={time.process_time():.1f}")


main()
