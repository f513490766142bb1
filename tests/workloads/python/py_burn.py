"""The plainest Python workload, for other ways to start an interpreter. Its run time is in CPU seconds.

Truth: outer > burn. Given a native program as its second argument, it runs that as a child, and has a forked and a
spawned child of its own, which burn in forked_work and spawned_work.
"""

import sys
import time


def burn(seconds: float) -> None:
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(1000))


def outer(seconds: float) -> None:
    burn(seconds)


def forked_work(seconds: float) -> None:
    burn(seconds)


def spawned_work(seconds: float) -> None:
    burn(seconds)


def run_children(seconds: float, native_program: str) -> None:
    import multiprocessing
    import subprocess

    for method, work in [("fork", forked_work), ("spawn", spawned_work)]:
        with multiprocessing.get_context(method).Pool(1) as pool:
            pool.apply(work, [seconds])
    subprocess.run([native_program, str(seconds)], check=True)


if __name__ == "__main__":
    outer(float(sys.argv[1]))
    if len(sys.argv) > 2:
        run_children(float(sys.argv[1]), sys.argv[2])
