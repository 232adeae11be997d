"""Read from a run whether a commit is slower than its baseline. The gate's own test says so."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from onnxbench.analysis import gate, wording
from onnxbench.analysis.gate import State
from onnxbench.runs.outline import Gate, Subject
from onnxbench.runs.run import Run
from onnxbench.runs.series import Series


@dataclass(frozen=True)
class Place:
    """What identifies the same row in the runs of different commits."""

    subject: Subject
    threads: int
    metric: str

    def __str__(self) -> str:
        threads = wording.count(self.threads, "thread")
        return f"{self.subject.benchmark} {self.subject}, {threads}, {self.metric}"


@dataclass(frozen=True)
class Slowdown:
    """A cost divided by the baseline's, so that above 1 is worse for any metric."""

    place: Place
    ratio: float
    low: float
    high: float
    is_slow: bool | None
    """Whether the slowdown is beyond the margin, or None if its interval allows both."""
    baseline_cost: float
    blind_spot: str
    """Why not even the baseline's own code could be called fast here, if it could not."""

    def __str__(self) -> str:
        return f"{self.ratio:.2f}x ({wording.interval(self.low, self.high)})"

    def leaning(self, margin_percent: float) -> bool | None:
        """Say whether the ratio is above the margin, or return None if its interval is too wide.

        The two ends are 1 and the whole slowdown, of which the margin is a third.
        """
        limit = 1 + margin_percent / 100
        if self.ratio > limit:
            return True if self.low > 1 else None
        return False if self.high < limit**3 else None


def _place(series: Series) -> Place:
    return Place(series.subject, series.threads, series.metric)


def _slowdown(test: gate.Test[Series], metrics: Sequence[str]) -> Slowdown | str:
    cost, baseline = test.cost, test.baseline
    if test.state is State.OPEN and not (cost and cost.low):
        return "too few samples for a verdict; give more --samples or a longer --time-budget"
    if test.reason or not (cost and cost.low and cost.high):
        return test.reason
    is_slow = {State.REGRESSION: True, State.CLEAR: False}.get(test.state)
    lenient = gate.Standard(1, lambda _: math.inf, metrics=metrics)
    blind_spot = gate.judge_pair(baseline, baseline, lenient).reason
    baseline_cost = statistics.median(baseline.costs.values())
    place = _place(test.series)
    return Slowdown(place, cost.ratio, cost.low, cost.high, is_slow, baseline_cost, blind_spot)


def of(
    run: Run, name: str, metrics: Sequence[str], margin_percent: float | None
) -> dict[Place, Slowdown | str]:
    """Return an implementation's slowdown at each place, or why it cannot be judged there."""
    tests = gate.judge(Gate([name], 1, margin_percent, metrics), run.comparisons).tests
    return {_place(test.series): _slowdown(test, metrics) for test in tests}


def failure(run: Run, name: str, place: Place | None = None) -> str | None:
    """Say why an implementation has no value at that place, or has no value at all."""
    own = [series for among in run.comparisons for series in among if series.implementation == name]
    own = [series for series in own if place in (None, _place(series))]
    if own and all(series.status != "ok" for series in own):
        return f"{own[0].status}: {own[0].reason}"
    return None
