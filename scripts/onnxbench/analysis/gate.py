"""A regression gate over one run. Bonferroni's correction holds its false alarms to 2.5%."""

from __future__ import annotations

import enum
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic

from onnxbench.analysis import comparing, intervals
from onnxbench.analysis.comparing import S
from onnxbench.analysis.intervals import ALPHA, MIN_ROUNDS, Ratio
from onnxbench.runs.outline import Gate
from onnxbench.runs.series import Series

PASSED, FAILED, NOTHING_JUDGED, COULD_NOT_TELL = 0, 1, 2, 4


class State(enum.Enum):
    CLEAR = "a slowdown is ruled out"
    REGRESSION = "the candidate is worse, or fails"
    OPEN = "more samples would tell"
    BLIND = "a figure or a check is missing"
    EXEMPT = "nothing can be compared, and nothing is amiss"


def fewest_rounds(tests: int, alpha: float = ALPHA) -> int:
    """With fewer, even losing every round would not be significant."""
    return max(math.ceil(math.log2(2 * tests / alpha)), MIN_ROUNDS)


@dataclass(frozen=True)
class Test(Generic[S]):
    """One metric of a candidate, against its baseline."""

    series: S
    baseline: S
    state: State
    reason: str = ""
    """Why it has its state, unless its cost says that."""
    cost: Ratio | None = None
    """Its cost over the baseline's."""


def _is_unchecked(series: Series) -> bool:
    """Whether a check could not run. Outputs that prove nothing, such as random ones, did run."""
    if series.is_checked:
        return False
    checks = [check for record in series.records for check in record.get("checks", {}).items()]
    return not checks or any(
        "max_error" not in check for name, check in checks if name != "weights"
    )


def _without_figures(series: Series, baseline: Series) -> tuple[State, str]:
    name = baseline.implementation
    if baseline.values:
        return State.REGRESSION, f"{series.status} where {name} works: {series.reason}"
    if series.status == "wrong_output":
        return State.REGRESSION, f"{series.status}: {series.reason}"
    is_exempt = baseline.status == "unsupported" and series.status not in ("crashed", "timed_out")
    state = State.EXEMPT if is_exempt else State.BLIND
    return state, f"{name} is {baseline.status}: {baseline.reason}"


def _judge(series: S, baseline: S, gate: Gate) -> Test[S]:
    if not (series.values and baseline.values):
        return Test(series, baseline, *_without_figures(series, baseline))
    if not comparing.are_alike(baseline, series):
        return Test(series, baseline, State.BLIND, "the two met different hardware or inputs")
    if not comparing.can_be_judged(baseline, series):
        return Test(series, baseline, State.EXEMPT, "too few calls, or only one side is lazy")
    # One false alarm fails a gate, so an alarm is corrected for the number of tests. Passing takes
    # every test, so a slowdown slips through no more often than its own interval errs.
    cost, margin = comparing.compare_costs(baseline, series), gate.margin_percent
    strict = comparing.compare_costs(baseline, series, series.alpha / gate.tests)
    if not (cost.low and cost.high):
        return Test(series, baseline, State.OPEN, "too few samples", cost)
    if strict.low and (strict.low > 1 + margin / 100 if margin else strict.verdict == "worse"):
        return Test(series, baseline, State.REGRESSION, cost=strict)
    if _is_unchecked(series):
        return Test(series, baseline, State.BLIND, "its outputs could not be checked", cost)
    if margin:
        is_open = cost.high > 1 + margin / 100
    else:  # while it could not have failed
        is_open = not strict.low and cost.verdict not in ("better", "equivalent")
    return Test(series, baseline, State.OPEN if is_open else State.CLEAR, cost=cost)


def tests(among: Sequence[S], gate: Gate) -> Iterator[Test[S]]:
    """Judge one comparison. A wrong output fails the gate even on a metric that is not gated."""
    for series in among:
        is_gated = series.metric in (gate.metrics or [series.metric])
        is_candidate = series.plan.ranked and series.implementation in gate.candidates
        if is_candidate and (is_gated or series.status == "wrong_output"):
            baseline = comparing.baseline_of(series, among)
            if baseline and baseline.implementation != series.implementation:
                yield _judge(series, baseline, gate)


def _round_s(among: Sequence[Series]) -> float:
    """Return how long one round of a comparison took."""
    spans: dict[object, list[float]] = {}
    for record in (record for series in among for record in series.records):
        key = record.get("turns", {}).get("contest") or record["started_at"]
        spans.setdefault(key, []).extend((record["started_at"], record["ended_at"]))
    rounds = max(len(series.records) for series in among)
    return sum(max(span) - min(span) for span in spans.values()) / max(rounds, 1)


@dataclass(frozen=True)
class Outcome(Generic[S]):
    gate: Gate
    comparisons: Sequence[Sequence[S]]
    tests: Sequence[Test[S]]

    def having(self, state: State) -> list[Test[S]]:
        return [test for test in self.tests if test.state is state]

    @property
    def status(self) -> int:
        """The exit status."""
        if self.having(State.REGRESSION):
            return FAILED
        if self.having(State.BLIND) or self.having(State.OPEN):
            return COULD_NOT_TELL
        return PASSED if self.having(State.CLEAR) else NOTHING_JUDGED

    def _rounds_to_settle(self, test: Test[S]) -> int:
        fewest, cost = fewest_rounds(self.gate.tests, test.series.alpha), test.cost
        if not (cost and cost.low and cost.high):
            return fewest
        bound = math.log(1 + (self.gate.margin_percent or 0) / 100)
        reach = math.log(cost.high / cost.low) / 2
        room = max(abs(bound - math.log(cost.ratio)), 1e-3)
        needed = intervals.rounds_for(len(test.series.values), reach, room)
        return max(needed, fewest) if cost.low > 1 else needed

    def to_settle(self) -> tuple[int, float]:
        """Estimate the samples that the open tests need, and the further seconds of measuring."""
        most, more_s = 0, 0.0
        for among in self.comparisons:
            own = [t for t in self.having(State.OPEN) if t.series.subject == among[0].subject]
            if needed := max(map(self._rounds_to_settle, own), default=0):
                most = max(most, needed)
                more_s += max(needed - len(own[0].series.values), 0) * _round_s(among)
        return most, more_s


def judge(gate: Gate, comparisons: Sequence[Sequence[S]]) -> Outcome[S]:
    return Outcome(
        gate, comparisons, [test for among in comparisons for test in tests(among, gate)]
    )
