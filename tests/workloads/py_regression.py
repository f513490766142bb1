"""A fixed amount of work in four functions, for the CI gate.

It takes the number of rounds, and then the percentage of its usual work that `encode` is to do.
"""

import sys


def parse(lines):
    return sum(len(line.split(",")) for line in lines)


def encode(steps):
    code = 1
    for step in range(steps):
        code = (code * 31 + step) & 0xFFFF
    return code


def index(words):
    counts = {}
    for word in words:
        counts[word] = counts.get(word, 0) + 1
    return counts


def order(numbers):
    return sorted(numbers)


def main():
    rounds, encode_pct = int(sys.argv[1]), int(sys.argv[2])
    lines = [f"{number},{number * 7},name{number}" for number in range(1500)]
    words = [f"word{number * number % 257}" for number in range(4000)]
    numbers = [number * 7919 % 2003 for number in range(2000)]
    for _ in range(rounds):
        parse(lines)
        encode(60 * encode_pct)
        index(words)
        order(numbers)


main()
