"""A fixed amount of work in four functions, for the CI gate.

It takes the number of rounds, and then the percentage of its usual work that `encode` is to do.
"""

from __future__ import annotations

import sys


def parse(lines: list[str]) -> int:
    return sum(len(line.split(",")) for line in lines)


def encode(data: bytes, table: list[int]) -> int:
    code = 0
    for byte in data:
        code = table[code ^ byte]
    return code


def index(words: list[str]) -> dict[str, int]:
    counts: dict[str, int] = {}
    for word in words:
        counts[word] = counts.get(word, 0) + 1
    return counts


def order(numbers: list[int]) -> list[int]:
    return sorted(numbers)


def main() -> None:
    rounds, encode_pct = int(sys.argv[1]), int(sys.argv[2])
    lines = [f"{number},{number * 7},name{number}" for number in range(1500)]
    words = [f"word{number * number % 257}" for number in range(4000)]
    numbers = [number * 7919 % 2003 for number in range(2000)]
    data, table = bytes(range(150)) * encode_pct, [(number * 7 + 3) % 256 for number in range(256)]
    for _ in range(rounds):
        parse(lines)
        encode(data, table)
        index(words)
        order(numbers)


main()
