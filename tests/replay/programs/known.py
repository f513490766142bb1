"""The Python target of the stored captures. It prints the truth as lines of "NAME NUMBER".

`heavy` and `light` use CPU time on threads of their own. `hog` then keeps the GIL inside one C call, twice, while
`tick` wants it. The program rests at both ends, so that a capture need not have the interpreter's own start or exit.
"""

import threading
import time


def burn(seconds: float) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(2000):
            pass


def heavy() -> None:
    burn(0.3)


def light() -> None:
    burn(0.1)


def hog() -> None:
    for _ in range(2):
        time.sleep(0.05)
        start_ns = time.monotonic_ns()
        sum(range(hog_count))
        holds_ns.append(time.monotonic_ns() - start_ns)


def tick() -> None:
    while len(holds_ns) < 2:
        time.sleep(0.002)


def work(index: int) -> None:
    """Every thread outlives the capture, as one that starts or ends has native frames alone."""
    if index >= 2:
        for event in finished[:2]:
            event.wait()
    else:
        time.sleep(0.6)
    jobs[index]()
    finished[index].set()
    time.sleep(2.5)


started = time.thread_time()
sum(range(100_000))
hog_count = int(100_000 * 0.1 / (time.thread_time() - started))  # For a tenth of a second.
holds_ns: list[int] = []
jobs = [heavy, light, hog, tick]
finished = [threading.Event() for _ in jobs]
threads = [threading.Thread(target=work, args=(i,), name=f"{job.__name__}-thread") for i, job in enumerate(jobs)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print("heavy_ms 300\nlight_ms 100")
for held_ns in holds_ns:
    print("hold_ns", held_ns)
