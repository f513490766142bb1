"""Parses and writes JSON, as a web service does. It reports its pace."""

import json
import sys
import time

BODY = json.dumps([{"id": i, "name": f"user{i}", "score": i / 7, "tags": ["a", "bc"]} for i in range(500)])

print("ready", flush=True)
start_s = time.monotonic()
rounds = 0
while time.monotonic() < start_s + float(sys.argv[1]):
    json.dumps([row for row in json.loads(BODY) if row["id"] % 2])
    rounds += 1
print(f"per_second={rounds / (time.monotonic() - start_s):.1f}")
