"""Uses each kind of event of perfspy's SDK, forks, and is then killed in the middle of a span.

Truth: each span whose time matters has the arguments `inner` and `outer`, the bounds that its own clock gives.
"""

from __future__ import annotations

import asyncio
import inspect
import os
import signal
import threading
import time
from typing import AsyncIterator, Iterator

import perfspy


def timed(name: str, seconds: float) -> None:
    before_ns = time.monotonic_ns()
    with perfspy.span(name, category="ui", text="é" * 5000, ratio=0.5):
        start_ns = time.monotonic_ns()
        time.sleep(seconds)
        inner_ns = time.monotonic_ns() - start_ns
    perfspy.instant(f"truth of {name}", inner=inner_ns, outer=time.monotonic_ns() - before_ns)


class Shapes:
    @perfspy.span
    def method(self, first: int, /, second: int = 2, *rest: int, key: int = 3) -> int:
        return first + second + sum(rest) + key

    @perfspy.span("generator")
    def generator(self) -> Iterator[int]:
        yield 1
        yield 2

    @perfspy.span("stream")
    async def stream(self) -> AsyncIterator[int]:
        yield 1
        yield 2


@perfspy.span("request")
async def request(name: str, mine: asyncio.Event, other: asyncio.Event) -> None:
    with perfspy.span(name):
        other.set()
        await mine.wait()
        mine.clear()
        if name == "second":
            await mine.wait()
    other.set()


async def serve() -> None:
    """The first request's span begins first and also ends first, which is not how spans of one thread nest."""
    one, two = asyncio.Event(), asyncio.Event()
    await asyncio.gather(request("first", one, two), request("second", two, one))
    assert [item async for item in Shapes().stream()] == [1, 2]


def consume(job: int) -> None:
    with perfspy.span("consume"):
        perfspy.flow_step("job", job)
        perfspy.flow_end("job", job)


def crowd() -> None:
    """Fills several chunks, from threads and a signal handler at once."""

    def fill() -> None:
        for _ in range(1500):
            with perfspy.span("crowd"):
                pass

    def on_alarm(number: int, frame: object) -> None:
        with perfspy.span("alarm"):
            pass

    signal.signal(signal.SIGALRM, on_alarm)
    signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
    threads = [threading.Thread(target=fill) for _ in range(3)]
    for thread in threads:
        thread.start()
    fill()
    for thread in threads:
        thread.join()
    signal.setitimer(signal.ITIMER_REAL, 0)


def main() -> None:
    with perfspy.span("outer"):
        timed("inner", 0.01)
        assert Shapes().method(1) == 6 and Shapes().method(1, 1, 1, key=1) == 4
        assert list(zip(Shapes().generator(), Shapes().generator())) == [(1, 1), (2, 2)]
    with perfspy.span("grow", memory=True):
        block = b"x" * (20 << 20)
    perfspy.begin("manual")
    perfspy.counter("bytes", len(block))
    perfspy.end(answer=42)
    assert inspect.iscoroutinefunction(request)
    asyncio.run(serve())
    consumer = threading.Thread(target=consume, args=[perfspy.flow_start("job")], name="consumer")
    consumer.start()
    consumer.join()
    crowd()
    with perfspy.span("doomed"):
        if not os.fork():
            with perfspy.span("child"):
                pass
            os._exit(0)
        os.wait()
        os.kill(os.getpid(), signal.SIGKILL)


main()
