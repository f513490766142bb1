"""Burns CPU time in a frame that claims to be its own caller, until SIGTERM. It takes Python 3.11 or later."""

import ctypes
import signal
import sys


def words_of(frame: object) -> tuple:
    """The interpreter's own frame, which a frame object points to after its header and f_back."""
    address = ctypes.c_uint64.from_address(id(frame) + object.__basicsize__ + 8).value
    return address, (ctypes.c_uint64 * 8).from_address(address)


def spin() -> None:
    (own, words), (caller, _) = words_of(sys._getframe()), words_of(sys._getframe(1))
    link = list(words).index(caller)
    print("ready", flush=True)
    words[link] = own
    while not stops:
        pass
    words[link] = caller


stops = {}
signal.signal(signal.SIGTERM, stops.__setitem__)
spin()
