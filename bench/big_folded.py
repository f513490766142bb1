"""Writes the rendering benchmark's input to stdout: argv[1] stacks (default 200,000, which is 132 MB)."""

import random
import sys


def main() -> None:
    rng = random.Random(1)
    names = [f"app::mod{i % 97}::function_{i}" for i in range(5000)]
    stacks = [["main"]]
    for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 200_000):
        stack = rng.choice(stacks)
        stack = stack[: max(1, len(stack) - rng.randrange(4))][:40]
        stacks.append(stack + [rng.choice(names) for _ in range(rng.randint(1, 6))])
        print(";".join(stacks[-1]), int(rng.paretovariate(1.1)))


if __name__ == "__main__":
    main()
