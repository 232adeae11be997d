"""Tell the few flips that near ties cause in ranks, labels and rounded values from wrong ones."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from onnxbench.worker.sums import absolute_limit

if TYPE_CHECKING:
    from onnxbench.contracts.reference import Decided, Tolerance

# The share of an output's values that is taken for near ties, where no noise could count them.
_SHARES = {"rounded": 0.007, "ranked": 0.25, "chosen": 0.003}
_FEWEST_FOR_A_SHARE = 50
_LEAST_SHARE, _TIMES_THE_NOISE = 0.001, 3
_MOST_PLACES, _MOST_ROWS = 4096, 1000
_TIE = 1e-5


def _apart(got: Any, expected: Any, rtol: float, atol: float) -> Any:
    if expected.dtype.kind != "f":
        return got != expected
    return ~np.isclose(got, expected, rtol, atol, equal_nan=True)


def _limits(expected: Any, tolerance: Tolerance) -> tuple[float, float]:
    is_float = expected.dtype.kind == "f"
    return tolerance.get("rtol", 0), absolute_limit(tolerance, expected) if is_float else 0


def differing(got: Any, expected: Any, tolerance: Tolerance) -> Any:
    """Return where two outputs differ beyond the tolerance, or None without a common shape."""
    try:
        got, expected = np.asarray(got), np.asarray(expected)
    except ValueError:  # a sequence of tensors of several shapes
        return None
    if got.shape != expected.shape:
        return None
    return np.asarray(_apart(got, expected, *_limits(expected, tolerance)))


def _only_swapped(got: Any, expected: Any, tolerance: Tolerance, reach: int) -> bool:
    """Whether each value that differs moved a few places along one axis, or came in at its end."""
    limits = _limits(expected, tolerance)
    flipped = _apart(got, expected, *limits)
    for axis, size in enumerate(expected.shape):
        if size < reach:
            continue
        ours, theirs, left = (np.moveaxis(a, axis, 0) for a in (got, expected, flipped.copy()))
        left[max(size - reach, 1) :] = False
        for shift in range(1, min(reach + 1, size)):
            left[shift:] &= _apart(ours[shift:], theirs[:-shift], *limits)
            left[:-shift] &= _apart(ours[:-shift], theirs[shift:], *limits)
        if not left.any():
            return True
    return False


def places_moved(got: Any, expected: Any, tolerance: Tolerance) -> int:
    """About how far the ranks of `got` lie from their places: the least power of 2 that will do."""
    reach, longest = 1, min(max(expected.shape, default=1), _MOST_PLACES)
    while reach < longest and not _only_swapped(got, expected, tolerance, reach):
        reach *= 2
    return reach


def _mostly_shared(got: Any, expected: Any, tolerance: Tolerance) -> bool:
    """Say whether most of each output's values are in the other, wherever they are."""
    if not got.size or not expected.size:
        return got.ndim == expected.ndim and abs(sum(got.shape) - sum(expected.shape)) == 1
    for ours, theirs in ((got.reshape(-1), expected), (expected.reshape(-1), got)):
        ordered = np.sort(theirs, axis=None)
        above = np.searchsorted(ordered, ours).clip(max=ordered.size - 1)
        sides = (ordered[above], ordered[(above - 1).clip(0)])
        missing = np.logical_and(*(_apart(ours, s, *_limits(expected, tolerance)) for s in sides))
        if missing.mean() > 0.5:
            return False
    return bool(abs(got.size - expected.size) <= max(got.size, expected.size) / 2)


def ties(scores: Any) -> tuple[float, int]:
    """The share of scores that have another as near as runtimes differ, and the most that are."""
    rows = np.sort(np.atleast_1d(scores).astype(np.float64))
    near = (
        [
            np.searchsorted(row, row + _TIE * abs(row), "right")
            - np.searchsorted(row, row - _TIE * abs(row))
            for row in rows.reshape(-1, rows.shape[-1])[:_MOST_ROWS]
        ]
        if rows.size
        else [np.ones(1)]
    )
    return float(np.mean(np.array(near) > 1)), int(np.max(near))


def note_ties(decided: dict[str, Decided], scores: list[Any]) -> None:
    """Add to each ranked output what the near ties in these sorted scores can do to it."""
    ranked = [each for each in decided.values() if each["kind"] == "ranked"]
    if ranked and scores:
        share, run = max(map(ties, scores))
        for each in ranked:
            each["ties"], each["places"] = share, max(each.get("places", 0), 2 * (run - 1))


def _allowed(decided: Decided, size: int) -> float:
    """Return how many values may differ."""
    if "flips" in decided:
        flips = max(decided["flips"], _LEAST_SHARE * size / _TIMES_THE_NOISE)
    else:
        flips = _SHARES[decided["kind"]] * size if size >= _FEWEST_FOR_A_SHARE else 0
    return _TIMES_THE_NOISE * max(flips, decided.get("ties", 0) * size)


def _reordered(decided: Decided, got: Any, expected: Any, count: int, tolerance: Tolerance) -> bool:
    """Whether these are the same items, each near its place. A shift of them all is no tie."""
    longest, reach = max(expected.shape, default=1), places_moved(got, expected, tolerance)
    if reach > max(longest // 8, 1, decided.get("places", 0)):
        return False
    if count > max(expected.size * (1 - 1 / (4 * reach)), 2):
        return False
    if expected.dtype.kind == "f":
        return True
    labels = np.unique(np.stack([got, expected]), return_inverse=True)[1].reshape(2, -1)
    ours, theirs = (np.bincount(each, minlength=labels.max() + 1) for each in labels)
    return bool(np.abs(ours - theirs).sum() / 2 <= expected.size * reach / longest)


def explain(decided: Decided, got: Any, expected: Any, tolerance: Tolerance) -> bool:
    """Whether near ties account for the way in which `got` differs."""
    flipped = differing(got, expected, tolerance)
    if decided.get("reshapes"):  # one detection more or fewer shifts all that follow
        return _mostly_shared(np.asarray(got), np.asarray(expected), tolerance)
    if flipped is None or not 0 < (count := int(flipped.sum())) <= _allowed(decided, flipped.size):
        return False
    got, expected = np.asarray(got), np.asarray(expected)
    if got.dtype.kind == "f" and not np.isfinite(got[flipped]).all():
        return False
    if decided["kind"] == "ranked":
        return _reordered(decided, got, expected, count, tolerance)
    if decided["kind"] == "rounded" and np.abs(got.astype(float) - expected)[flipped].max() > 1:
        return False
    return count <= max(flipped.size / 2, decided.get("flips", 0))
