"""Numbers and names as sentences, tables and figures write them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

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


def factor(value: float, more_digits: int = 0) -> str:
    """Return a factor such as 1.04x, 2.5x or 24x."""
    decimals = 2 if value < 1.995 else 1 if value < 9.95 else 0
    return f"{value:,.{decimals + more_digits}f}x"


def direction(ratio: float, unit: str) -> str:
    """Return the word for a value in this unit that is `ratio` times another."""
    if unit.endswith("/s"):
        return "faster" if ratio >= 1 else "slower"
    if unit in TIME_UNITS:
        return "slower" if ratio > 1 else "faster"
    return "higher" if ratio > 1 else "lower"


def _size(ratio: float, in_percent: bool, more_digits: int = 0) -> str:
    size = max(ratio, 1 / ratio)
    return f"{size - 1:.{1 + more_digits}%}" if in_percent else factor(size, more_digits)


def _is_small(ratio: float) -> bool:
    return max(ratio, 1 / ratio) < _PERCENT_BELOW


def gap(ratio: float, unit: str) -> str:
    """Return one ratio in words, such as `3.2% slower` or `2.0x faster`."""
    return f"{_size(ratio, _is_small(ratio))} {direction(ratio, unit)}"


def _both_ways(ends: Sequence[float], unit: str, in_percent: bool) -> str:
    """Return a range that spans 1, such as `2.0% faster to 3.0% slower`."""
    ordered = sorted(ends, key=lambda end: direction(end, unit))
    return " to ".join(f"{_size(end, in_percent)} {direction(end, unit)}" for end in ordered)


def gaps(ratios: Iterable[float], unit: str) -> str:
    """Return the range of some ratios, such as `1.20x to 3.1x slower`."""
    ordered = sorted(ratios)
    ends = [ordered[0], ordered[-1]]
    if direction(ends[0], unit) != direction(ends[1], unit):
        return _both_ways(ends, unit, all(map(_is_small, ends)))
    ends.sort(key=lambda ratio: max(ratio, 1 / ratio))
    sizes = dict.fromkeys(_size(end, _is_small(ends[1])) for end in ends)
    return f"{' to '.join(sizes)} {direction(ends[0], unit)}"


def _is_level(ratio: float) -> bool:
    return max(ratio, 1 / ratio) < EQUIVALENT_WITHIN


def bounded(result: Ratio, unit: str) -> str:
    """Return a ratio with its interval and no verdict, such as `1.8% slower (0.9% to 2.6%)`."""
    ratio, low, high, _ = result
    if not (low and high):
        return f"{gap(ratio, unit)} (too few samples)"
    in_percent = _is_small(ratio)
    if direction(low, unit) != direction(high, unit):
        return f"{gap(ratio, unit)} ({_both_ways([low, high], unit, in_percent)})"
    ends = sorted((low, high), key=lambda end: max(end, 1 / end))
    apart = (n for n in range(3) if _size(low, in_percent, n) != _size(high, in_percent, n))
    more_digits = next(apart, 0)
    size, least, most = (_size(each, in_percent, more_digits) for each in (ratio, *ends))
    return f"{size} {direction(ratio, unit)} ({least} to {most})"


def _judged(result: Ratio, unit: str) -> tuple[str, str]:
    """Return the verb that a sentence needs, if any, and the words that follow it."""
    ratio, low, high, verdict = result
    if not (low and high):
        return "", f"looks {'the same' if _is_level(ratio) else gap(ratio, unit)} (too few samples)"
    if verdict == "equivalent":
        return "is ", f"about the same ({gaps([low, high], unit)})"
    if verdict == "inconclusive" and low <= 1 <= high:
        return "shows ", f"no clear difference ({gaps([low, high], unit)})"
    if verdict == "inconclusive":
        return "is ", f"perhaps {bounded(result, unit)}"
    return "is ", bounded(result, unit) + ("" if verdict else ", not judged")


def change(result: Ratio, unit: str) -> str:
    """Return a ratio with its interval, in words that are no stronger than its verdict.

    Examples are `1.30x slower (1.27x to 1.33x)` and `about the same (2.0% faster to 3.1% slower)`.
    """
    return _judged(result, unit)[1]


def predicate(results: Sequence[Ratio], unit: str) -> str:
    """Return what follows a name in a sentence, such as `is 1.30x slower (1.27x to 1.33x)`.

    Several ratios are given as their range, with the range that holds all their intervals.
    """
    if len(results) == 1:
        return "".join(_judged(results[0], unit))
    said = gaps((result.ratio for result in results), unit)
    bounds = [bound for result in results for bound in (result.low, result.high) if bound]
    if len(bounds) < 2 * len(results):
        return f"looks {said} (too few samples)"
    return f"is {said} (at the extremes, {gaps(bounds, unit)})"
