"""The regression gate. It passes only on evidence, and `judge_pair` alone says what that is.

A slowdown must show in an interval with Bonferroni's correction, which holds false alarms to 2.5%.
Passing takes every test, so a slowdown slips through no more often than its own interval errs.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic

from onnxbench.analysis import comparing, eligibility, intervals, pairing
from onnxbench.analysis.checks import Checks
from onnxbench.analysis.comparing import S
from onnxbench.analysis.eligibility import ErrorLimits, OutputError
from onnxbench.analysis.intervals import ALPHA, MIN_ROUNDS, Ratio
from onnxbench.runs import optimizer
from onnxbench.runs.outline import Gate
from onnxbench.runs.series import Series

PASSED, FAILED, NOTHING_JUDGED, COULD_NOT_TELL = 0, 1, 2, 4
_MEAN = "latency_mean"
_HAS_ERROR = "latency"
"""Each benchmark that measures a variant's error has this metric, which stands for the case."""
_LOOSE_RATIO, _LOOSE_HIGH = 1.10, 1.5
"""With no margin, a test still passes only if its ratio and its interval lie below these."""


class State(enum.Enum):
    CLEAR = "a slowdown is ruled out"
    REGRESSION = "the candidate is worse, or fails"
    OPEN = "more samples would tell"
    BLIND = "a figure or a check is missing"
    EXEMPT = "the baseline has nothing to hold the candidate to"


def fewest_rounds(tests: int, alpha: float = ALPHA) -> int:
    """With fewer, even losing every round would not be significant."""
    return max(math.ceil(math.log2(2 * tests / alpha)), MIN_ROUNDS)


def _are_variants(series: Series, baseline: Series) -> bool:
    return series.subject.workload != baseline.subject.workload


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
    is_error: bool = False
    """It holds a file's outputs to the first file's, whatever the metric of its series."""

    @property
    def is_of_variant(self) -> bool:
        """Whether it holds a later file against the first, on one implementation."""
        return _are_variants(self.series, self.baseline)

    @property
    def name(self) -> str:
        return self.series.subject.name if self.is_of_variant else self.series.implementation

    @property
    def baseline_name(self) -> str:
        return self.baseline.subject.name if self.is_of_variant else self.baseline.implementation


@dataclass(frozen=True)
class Standard:
    """What a candidate is held to."""

    tests: int
    """How many tests share the rate of false alarms."""
    limit: Callable[[Series], float | None]
    """The factor that a cost may grow by. With None, any verdict `worse` fails."""
    cost: Callable[[Series, Series, float], Ratio] = comparing.compare_costs
    """Takes the baseline, the candidate and an error rate."""
    metrics: Sequence[str] | None = None
    is_paired: bool = True
    """Whether both sides were measured in the same rounds."""

    def gates(self, metric: str) -> bool:
        return self.metrics is None or metric in self.metrics


def _without_figures(series: Series, baseline: Series) -> tuple[State, str]:
    name = baseline.subject.name if _are_variants(series, baseline) else baseline.implementation
    if series.stayed_in_cache and series.status == "unavailable":
        return State.BLIND, series.reason
    if baseline.values:
        return State.REGRESSION, f"{series.status} where {name} works: {series.reason}"
    if series.status == "wrong_output":
        return State.REGRESSION, f"{series.status}: {series.reason}"
    said = f"{name} is {baseline.status}: {baseline.reason}"
    always_declines = bool(baseline.entries) and all(
        entry["status"] == "unsupported" for entry in baseline.entries
    )
    if always_declines and series.status in ("ok", "unsupported"):
        return State.EXEMPT, said
    return State.BLIND, said


def _worse_in_kind(series: Series, baseline: Series) -> str | None:
    """Say how the candidate is worse whatever its speed, if it is."""
    fallbacks = [record["fallback"] for record in series.records if record.get("fallback")]
    if fallbacks and not any(record.get("fallback") for record in baseline.records):
        return f"it declines the model as it is, where the baseline works: {fallbacks[0]['reason']}"
    if _are_variants(series, baseline):  # each has its own reference, so `judge_error` tells
        return None
    return Checks.of(series).far_more_error_than(Checks.of(baseline))


def _lacking_evidence(series: Series, baseline: Series, standard: Standard) -> str | None:
    """Say why its figures could not clear the candidate, however good they are."""
    ours, theirs = Checks.of(series), Checks.of(baseline)
    if not ours.has_run:
        return "its outputs could not be checked"
    are_variants = _are_variants(series, baseline)
    if (further := ours.gaps - theirs.gaps) and not are_variants:
        return f"it is less checked than its baseline: {min(further)}"
    if series.mixed or baseline.mixed:
        return "its samples met different hardware or inputs"
    lacking = len(baseline.values) - len(series.values)
    # The first file goes on for as long as any of the later ones needs it.
    if standard.is_paired and (lacking < 0 or (lacking and not are_variants)):
        return "some of its rounds are missing"
    if guessed := series.guessed_values:
        name = min(guessed)
        return f"the input {name} steers the work, and was guessed; give --value {name}=VALUE"
    is_sized = (series.newest.get("inputs") or {}).get("sized_by_values")
    if are_variants and is_sized and not series.has_real_inputs:
        return "its work depends on the input's values, which were generated; give a --dataset"
    if series.is_memory and any(record.get("uncounted_memory") for record in series.records):
        return "a child process had ended before its memory could be counted"
    eager = (name for name, metric in series.plan.metrics.items() if not metric.deferrable)
    eager_times = [name for name in eager if series.plan.metrics[name].unit == series.unit]
    if series.lazy and not baseline.lazy and not any(map(standard.gates, eager_times)):
        return "it puts work off, which no gated metric would show"
    return None


def _is_ruled_out(cost: Ratio, strict: Ratio, limit: float | None) -> bool:
    if not cost.high:
        return False
    if limit:
        return cost.high <= limit
    if cost.verdict in ("better", "equivalent"):
        return True
    could_have_failed = strict.low is not None
    is_suspect = cost.ratio > (
        intervals.EQUIVALENT_WITHIN if cost.verdict == "worse" else _LOOSE_RATIO
    )
    return could_have_failed and not is_suspect and cost.high <= _LOOSE_HIGH


def _of_difference(series: Series, baseline: Series) -> tuple[State, str]:
    """A metric that is usually near 0 has no ratio, so only a change in kind can fail it."""
    if series.grows_without_bound and not baseline.grows_without_bound:
        said = f"its memory grows without bound, by {series.median:.3g} MiB in 1,000 calls"
        return State.REGRESSION, said
    if series.is_memory and not series.grows_without_bound:
        return State.CLEAR, "its memory does not keep growing"
    return State.EXEMPT, "it is a small difference of two measurements, and has no ratio"


def _of_few_calls(series: Series, baseline: Series, standard: Standard) -> tuple[State, str]:
    """A tail that the baseline is too slow ever to show is left to the mean, which has it."""
    fewest = baseline.described.fewest_calls
    never_enough = all(entry.get("single_calls", fewest) < fewest for entry in baseline.entries)
    if never_enough and _MEAN in series.plan.metrics and standard.gates(_MEAN):
        return State.EXEMPT, f"too few calls for this percentile; {_MEAN} is gated in its place"
    return State.BLIND, "too few calls for this percentile; raise `loop.measure_s`"


def judge_pair(series: S, baseline: S, standard: Standard) -> Test[S]:
    """Hold one metric of a candidate against its baseline. Only the last line can clear it."""
    if not (series.values and baseline.values):
        return Test(series, baseline, *_without_figures(series, baseline))
    if not optimizer.are_alike(baseline.optimizer, series.optimizer):
        reason = "the two are not known to have had their graph optimizers in the same state"
        return Test(series, baseline, State.BLIND, reason)
    if worse := _worse_in_kind(series, baseline):
        return Test(series, baseline, State.REGRESSION, worse)
    if not series.described.ranked:
        return Test(series, baseline, *_of_difference(series, baseline))
    if not comparing.are_alike(baseline, series, same_model=not _are_variants(series, baseline)):
        reason = "the two met different hardware, models or inputs, or a value is not positive"
        return Test(series, baseline, State.BLIND, reason)
    cost, limit = standard.cost(baseline, series, series.alpha), standard.limit(series)
    strict = standard.cost(baseline, series, series.alpha / standard.tests)
    if strict.low and (strict.low > limit if limit else strict.verdict == "worse"):
        return Test(series, baseline, State.REGRESSION, cost=strict)
    if lacking := _lacking_evidence(series, baseline, standard):
        return Test(series, baseline, State.BLIND, lacking, cost)
    if not cost.low:
        return Test(series, baseline, State.OPEN, "too few samples", cost)
    if series.has_few_calls or baseline.has_few_calls:
        if cost.low > (limit or intervals.EQUIVALENT_WITHIN):
            return Test(series, baseline, State.OPEN, cost=cost)
        return Test(series, baseline, *_of_few_calls(series, baseline, standard))
    state = State.CLEAR if _is_ruled_out(cost, strict, limit) else State.OPEN
    return Test(series, baseline, state, cost=cost)


def judge_error(series: S, first: S, gate: Gate) -> Test[S]:
    """Hold a later file's outputs to those of the first. Both must have figures."""
    error, limits = OutputError.of(series), ErrorLimits.of_gate(first, gate.config)
    allowed = f"The gate allows {limits}."
    if found := eligibility.beyond(error, limits):
        state, reason = State.REGRESSION, f"{found} {allowed}"
    elif not error.is_known:
        state = State.EXEMPT if gate.config.get("metrics") else State.BLIND
        reason = f"Its error against the first model is not known. {error.unknown}".strip()
    else:
        # The checks' tolerance is for each request. A limit that was set is for the whole set.
        worst = 0 if "max_error" in gate.config else error.worst_relative_l2 or 0
        state = State.REGRESSION if worst > limits.max_error else State.CLEAR
        reason = f"Its outputs have {error}. {allowed}"
    return Test(series, first, state, reason, is_error=True)


def status(tests: Sequence[Test[S]], planned: int = 0) -> int:
    """Return the exit status. It is 0 only if at least the planned number of tests was made."""
    states = {test.state for test in tests}
    if State.REGRESSION in states:
        return FAILED
    of_metrics = [test.state for test in tests if not test.is_error]
    if states - {State.CLEAR, State.EXEMPT} or len(of_metrics) < planned:
        return COULD_NOT_TELL
    return PASSED if State.CLEAR in of_metrics else NOTHING_JUDGED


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
        return status(self.tests, self.gate.tests)

    @property
    def is_undecided(self) -> bool:
        return self.status == COULD_NOT_TELL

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
    """Test every case, candidate and metric. A wrong output fails even an ungated metric."""
    limit = 1 + gate.margin_percent / 100 if gate.margin_percent else None
    standard = Standard(gate.tests, lambda _: limit, metrics=gate.metrics)
    pairs = [
        pair
        for among in comparisons
        for candidate in gate.candidates
        for pair in pairing.of_candidate(among, candidate)
    ]
    of_files = list(pairing.of_files(gate, comparisons))
    tests = [
        judge_error(series, first, gate)
        for series, first in of_files
        if series.metric == _HAS_ERROR and series.values and first.values
        if eligibility.original_of(series)
    ]
    tests += [
        judge_pair(series, baseline, standard)
        for series, baseline in (*pairs, *of_files)
        if standard.gates(series.metric) or series.status == "wrong_output"
    ]
    return Outcome(gate, comparisons, tests)
