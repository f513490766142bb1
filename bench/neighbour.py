"""A noisy neighbour for the gate's benchmark. In bursts of random length it sweeps the caches, spins, or rests."""

import random
import time

SWEPT_BYTES = 64 << 20


def main() -> None:
    rng = random.Random(1)
    source, copy = bytearray(b"x" * SWEPT_BYTES), bytearray(SWEPT_BYTES)
    while True:
        activity, length_s = rng.choice(("sweep", "spin", "rest")), rng.uniform(0.05, 1)
        end_s = time.monotonic() + length_s
        while time.monotonic() < end_s:
            if activity == "sweep":
                copy[:] = source
            elif activity == "rest":
                time.sleep(length_s)


if __name__ == "__main__":
    main()
