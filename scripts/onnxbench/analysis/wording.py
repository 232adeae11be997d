"""Numbers and names as sentences, tables and figures write them."""

from __future__ import annotations

import math
from collections.abc import Iterable

from onnxbench.analysis.intervals import EQUIVALENT_WITHIN, Ratio
from onnxbench.runs.metric import TIME_UNITS

_PERCENT_BELOW = 1.0995


def number(value: float | None) -> str:
    """Three significant digits, with no exponent."""
    if value is None:
        return ""
    decimals = 2 - math.floor(math.log10(abs(float(f"{value:.3g}")))) if value else 0
    return f"{value:,.{max(decimals, 0)}f}"


def quantity(value: float, unit: str) -> str:
    return f"{number(value)} {unit}"


def capital(text: str) -> str:
    """Start a heading with a title of ours. Never use it on a name, whose case matters."""
    return text[:1].upper() + text[1:]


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
    """Return a factor such as 1.04x, 2.5x or 24x."""
    return f"{value:,.{2 if value < 1.995 else 1 if value < 9.95 else 0}f}x"


def direction(ratio: float, unit: str) -> str:
    """Return the word for a value in this unit that is `ratio` times another."""
    if unit.endswith("/s"):
        return "faster" if ratio >= 1 else "slower"
    if unit in TIME_UNITS:
        return "slower" if ratio > 1 else "faster"
    if unit == "MiB":
        return "more" if ratio > 1 else "less"
    return "higher" if ratio > 1 else "lower"


def _size(ratio: float, in_percent: bool) -> str:
    size = max(ratio, 1 / ratio)
    return f"{size - 1:.1%}" if in_percent else factor(size)


def _is_small(ratio: float) -> bool:
    return max(ratio, 1 / ratio) < _PERCENT_BELOW


def gap(ratio: float, unit: str) -> str:
    """Return one ratio in words, such as `3.2% slower` or `2.0x faster`."""
    return f"{_size(ratio, _is_small(ratio))} {direction(ratio, unit)}"


def gaps(ratios: Iterable[float], unit: str) -> str:
    """Return the range of some ratios, such as `1.20x to 3.1x slower`."""
    ordered = sorted(ratios)
    ends = [ordered[0], ordered[-1]]
    if direction(ends[0], unit) != direction(ends[1], unit):
        return " to ".join(gap(end, unit) for end in sorted(ends, key=lambda r: direction(r, unit)))
    ends.sort(key=lambda ratio: max(ratio, 1 / ratio))
    sizes = dict.fromkeys(_size(end, _is_small(ends[1])) for end in ends)
    return f"{' to '.join(sizes)} {direction(ends[0], unit)}"


def change(result: Ratio, unit: str) -> str:
    """Return a ratio with its interval, in words that are no stronger than its verdict.

    Examples are `1.30x slower (1.27x to 1.33x)` and `about the same (2.0% faster to 3.1% slower)`.
    """
    ratio, low, high, verdict = result
    if not (low and high):
        is_level = max(ratio, 1 / ratio) < EQUIVALENT_WITHIN
        return f"{'looks the same' if is_level else f'looks {gap(ratio, unit)}'} (too few samples)"
    bounds = gaps([low, high], unit)
    if verdict == "equivalent":
        return f"about the same ({bounds})"
    if verdict == "inconclusive" and max(ratio, 1 / ratio) < EQUIVALENT_WITHIN:
        return f"no clear difference ({bounds})"
    if direction(low, unit) == direction(high, unit):
        ends = sorted((low, high), key=lambda end: max(end, 1 / end))
        bounds = " to ".join(_size(end, _is_small(ratio)) for end in ends)
    said = f"{gap(ratio, unit)} ({bounds})"
    if verdict == "inconclusive":
        return f"perhaps {said}"
    return said if verdict else f"{said}, not judged"
