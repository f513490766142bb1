"""A thread that sleeps with the GIL, and one that wants it.

With "import", it waits a moment and then loads an extension that needs a GIL. With "lend", on Python 3.11, the holder
runs in a sub-interpreter that the main thread made.

Truth: "holder" keeps the GIL for 40 ms or more at a time, in hold, while "ticker" waits.
"""

from __future__ import annotations

import importlib.util
import sys
import time
import warnings

from py_workload import finish, prepare, run_for, start_thread

CODE = """
import ctypes, time
def hold():
    ctypes.PyDLL(None).usleep(40_000)
while True:
    hold()
    time.sleep(0.005)
"""


def tick() -> None:
    while True:
        time.sleep(0.001)


def import_unmarked_extension() -> None:
    """CPython's own test library has a module with no slots, which so does not say that it can do without the GIL."""
    library = importlib.util.find_spec("_testmultiphase")
    assert library
    spec = importlib.util.spec_from_file_location("_testmultiphase_null_slots", library.origin)
    assert spec
    warnings.simplefilter("ignore")
    importlib.util.module_from_spec(spec)


def main() -> None:
    seconds = prepare()
    if "import" in sys.argv:
        time.sleep(0.2)
        import_unmarked_extension()
    start_thread("ticker", tick)
    if "lend" in sys.argv:
        interpreters = importlib.import_module("_xxsubinterpreters")
        start_thread("holder", interpreters.run_string, interpreters.create(isolated=False), CODE)
    else:
        start_thread("holder", exec, CODE, {})
    run_for(seconds)
    finish()


main()
