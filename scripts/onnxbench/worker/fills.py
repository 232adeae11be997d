"""Find the values with which a model masks an output, such as -inf, -65504 or -10000.

Which positions are filled changes with every input, so they are looked for in each output.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

# For each sign: the sizes from which values are tried as fills. Pixels can count thousands.
_LIMITS = {-1: (9e2, 9e3, 6e4, 9e7, 1e30), 1: (6e4, 9e7, 1e30)}
_GAP = 10
_LARGEST_FLOAT16, _HUGE = 65504, 1e30
_NO_SHARE_IN_A_SOFTMAX = 20


@dataclass(frozen=True)
class Fills:
    where: Any
    edge: float
    """A value of this size, with the fill's sign, masks as well as the fill does."""


def _is_one_constant(sizes: Any, largest_real: float) -> bool:
    """Say whether these are one constant. An additive mask leaves the real values on top of it."""
    least = float(sizes.min())
    cluster = sizes[sizes <= 1.5 * least]
    if float(cluster.max()) - least > 2 * largest_real + 0.01 * least:
        return False
    usual = (_LARGEST_FLOAT16, 10.0 ** round(math.log10(least)))
    return cluster.size > 1 or least >= _HUGE or any(abs(least / u - 1) < 0.01 for u in usual)


def _of_sign(values: Any, sign: int, is_open: Any) -> Any:
    for limit in _LIMITS[sign]:
        beyond = is_open & (sign * values >= limit)
        if not beyond.any():
            break
        sizes = np.abs(values[beyond]).astype(np.float64)
        largest_real = float(np.abs(values[is_open & ~beyond]).max(initial=0))
        if sizes.min() >= _GAP * largest_real and _is_one_constant(sizes, largest_real):
            return beyond
    return False


def find(values: Any) -> Fills | None:
    """Return the infinities, and the constants that lie far beyond all other values."""
    if values.dtype.kind != "f" or not values.size:
        return None
    if -_LIMITS[-1][0] < float(values.min()) and float(values.max()) < _LIMITS[1][0]:
        return None
    values = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
    finite, where = np.isfinite(values), np.isinf(values)
    for sign in _LIMITS:
        where = where | _of_sign(values, sign, finite & ~where)
    if not where.any():
        return None
    edge = 2 * float(np.abs(values[finite & ~where]).max(initial=0)) + _NO_SHARE_IN_A_SOFTMAX
    least = float(np.abs(values[where]).min())
    if least < _LIMITS[-1][1]:  # a mere -1000 may be a measurement, so it has to stay about that
        edge = max(edge, 0.9 * least)
    return Fills(where, min(edge, least))
