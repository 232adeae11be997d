"""How two series are compared: who stands against whom, and by what ratio."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from typing import TypeVar

from onnxbench.analysis import intervals
from onnxbench.analysis.intervals import Ratio
from onnxbench.records import FLOOR
from onnxbench.runs import moments, optimizer
from onnxbench.runs.series import Series, conditions

S = TypeVar("S", bound=Series)
MEMORY_DRIFT = 1.02


def drift(series: Series) -> float:
    """Return the factor that it may move by between two runs of the same code."""
    return MEMORY_DRIFT if series.is_memory else intervals.DRIFT


def counterpart(series: Series, among: Sequence[S], implementation: str | None) -> S | None:
    """That implementation's series of the same metric, at the same thread count or the nearest."""
    found = [s for s in among if (s.implementation, s.metric) == (implementation, series.metric)]
    return min(found, key=lambda other: abs(other.threads - series.threads), default=None)


def baseline_of(series: Series, among: Sequence[S]) -> S | None:
    if series.role == FLOOR:
        return None
    baselines, crosses = series.plan.baselines, series.is_rival and not series.described.by_role
    name = (crosses and baselines.get("all")) or baselines[series.role]
    names = {each.implementation for each in among}
    return counterpart(series, among, optimizer.stand_in(name, series.optimizer, names))


def are_alike(first: Series, second: Series, same_model: bool = True) -> bool:
    """Both have figures, from the same hardware and, unless they are variants, the same work."""
    if not (first.described.ranked and optimizer.are_alike(first.optimizer, second.optimizer)):
        return False
    for series in (first, second):
        if min(series.values.values(), default=0) <= 0:  # a ratio needs positive values
            return False
    one, other = (conditions(series.records[0]) for series in (first, second))
    pairs = list(zip(one, other, strict=True))[: None if same_model else 1]
    return all(a == b or None in (a, b) for a, b in pairs)


def are_apart(first: Series, second: Series) -> bool:
    return moments.apart(first.moments, second.moments)


def _round_ratio(baseline: Series, candidate: Series, round_: int) -> float:
    """Of costs. Rivals that took turns are compared turn by turn."""
    records = [series.by_round[round_] for series in (baseline, candidate)]
    contests = [record.get("turns", {}).get("contest") for record in records]
    first, second = (
        record["metrics"][series.metric].get("turns")
        for record, series in zip(records, (baseline, candidate), strict=True)
    )
    if not (first and second and contests[0] and contests[0] == contests[1]):
        return candidate.costs[round_] / baseline.costs[round_]
    logs = (math.log(ours / theirs) for theirs, ours in zip(first, second, strict=False))
    return math.exp(statistics.median(logs) * (-1 if baseline.higher_is_better else 1))


def compare_costs(baseline: Series, candidate: Series, alpha: float | None = None) -> Ratio:
    """Candidate over baseline, turned so that lower is better. They must be alike."""
    alpha = alpha or max(baseline.alpha, candidate.alpha)  # that of the one with fewer rounds
    if are_apart(baseline, candidate):
        sides = (list(series.costs.values()) for series in (baseline, candidate))
        result = intervals.compare_apart(next(sides), next(sides), drift(baseline), alpha)
    else:
        rounds = sorted(baseline.costs.keys() & candidate.costs.keys())
        ratios = [_round_ratio(baseline, candidate, round_) for round_ in rounds]
        result = intervals.compare_rounds([1.0] * len(ratios), ratios, alpha)
    return result


def can_be_judged(baseline: Series, candidate: Series) -> bool:
    """Not if only one is lazy, so that they did different work, nor a tail of too few calls."""
    few_calls = baseline.has_few_calls or candidate.has_few_calls
    return baseline.lazy == candidate.lazy and not few_calls


def compare(baseline: Series, candidate: Series, alpha: float | None = None) -> Ratio:
    """Candidate over baseline, in the metric's own unit. They must be alike."""
    result = compare_costs(baseline, candidate, alpha)
    if not can_be_judged(baseline, candidate):
        result = result._replace(verdict=None)
    return result.inverted() if baseline.higher_is_better else result
