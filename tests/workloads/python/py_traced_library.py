"""Callables of each kind, for py_traced.py. It knows nothing of perfspy."""

from __future__ import annotations

from functools import lru_cache

LIMIT = 3


def load(*counts: int, context: int = 0) -> int:
    return sum(counts) + context


async def fetch() -> str:
    return "fetched"


@lru_cache
def cached(key: int) -> int:
    return key


class Canvas:
    def draw(self) -> int:
        return 3

    @property
    def size(self) -> int:
        return 4

    @classmethod
    def create(cls) -> Canvas:
        return super().__new__(cls)

    @staticmethod
    def blend(top: int, bottom: int) -> int:
        return top + bottom


class Brush(Canvas):
    pass
