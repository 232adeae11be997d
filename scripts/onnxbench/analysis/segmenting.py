"""Propose where a series changes its level, with the binary segmentation of ruptures."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from ruptures import Binseg
from ruptures.base import BaseCost

_WINDOW = 40
_PENALTY = 14.0


class _SquaredError(BaseCost):  # type: ignore[misc]
    """The cost `l2` of ruptures, from running sums. It leaves out a term that no cut changes."""

    model, min_size = "l2", 1

    def fit(self, signal: Any) -> _SquaredError:
        self.signal, self.sums = signal, [0.0, *itertools.accumulate(signal.ravel().tolist())]
        return self

    def error(self, start: int, end: int) -> float:
        return float(-((self.sums[end] - self.sums[start]) ** 2) / (end - start))


def _cuts(signal: Any, bounds: list[int]) -> list[int]:
    found: list[int] = []
    for start, end in itertools.pairwise([0, *bounds, len(signal)]):
        if end - start >= 4:
            search = Binseg(custom_cost=_SquaredError(), min_size=2, jump=1)
            found += [
                start + cut for cut in search.fit_predict(signal[start:end], pen=_PENALTY)[:-1]
            ]
    return found


def candidates(signal: Any) -> list[int]:
    """Return the indexes at which a new level may start. The noise of `signal` has a scale of 1.

    Short windows are searched first, since a search of the whole would miss a brief change.
    """
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(signal, 2, "reflect"), 5)
    local = np.median(windows, axis=1)
    tamed = local + np.clip(signal - local, -2, 2) - local[0]
    brief = _cuts(tamed, list(range(_WINDOW, len(signal), _WINDOW)))
    return sorted([*brief, *_cuts(tamed, brief)])
