"""Tell the few flips that near ties cause in ranks, labels and rounded values from wrong ones."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from onnxbench.worker.agreement import absolute_limit

if TYPE_CHECKING:
    from onnxbench.contracts.reference import Decided, Tolerance

# The share of an output's values that may flip, where no noise could show how many are near ties.
_SHARES = {"rounded": 0.02, "ranked": 0.25, "chosen": 0.01}
_LEAST_SHARE, _MOST_SHARE, _TIMES_THE_NOISE = 0.001, 0.75, 3
_NEAR_PLACES = 16


def _apart(got: Any, expected: Any, rtol: float, atol: float) -> Any:
    if expected.dtype.kind != "f":
        return got != expected
    return ~np.isclose(got, expected, rtol, atol, equal_nan=True)


def _limits(expected: Any, tolerance: Tolerance) -> tuple[float, float]:
    is_float = expected.dtype.kind == "f"
    return tolerance.get("rtol", 0), absolute_limit(tolerance, expected) if is_float else 0


def differing(got: Any, expected: Any, tolerance: Tolerance) -> Any:
    """Where two outputs differ beyond the tolerance; None if they have no common shape."""
    try:
        got, expected = np.asarray(got), np.asarray(expected)
    except ValueError:  # a sequence of tensors of several shapes
        return None
    if got.shape != expected.shape:
        return None
    return np.asarray(_apart(got, expected, *_limits(expected, tolerance)))


def _only_swapped(got: Any, expected: Any, flipped: Any, tolerance: Tolerance) -> bool:
    """Whether each value that differs moved a few places along one axis, or came in at its end."""
    limits = _limits(expected, tolerance)
    for axis, size in enumerate(expected.shape):
        ours, theirs, left = (np.moveaxis(a, axis, 0) for a in (got, expected, flipped.copy()))
        reach = min(size // 10 + 1, _NEAR_PLACES)
        left[size - reach if size > 1 else size :] = False
        for shift in range(1, min(reach + 1, size)):
            left[shift:] &= _apart(ours[shift:], theirs[:-shift], *limits)
            left[:-shift] &= _apart(ours[:-shift], theirs[shift:], *limits)
        if not left.any():
            return True
    return False


def _mostly_shared(got: Any, expected: Any, tolerance: Tolerance) -> bool:
    """Whether most of each one's values are in the other, wherever they are."""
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


def explain(decided: Decided, got: Any, expected: Any, tolerance: Tolerance) -> bool:
    """Whether near ties account for the way in which `got` differs."""
    flipped = differing(got, expected, tolerance)
    if decided.get("reshapes"):  # one detection more or fewer shifts all that follow
        return _mostly_shared(np.asarray(got), np.asarray(expected), tolerance)
    if flipped is None:
        return False
    kind, count = decided["kind"], int(flipped.sum())
    if "flips" in decided:
        allowed = max(_TIMES_THE_NOISE * decided["flips"], _LEAST_SHARE * flipped.size)
    else:
        allowed = _SHARES[kind] * flipped.size if flipped.size >= 50 else 0
    if not count or count > min(allowed, max(_MOST_SHARE * flipped.size, 2)):
        return False
    got, expected = np.asarray(got), np.asarray(expected)
    if got.dtype.kind == "f" and not np.isfinite(got[flipped]).all():
        return False
    if kind == "rounded":
        return bool(np.abs(got.astype(np.float64) - expected)[flipped].max() <= 1)
    return kind != "ranked" or _only_swapped(got, expected, flipped, tolerance)
