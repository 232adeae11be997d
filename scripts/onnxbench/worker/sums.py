"""The sums from which every figure of a comparison follows. They add up over many calls."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from onnxbench.contracts.reference import Tolerance

_BLOCK = 1 << 16


@dataclass
class Sums:
    """Sums over one part of an output. `our` values are judged, and `their` values are right."""

    values: int = 0
    """How many quantities were compared. Labels count as `answers`."""
    error_squares: float = 0.0
    our_squares: float = 0.0
    their_squares: float = 0.0
    products: float = 0.0
    largest_error: float = 0.0
    outside: int = 0
    """How many lie beyond the tolerance, if one was given."""
    not_finite: int = 0
    """How many of ours are NaN or infinite where theirs are not."""
    undefined: int = 0
    """How many of theirs are NaN or infinite, and so were not compared."""
    undefined_differing: int = 0
    answers: int = 0
    same_answers: int = 0
    our_detections: int = 0
    their_detections: int = 0
    paired_detections: int = 0

    def add(self, other: Sums) -> None:
        for name, theirs in vars(other).items():
            ours = getattr(self, name)
            setattr(self, name, max(ours, theirs) if name == "largest_error" else ours + theirs)

    @property
    def relative_l2(self) -> float | None:
        """The relative L2 error, or None if all of the reference's values are zero."""
        if not self.their_squares:
            return None
        return float((self.error_squares / self.their_squares) ** 0.5)

    @property
    def cosine(self) -> float:
        norms = self.our_squares**0.5 * self.their_squares**0.5
        return float(np.clip(self.products / norms, -1, 1)) if norms else 0.0


def of_answers(ours: Any, theirs: Any) -> Sums:
    return Sums(answers=theirs.size, same_answers=int(np.count_nonzero(ours == theirs)))


def of_values(ours: Any, theirs: Any, limits: tuple[float, float] | None = None) -> Sums:
    """Compare two flat arrays, a block at a time. `limits` are a relative and an absolute one."""
    sums = Sums()
    wide = np.complex128 if "c" in (ours.dtype.kind, theirs.dtype.kind) else np.float64
    for start in range(0, theirs.size, _BLOCK):
        got, expected = (each[start : start + _BLOCK].astype(wide) for each in (ours, theirs))
        defined, finite = np.isfinite(expected), np.isfinite(got)
        if not (defined.all() and finite.all()):
            same = (got == expected) | (np.isnan(got) & np.isnan(expected))
            sums.undefined += int(np.count_nonzero(~defined))
            sums.undefined_differing += int(np.count_nonzero(~defined & ~same))
            sums.not_finite += int(np.count_nonzero(defined & ~finite))
            got, expected = got[defined & finite], expected[defined & finite]
        with np.errstate(over="ignore", invalid="ignore"):
            error = np.abs(got - expected)
            sums.error_squares += float(error @ error)
            sums.our_squares += float(np.vdot(got, got).real)
            sums.their_squares += float(np.vdot(expected, expected).real)
            sums.products += float(np.vdot(got, expected).real)
        sums.values += error.size
        sums.largest_error = max(sums.largest_error, float(error.max(initial=0)))
        if limits:
            sums.outside += int(np.count_nonzero(error > limits[1] + limits[0] * np.abs(expected)))
    return sums


def absolute_limit(tolerance: Tolerance, expected: Any) -> float:
    """Return `atol`, or else `atol_scale` of the typical size, so that zeros cannot pass."""
    if "atol" in tolerance:
        return tolerance["atol"]
    return max(tolerance.get("atol_scale", 0) * _magnitude(expected.reshape(-1)), 1e-7)


def _magnitude(values: Any) -> float:
    """Return the upper quartile of the non-zero sizes, which a few huge values cannot inflate."""
    sizes = np.abs(values[:: values.size // _BLOCK | 1]).astype(np.float64)
    sizes = np.sort(sizes[(sizes > 0) & (sizes < 1e30)])
    return float(sizes[3 * sizes.size // 4]) if sizes.size else 0.0
