"""Numbers and names as sentences, tables and figures write them."""

from __future__ import annotations

import math
from collections.abc import Iterable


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


def case(workload: str, variant: str, size: str) -> str:
    details = ", ".join(filter(None, [variant, f"{int(size):,}" if size.isdecimal() else size]))
    return f"{workload} ({details})" if details else workload
