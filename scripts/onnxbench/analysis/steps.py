"""Find steps and slow drift in one value for each run. docs/history.md describes the method."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from onnxbench.analysis.intervals import DIFFERENT_BEYOND, EQUIVALENT_WITHIN

RUNS_TO_CONFIRM = 3
_FREEDOM = 3
"""The noise is taken to follow Student's t with these degrees of freedom."""
_QUARTILE = 2.27
"""About three in four changes between runs are smaller than this many times its scale."""
_FOR_STEP, _FOR_SLOPE, _FOR_DRIFT = 8.0, 6.0, 12.0
"""The log likelihood ratios that confirm a step, a slope beside a step, and a drift."""
_IF_BRIEF = 12.0
"""Outliers can pass for a brief level, so it needs this much more, over its length."""
_LEAST_NOISE = 0.002
_REACH = 200
"""How many runs on each side of a step its levels are taken from."""
_NEARBY = 15
_NEAR_ENOUGH = (0.8, 0.9, 0.9, 1, 0.9, 0.9, 0.8)
"""A step is placed where its first run is most likely to be at most three runs away."""
_FEWEST_FOR_DRIFT = 12


@dataclass(frozen=True, order=True)
class Step:
    """`ratio` is the new level over the old, and `low` to `high` is its 95% interval."""

    index: int
    """The first run at the new level. For a drift, the run that `ratio` is reckoned from."""
    ratio: float
    low: float
    high: float
    earliest: int
    latest: int
    """Noise may leave the first run in doubt. It lies from `earliest` to `latest`."""


class _Fit(NamedTuple):
    coefficients: Any
    likelihood: float
    errors: Any


def _logs(values: Sequence[float]) -> Any:
    array = np.asarray(values, dtype=np.float64)
    if array.ndim != 1 or not (np.isfinite(array) & (array > 0)).all():
        raise ValueError("expected one positive, finite value for each run")
    return np.log(array)


def _noise(logs: Any) -> float:
    """Return the scale of the noise, from the changes between runs. A short series gets more."""
    typical = np.quantile(np.abs(np.diff(logs)), 0.75, method="lower") / _QUARTILE
    return max(float(typical) * (1 + 8 / len(logs)), _LEAST_NOISE)


def _likelihoods(residuals: Any) -> Any:
    return -(_FREEDOM + 1) / 2 * np.log1p(residuals**2 / _FREEDOM)


def _fit(signal: Any, guess: Any, *columns: Any) -> _Fit:
    """Fit a constant plus the columns by reweighted least squares, which outliers barely move."""
    design = np.column_stack([np.ones(len(signal)), *columns])
    residuals = signal - guess
    for _ in range(8):
        weighted = design.T * (_FREEDOM + 1) / (_FREEDOM + residuals**2)
        coefficients = np.linalg.solve(weighted @ design, weighted @ signal)
        residuals = signal - design @ coefficients
    variances = np.diag(np.linalg.inv(design.T @ design)) * (_FREEDOM + 3) / (_FREEDOM + 1)
    return _Fit(coefficients, float(_likelihoods(residuals).sum()), np.sqrt(variances))


def _sized(fit: _Fit, noise: float, index: int, earliest: int, latest: int) -> Step:
    size, reach = fit.coefficients[1] * noise, 1.96 * fit.errors[1] * noise
    ratio, low, high = (math.exp(size + side * reach) for side in (0, -1, 1))
    return Step(index, ratio, low, high, earliest, latest)


def _two_levels(signal: Any, cut: int) -> tuple[_Fit, Any]:
    """Fit a step at `cut`, on a slope if there clearly is one. Also return the old level."""
    runs = np.arange(len(signal))
    is_after = runs >= cut
    guess = np.where(is_after, np.median(signal[cut:]), np.median(signal[:cut]))
    level = _fit(signal, guess, is_after)
    if len(signal) >= _FEWEST_FOR_DRIFT:
        sloped = _fit(signal, guess, is_after, runs)
        sloped = sloped._replace(likelihood=sloped.likelihood - _FOR_SLOPE)
        if sloped.likelihood > level.likelihood:
            return sloped, sloped.coefficients[0] + sloped.coefficients[2] * runs
    return level, level.coefficients[0]


def _judged(logs: Any, noise: float, start: int, cut: int, end: int) -> tuple[float, Step]:
    """Place a step between its neighbours. It is confirmed if the number with it is positive."""
    noise = max(noise, 0.7 * _noise(logs[max(cut - _NEARBY, 0) : cut + _NEARBY]))
    start, end = max(start, cut - _REACH), min(end, cut + _REACH)
    signal = logs[start:end] / noise
    fit, old = _two_levels(signal, cut - start)
    for_old = _likelihoods(signal - old) - _likelihoods(signal - old - fit.coefficients[1])
    support = np.cumsum(for_old)[:-1]
    chances = np.exp(support - support.max())
    cut = 1 + int(np.argmax(np.convolve(chances, _NEAR_ENOUGH)[3:-3]))
    earliest, latest = 1 + np.searchsorted(np.cumsum(chances) / chances.sum(), (0.02, 0.98))
    fit, _ = _two_levels(signal, cut)
    step = _sized(
        fit, noise, start + cut, start + min(int(earliest), cut), start + max(int(latest), cut)
    )
    flat = _fit(signal, np.median(signal))
    line = _fit(signal, signal, np.arange(len(signal)))
    surplus = min(
        fit.likelihood - flat.likelihood - _FOR_STEP - _IF_BRIEF / min(cut, len(signal) - cut),
        fit.likelihood - line.likelihood,
    )
    votes = min(np.sign(for_old[:cut]).sum(), -np.sign(for_old[cut:]).sum())
    if votes < RUNS_TO_CONFIRM:
        return -_FOR_STEP, step
    if max(step.ratio, 1 / step.ratio) < DIFFERENT_BEYOND:
        return min(surplus, 0.0), step
    return surplus, step


def find_steps(values: Sequence[float]) -> list[Step]:
    """Return the confirmed steps in one positive value for each run, oldest first.

    A step is at least 2%, and has at least three runs on each side. A steady drift is no step.
    """
    from onnxbench.analysis import segmenting

    logs = _logs(values)
    if len(logs) < 2 * RUNS_TO_CONFIRM:
        return []
    noise = _noise(logs)
    judge = cache(lambda start, cut, end: _judged(logs, noise, start, cut, end))
    bounds = [0, *segmenting.candidates(logs / noise), len(logs)]
    while True:
        judged = []
        for place in range(1, len(bounds) - 1):
            judged.append(judge(*bounds[place - 1 : place + 2]))
            bounds[place] = judged[-1][1].index
        if all(surplus > 0 for surplus, _ in judged):
            return [step for _, step in judged]
        del bounds[1 + judged.index(min(judged))]


def _without(steps: Sequence[Step], logs: Any) -> Any:
    levels = np.zeros(len(logs))
    for step in steps:
        levels[step.index :] += math.log(step.ratio)
    return logs - levels


def find_drift(values: Sequence[float], steps: Sequence[Step]) -> Step | None:
    """Return a steady change of at least 5% up to the last run, which `steps` do not explain."""
    logs, found = _without(steps, _logs(values)), []
    length = len(logs)
    while length >= _FEWEST_FOR_DRIFT:
        start, noise = len(logs) - length, _noise(logs[-length:])
        signal = logs[start:] / noise
        line = _fit(signal, np.median(signal), np.linspace(0, 1, length))
        drift = _sized(line, noise, start, start + 1, len(logs) - 1)
        if max(drift.ratio, 1 / drift.ratio) >= EQUIVALENT_WITHIN:
            found.append((line.likelihood - _fit(signal, np.median(signal)).likelihood, drift))
        length //= 2
    return max(found)[1] if found and max(found)[0] > _FOR_DRIFT else None


def last_jump(values: Sequence[float], steps: Sequence[Step]) -> float | None:
    """Return the last value over the level before it, if it is far beyond the noise."""
    logs = _without(steps, _logs(values))[-2 * _NEARBY :]
    if len(logs) < 2:
        return None
    size = float(logs[-1] - np.median(logs[:-1][-_NEARBY:]))
    noise = _noise(logs[:-1]) if len(logs) > RUNS_TO_CONFIRM else 0.05
    return math.exp(size) if abs(size) > max(6 * noise, math.log(1.1)) else None
