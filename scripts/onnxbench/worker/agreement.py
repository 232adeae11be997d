"""Compare outputs with the reference, element by element."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from onnxbench.contracts.reference import Tolerance

_BLOCK = 1 << 16


class Mismatch(Exception):
    """The outputs are wrong."""


class Distant(Mismatch):
    """They are finite and have the right shape, but lie beyond the tolerance."""


class Agreement:
    """Collects the largest error, and what could not be checked.

    A tolerance has `rtol` and either `atol` or `atol_scale`, a share of the output's typical
    magnitude, so that tiny outputs cannot pass as zeros. Or it has `relative_l2`, which suits
    quantized models: there a rounding step moves single values a long way.
    """

    def __init__(self, tolerance: Tolerance) -> None:
        self.tolerance = tolerance
        self.max_error: float | None = None
        self.unchecked: list[str] = []
        self.relative_l2 = self.flipped_share = 0.0
        self.flipped = 0
        """These three are of the output that is worst in each. Discrete values flip."""

    def compare(self, name: str, got: Any, expected: Any) -> None:
        if isinstance(expected, dict):
            if not isinstance(got, dict) or set(got) != set(expected):
                raise Mismatch(f"output '{name}' is not a map with the reference's keys")
            self.compare(name, *(np.array([m[key] for key in expected]) for m in (got, expected)))
        elif isinstance(expected, list):
            if not isinstance(got, (list, tuple)) or len(got) != len(expected):
                raise Mismatch(f"output '{name}' is not a sequence of {len(expected)} items")
            if not expected:
                self.unchecked.append(f"'{name}' is empty")
            for index, item in enumerate(expected):
                self.compare(name, got[index], item)
        elif expected is None:
            self.unchecked.append(f"'{name}' has no value")
        else:
            self._arrays(name, np.asarray(got), np.asarray(expected))

    def _arrays(self, name: str, got: Any, expected: Any) -> None:
        if got.shape != expected.shape:
            raise Mismatch(f"output '{name}' has shape {got.shape}, not {expected.shape}")
        if not expected.size:
            self.unchecked.append(f"'{name}' is empty")
        elif expected.dtype.kind in "fc" and got.dtype.kind not in "OUS":
            self._floats(name, got.reshape(-1), expected.reshape(-1))
        elif not np.array_equal(got, expected):
            differing = int(np.sum(got != expected))
            self.flipped = max(self.flipped, differing)
            self.flipped_share = max(self.flipped_share, differing / expected.size)
            if not self.tolerance.get("coarse") or differing > 0.5 * expected.size:
                raise Mismatch(f"output '{name}' differs in {differing} of {expected.size} values")
            self.unchecked.append(f"'{name}' is discrete, and low precision can flip it")

    def _floats(self, name: str, got: Any, expected: Any) -> None:
        limits = self.tolerance
        atol = absolute_limit(limits, expected)
        wide = np.complex128 if expected.dtype.kind == "c" else np.float64
        worst = error_squares = squares = 0.0
        finite_count = outside = 0
        for start in range(0, expected.size, _BLOCK):
            ours, theirs = (a[start : start + _BLOCK].astype(wide) for a in (got, expected))
            finite = np.isfinite(theirs)
            if not finite.all():
                if not np.array_equal(ours[~finite], theirs[~finite], equal_nan=True):
                    self.unchecked.append(f"'{name}' differs where the reference is not finite")
                ours, theirs = ours[finite], theirs[finite]
            if not np.isfinite(ours).all():
                raise Mismatch(f"output '{name}' has NaN or infinity where the reference has none")
            error, size = np.abs(ours - theirs), np.abs(theirs)
            finite_count += size.size
            worst = max(worst, float(error.max(initial=0)))
            with np.errstate(over="ignore"):
                error_squares += float(error @ error)
                squares += float(size @ size)
            if "relative_l2" not in limits:
                outside += int(np.count_nonzero(error > atol + limits["rtol"] * size))
        if not finite_count:
            self.unchecked.append(f"'{name}' has no finite value")
            return
        self.max_error = max(self.max_error or 0.0, worst)
        if squares and np.isfinite(error_squares / squares):
            self.relative_l2 = max(self.relative_l2, (error_squares / squares) ** 0.5)
        if outside:
            raise Distant(
                f"output '{name}' is off by up to {worst:.3g}; {outside} of {expected.size} values "
                f"are beyond rtol {limits['rtol']:.3g}, atol {atol:.3g}"
            )
        if "relative_l2" in limits and error_squares > limits["relative_l2"] ** 2 * squares:
            raise Distant(
                f"output '{name}' is off by up to {worst:.3g}; its relative L2 error is "
                f"{(error_squares / (squares or 1e-300)) ** 0.5:.3g}, "
                f"over {limits['relative_l2']:.3g}"
            )


def absolute_limit(tolerance: Tolerance, expected: Any) -> float:
    if "atol" in tolerance:
        return tolerance["atol"]
    return max(tolerance.get("atol_scale", 0) * _magnitude(expected.reshape(-1)), 1e-7)


def _magnitude(values: Any) -> float:
    """The upper quartile of the non-zero sizes, which a few huge values cannot inflate."""
    sizes = np.abs(values[:: values.size // _BLOCK | 1]).astype(np.float64)
    sizes = np.sort(sizes[(sizes > 0) & (sizes < 1e30)])
    return float(sizes[3 * sizes.size // 4]) if sizes.size else 0.0
