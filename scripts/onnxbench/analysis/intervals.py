"""Distribution-free intervals, and the verdicts that they allow. docs/statistics.md says why."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

MIN_ROUNDS = 6
ALPHA = 0.05
DIFFERENT_BEYOND = 1.02
EQUIVALENT_WITHIN = 1.05
DRIFT = 1.4
"""What the times of unchanged code may move by between two stretches of a noisy machine."""
_EXACT_UP_TO = 200
_ALL_PAIRS_UP_TO = 2000


class Ratio(NamedTuple):
    """Candidate over baseline. With too few rounds, all but `ratio` are None."""

    ratio: float
    low: float | None
    high: float | None
    verdict: str | None

    def inverted(self) -> Ratio:
        """The same judgement, for a quantity that is the reciprocal of the one compared."""
        low, high = (bound and 1 / bound for bound in (self.high, self.low))
        return Ratio(1 / self.ratio, low, high, self.verdict)


def _logs(values: Sequence[float]) -> Any:
    array = np.asarray(values, dtype=np.float64)
    if array.ndim != 1 or not array.size or not (np.isfinite(array) & (array > 0)).all():
        raise ValueError("expected one positive, finite value for each round")
    return np.log(array)


def _normal_quantile(share: float) -> float:
    from scipy.special import ndtri

    return float(ndtri(share))


@cache
def _signed_rank_cut(n: int, alpha: float) -> int:
    """How many Walsh averages lie outside the interval at each end; -1 if there is none.

    SciPy tests with this distribution but does not publish its quantiles. The tests hold the
    result against `scipy.stats.wilcoxon`.
    """
    if n > _EXACT_UP_TO:
        spread = math.sqrt(n * (n + 1) * (2 * n + 1) / 24)
        return math.floor(n * (n + 1) / 4 + _normal_quantile(alpha / 2) * spread - 0.5)
    chances = np.ones(1)
    for rank in range(1, n + 1):
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    return int(np.searchsorted(np.cumsum(chances), alpha / 2, side="right")) - 1


def _verdict(low: float, high: float, beyond: float) -> str:
    if low >= 1 / EQUIVALENT_WITHIN and high <= EQUIVALENT_WITHIN:
        return "equivalent"
    return "worse" if low > beyond else "better" if high < 1 / beyond else "inconclusive"


def _sign_interval(values: Any, alpha: float) -> tuple[float, float]:
    from scipy.special import bdtr

    ordered, n = np.sort(values), len(values)
    cut = int(np.searchsorted(bdtr(np.arange(n // 2), n, 0.5), alpha / 2, side="right")) - 1
    return float(ordered[cut]), float(ordered[-1 - cut])


def median_interval(values: Sequence[float]) -> tuple[float | None, float | None]:
    """A 95% interval for the median over processes, from their order statistics."""
    return _sign_interval(values, ALPHA) if len(values) >= MIN_ROUNDS else (None, None)


def compare_rounds(
    baseline: Sequence[float], candidate: Sequence[float], alpha: float = ALPHA
) -> Ratio:
    """Compare rivals that ran in interleaved rounds: one value per round, lower is better.

    The ratio is the Hodges-Lehmann estimate over the rounds' log ratios. `better` and `worse`
    need its interval to lie wholly beyond 2%; an interval within 5% is `equivalent`.
    """
    if len(baseline) != len(candidate):
        raise ValueError(f"{len(baseline)} baseline rounds against {len(candidate)} candidate ones")
    differences = _logs(candidate) - _logs(baseline)
    n = len(differences)
    if n > _ALL_PAIRS_UP_TO:  # all pairs would not fit in memory, and add little by now
        centre, bounds = np.median(differences), _sign_interval(differences, alpha)
    else:
        walsh = np.sort(np.add.outer(differences, differences)[np.triu_indices(n)] / 2)
        centre, cut = np.median(walsh), _signed_rank_cut(n, alpha)
        if n < MIN_ROUNDS or cut < 0:
            return Ratio(math.exp(centre), None, None, None)
        bounds = walsh[cut], walsh[-1 - cut]
    low, high = map(math.exp, bounds)
    return Ratio(math.exp(centre), low, high, _verdict(low, high, DIFFERENT_BEYOND))


def compare_apart(
    baseline: Sequence[float],
    candidate: Sequence[float],
    drift: float = DRIFT,
    alpha: float = ALPHA,
    fewest: int = MIN_ROUNDS,
) -> Ratio:
    """Compare rivals that were not interleaved. The factor `drift` widens the interval."""
    first, second = (_logs(v)[:: len(v) // _ALL_PAIRS_UP_TO + 1] for v in (baseline, candidate))
    shifts = np.sort(np.subtract.outer(second, first), axis=None)
    n, m, ratio = len(first), len(second), math.exp(np.median(shifts))
    if min(n, m) < fewest:
        return Ratio(ratio, None, None, None)
    spread = math.sqrt(n * m * (n + m + 1) / 12)  # of Mann-Whitney's U
    cut = max(math.floor(n * m / 2 + _normal_quantile(alpha / 2) * spread - 0.5), 0)
    low, high = math.exp(shifts[cut]) / drift, math.exp(shifts[-1 - cut]) * drift
    return Ratio(ratio, low, high, _verdict(low, high, 1.0))


def rounds_to_settle(result: Ratio, rounds: int, drift: float = 1.0) -> int | None:
    """About how many interleaved rounds would give an inconclusive ratio a verdict.

    `drift` is the factor that its interval was widened by, which interleaving does away with.
    """
    if result.verdict != "inconclusive" or not result.low or not result.high:
        return None
    size, reach = abs(math.log(result.ratio)), math.log(result.high / result.low / drift**2) / 2
    room = max(size - math.log(DIFFERENT_BEYOND), math.log(EQUIVALENT_WITHIN) - size)
    return rounds_for(rounds, reach, room)


def rounds_for(rounds: int, reach: float, room: float) -> int:
    """About how many rounds would shrink an interval's half-width from `reach` to `room`."""
    needed = max(math.ceil(rounds * (reach / room) ** 2), rounds + 2)
    step = 10 ** max(len(str(needed)) - 2, 0)
    return int(math.ceil(needed / step) * step)
