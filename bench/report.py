"""Formats repeated measurements as Markdown tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from statistics import median


@dataclass(frozen=True)
class Finding:
    """A figure from each round, whose median should not exceed the goal."""

    measure: str
    values: Sequence[float]
    goal: float
    decimals: int


@dataclass(frozen=True)
class Section:
    findings: Sequence[Finding]
    details: str


def spread(values: Sequence[float], decimals: int = 1) -> str:
    """The median, and then the lowest and highest."""
    return f"{median(values):.{decimals}f} ({min(values):.{decimals}f} to {max(values):.{decimals}f})"


def ratio(ours: Sequence[float], theirs: Sequence[float]) -> str:
    """The ratio of the medians. A difference from a baseline can sink into the noise, and then there is none."""
    if median(ours) < 0 or median(theirs) <= 0:
        return "n/a"
    return f"{median(ours) / median(theirs):.3f}"


def ratios(ours: Sequence[float], theirs: Sequence[float]) -> list[float]:
    """Round by round. One whose divisor has sunk into the noise counts as the worst."""
    return [our / their if our >= 0 and their > 0 else inf for our, their in zip(ours, theirs, strict=True)]


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(
        "| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |"
        for row in [header, rule, *rows]
    )
