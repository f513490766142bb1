"""Usage: load.py PORT SECONDS PATH...

Asks a server on this machine for each path, over and over and from a thread each, and prints the latencies.
"""

import http.client
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

PAUSE_S = 0.1


def measure(port: int, seconds: float, path: str) -> str:
    latencies_ms = []
    end = time.monotonic() + seconds
    while (start := time.monotonic()) < end:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", path)
        connection.getresponse().read()
        connection.close()
        latencies_ms.append((time.monotonic() - start) * 1e3)
        time.sleep(PAUSE_S)
    return f"{path:8} median {statistics.median(latencies_ms):4.0f} ms, longest {max(latencies_ms):4.0f} ms"


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    port, seconds, paths = int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:]
    with ThreadPoolExecutor(len(paths)) as pool:
        print(*pool.map(lambda path: measure(port, seconds, path), paths), sep="\n")


main()
