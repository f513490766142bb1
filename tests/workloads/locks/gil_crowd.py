"""As many idle threads as an argument says, one that ticks, and a main thread that keeps the GIL now and then.

Truth: each long hold is printed. The idle threads wait in `idle`.
"""

import signal
import sys
import threading
import time

is_terminated = False


def terminate(*_: object) -> None:
    global is_terminated
    is_terminated = True


def idle(never: threading.Event) -> None:
    never.wait()


def tick() -> None:
    while True:
        time.sleep(0.002)


def add_up() -> None:
    start_s = time.monotonic()
    sum(range(3_000_000))
    print(f"hold add_up {start_s:.6f} {(time.monotonic() - start_s) * 1e3:.3f}")


def main() -> None:
    threading.stack_size(256 * 1024)
    never = threading.Event()
    for _ in range(int(sys.argv[2])):
        threading.Thread(target=idle, args=(never,), daemon=True).start()
    threading.Thread(target=tick, daemon=True).start()
    signal.signal(signal.SIGTERM, terminate)
    print("ready", flush=True)
    end_s = time.monotonic() + float(sys.argv[1])
    while not is_terminated and time.monotonic() < end_s:
        add_up()
        time.sleep(0.04)
    print("done=1")


main()
