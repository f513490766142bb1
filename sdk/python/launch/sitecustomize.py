"""Imports the SDK into a Python that `perfspy record --trace` has launched. It is no part of the package.

perfspy puts this on the PYTHONPATH, with a copy of the package in `fallback` beside it.
"""

import os
import sys


def _import_sdk(folder: str) -> None:
    # Last, so that a perfspy which the program has installed comes first.
    fallback = os.path.join(folder, "fallback")
    sys.path.append(fallback)
    try:
        __import__("perfspy")
    finally:
        sys.path.remove(fallback)


def _main() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)  # The other sitecustomize, which this file hides.
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)
        if sys.hexversion >= 0x03080000:
            _import_sdk(folder)


_main()
