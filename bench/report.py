"""Formats repeated measurements as Markdown tables."""

from collections.abc import Sequence
from statistics import median


def spread(values: Sequence[float], decimals: int = 1) -> str:
    """The median, and then the lowest and highest."""
    return f"{median(values):.{decimals}f} ({min(values):.{decimals}f} to {max(values):.{decimals}f})"


def ratio(ours: Sequence[float], theirs: Sequence[float]) -> str:
    """The ratio of the medians. A difference from a baseline can sink into the noise, and then there is none."""
    if median(ours) < 0 or median(theirs) <= 0:
        return "n/a"
    return f"{median(ours) / median(theirs):.3f}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(
        "| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |"
        for row in [header, rule, *rows]
    )
