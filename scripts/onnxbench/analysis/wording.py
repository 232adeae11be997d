"""Numbers and names as sentences, tables and figures write them."""

from __future__ import annotations

import math
from collections.abc import Iterable

from onnxbench.runs.metric import TIME_UNITS


def number(value: float | None) -> str:
    """Three significant digits, with no exponent."""
    if value is None:
        return ""
    decimals = 2 - math.floor(math.log10(abs(float(f"{value:.3g}")))) if value else 0
    return f"{value:,.{max(decimals, 0)}f}"


def interval(low: float | None, high: float | None) -> str:
    return "" if low is None else f"{number(low)} to {number(high)}"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes:,} min {seconds:02d} s" if minutes else f"{seconds} s"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}" + "s" * (amount != 1)


def listing(items: Iterable[str], most: int = 1000) -> str:
    names = list(dict.fromkeys(items))
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def factor(value: float) -> str:
    """1.04x, 2.5x or 24x."""
    return f"{value:,.{2 if value < 1.995 else 1 if value < 9.95 else 0}f}x"


def direction(ratio: float, unit: str) -> str:
    """What it means that a figure in this unit is `ratio` times another."""
    if unit.endswith("/s"):
        return "faster" if ratio >= 1 else "slower"
    if unit in TIME_UNITS:
        return "slower" if ratio > 1 else "faster"
    if unit == "MiB":
        return "larger" if ratio > 1 else "smaller"
    return "higher" if ratio > 1 else "lower"


def gaps(ratios: Iterable[float], unit: str) -> str:
    """`2.0x faster`, or for several ratios their range, such as `1.20x to 3.1x slower`."""
    ordered = sorted(ratios)
    ends = sorted((max(r, 1 / r), direction(r, unit)) for r in (ordered[0], ordered[-1]))
    if ends[0][1] != ends[1][1]:
        ends.sort(key=lambda end: end[1])
        return " to ".join(f"{factor(size)} {word}" for size, word in ends)
    return f"{' to '.join(dict.fromkeys(factor(size) for size, _ in ends))} {ends[0][1]}"
