"""Name the choice with the most throughput inside a latency budget, and confirm it afresh."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from onnxbench.analysis import comparing, flags, wording
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.rows import Results
from onnxbench.benchmarks.throughput import choices
from onnxbench.benchmarks.throughput.choices import Serving
from onnxbench.runs.series import Series

_DOUBTS = {
    "unchecked": "its outputs are unchecked, so it may be fast because it is wrong",
    "client_bound": "the Python clients were its limit, so a native server may do better",
    "other_cpu": "other processes disturbed its samples",
    "high_variation": "its samples spread by over 10%",
    "fallback": "it ran only with fallback options",
    "guessed_dims": "its input sizes were guessed",
    "guessed_values": "an input that steers its work was guessed",
}


@dataclass(frozen=True)
class Field:
    """Choices that do the same work."""

    title: str
    measured: list[Serving[Series]]
    failed: list[Serving[Series]]

    def inside(self, budget_ms: float) -> list[Serving[Series]]:
        """Those that fit, the best first. The lower latency breaks a tie."""
        fitting = [choice for choice in self.measured if choice.fits(budget_ms)]
        return sorted(fitting, key=lambda choice: (-choice.throughput, choice.tail.median))

    def finalists(self, budget_ms: float) -> list[Serving[Series]]:
        return self.inside(budget_ms)[:2]


def fields(results: Results) -> Iterator[Field]:
    """One for each model, or for all variants, and for each size that is not the batch."""
    groups: dict[str, list[Serving[Series]]] = {}
    for each in choices.of(results.comparisons):
        groups.setdefault(each.rate.subject.group, []).append(each)
    for group in groups.values():
        models = wording.listing((choice.model.workload for choice in group), most=4)
        by_work: dict[str, list[Serving[Series]]] = {}
        for choice in group:
            work = choice.model.without(choice.model.batch_dimension)
            by_work.setdefault(work.size, []).append(choice)
        for sizes, rivals in by_work.items():
            measured = [choice for choice in rivals if choice.has_figures]
            failed = [choice for choice in rivals if not choice.has_figures]
            yield Field(f"{models} ({sizes})" if sizes else models, measured, failed)


def _error(choice: Serving[Series]) -> str:
    """For a variant other than the first: what its speed costs."""
    record = choice.rate.newest
    original = record["settings"].get("original")
    if original in (None, choice.rate.subject.workload):
        return ""
    error = next(iter(record["tables"].get("error", ())), {})
    said = []
    if error.get("relative_l2") is not None:
        said.append(f"a relative L2 error of {error['relative_l2']:.2g}")
    if error.get("top1_agreement") is not None:
        said.append(f"a top-1 agreement of {error['top1_agreement']:.1%}")
    if not error.get("finite", True):
        said.append("outputs that are NaN or infinite")
    hint = (
        "" if (record["inputs"] or {}).get("given") else ", on generated inputs and so only a hint"
    )
    found = f"it has {wording.listing(said)}{hint}" if said else "its error is unknown"
    return f" Speed alone chose this variant. Against {original} {found}."


def _why_not(choice: Serving[Series]) -> str:
    if not choice.has_figures:
        failed = next(series for series in choice.by_metric.values() if not series.values)
        return f"failed ({failed.status})"
    if not choice.is_sustained:
        return f"did not sustain its arrival rate, with {choice.speed}"
    return f"left the budget, with {choice.latency}"


def _doubts(choice: Serving[Series], budget_ms: float) -> str:
    raised = [*flags.of(choice.rate, set()), *choices.load_flags(choice.rate)]
    said = [text for flag, text in _DOUBTS.items() if flag in raised]
    tails = choice.tail.values.values()
    if over := sum(tail > budget_ms for tail in tails):
        said.insert(0, f"it was over the budget in {over} of {len(tails)} samples")
    return f" Beware: {'; '.join(said)}." if said else ""


def _left_out(field: Field) -> str:
    wrong = [choice.name for choice in field.failed if choice.rate.status == "wrong_output"]
    return f" Left out for wrong outputs: {wording.listing(wrong, most=3)}." if wrong else ""


def _passed_over(field: Field, budget_ms: float) -> str:
    """Choices that might have won with enough requests for a p95."""
    to_beat = max((choice.throughput for choice in field.inside(budget_ms)), default=0)
    hopeful = [
        choice.name
        for choice in field.measured
        if choice.is_sustained
        and choice.throughput > to_beat
        and choice.by_metric["latency_p95"].median <= budget_ms < choice.tail.median
    ]
    if not hopeful:
        return ""
    return (
        f" Passed over for a slowest request beyond the budget, with too few for a p95: "
        f"{wording.listing(hopeful, most=3)}. Raise `max_measure_s`."
    )


def _none_fits(field: Field, budget_ms: float) -> str:
    opening = f"{field.title}: none fits the latency budget of {budget_ms:,.12g} ms"
    if not field.measured:
        return f"{opening}, as no case has figures."
    if not (sustained := [choice for choice in field.measured if choice.is_sustained]):
        return f"{opening}, as no case sustains its arrival rate."
    nearest = min(sustained, key=lambda choice: choice.tail.median)
    doubts = _doubts(nearest, math.inf)
    return f"{opening}. The nearest is {nearest.name}, with {nearest.latency}.{doubts}"


def _none_holds(field: Field, fresh: list[Serving[Series]], budget_ms: float) -> str:
    fell = "; ".join(f"{choice.name} {_why_not(choice)}" for choice in fresh)
    said = (
        f"{field.title}: none is confirmed to fit the latency budget of {budget_ms:,.12g} ms. "
        f"The best did not hold up on fresh samples: {fell}."
    )
    if not (others := field.inside(budget_ms)[len(fresh) :]):
        return said + (_doubts(fresh[0], math.inf) if fresh[0].has_figures else "")
    return (
        f"{said} The next, which was not measured again, is {others[0].name}: {others[0].speed} "
        f"with {others[0].latency}.{_error(others[0])}{_doubts(others[0], budget_ms)}"
    )


def _run_off(best: Serving[Series], second: Serving[Series]) -> tuple[Serving[Series], str]:
    """The one to recommend, and why. Both are fresh, and inside the budget."""
    ties = bool(best.arrival_rate) and best.throughput == second.throughput
    other = second.name_after(best)
    if best.arrival_rate and not ties:
        return best, f"The runner-up, {other}, is offered less."
    theirs, ours = (choice.tail if ties else choice.item_rate for choice in (second, best))
    verdict = comparing.compare(theirs, ours).verdict
    measure = "in latency" if ties else "in throughput"
    if verdict == "worse":
        return second, (
            f"The first samples favoured {best.name_after(second)}, which did not hold up "
            f"{measure}: {best.speed} with {best.latency} on fresh ones."
        )
    rival = f"the runner-up, {other}, which has {second.latency if ties else second.speed}"
    return best, {
        "better": f"They confirm its lead {measure} over {rival}.",
        "equivalent": f"Its lead did not hold up: it is within 5% {measure} of {rival}.",
        "inconclusive": f"They do not confirm its lead {measure} over {rival}.",
        None: f"They are too few to confirm its lead {measure} over {rival}.",
    }[verdict]


def _decide(field: Field, budget_ms: float) -> str:
    finalists = field.finalists(budget_ms)
    if not finalists:
        return _none_fits(field, budget_ms)
    fresh = [choice.fresh for choice in finalists if choice.fresh]
    holding = [choice for choice in fresh if choice.fits(budget_ms)]
    basis = "on fresh samples"
    if len(fresh) < len(finalists):
        winner, basis = finalists[0], "in the samples that chose it"
        why = "No fresh samples confirm it, and the best of many rows flatters itself."
    elif not holding:
        return _none_holds(field, fresh, budget_ms)
    elif len(holding) == 2:
        winner, why = _run_off(*holding)
    elif len(fresh) == 1:
        winner, why = fresh[0], "No other choice fits."
    elif holding[0] is fresh[0]:
        winner, why = (
            fresh[0],
            f"The runner-up, {fresh[1].name_after(fresh[0])}, {_why_not(fresh[1])}.",
        )
    else:
        winner = fresh[1]
        favoured = fresh[0].name_after(winner)
        why = f"The first samples favoured {favoured}, which then {_why_not(fresh[0])}."
    return (
        f"For the most throughput within {budget_ms:,.12g} ms, run {winner.name}: "
        f"{winner.speed} with {winner.latency}, {basis}. {why}"
        f"{_error(winner)}{_doubts(winner, budget_ms)}"
    )


def finalists(budget_ms: float, results: Results) -> list[Series]:
    return [choice.rate for field in fields(results) for choice in field.finalists(budget_ms)]


def findings(results: Results, budget_ms: float) -> Iterator[Finding]:
    for field in fields(results):
        said = _decide(field, budget_ms) + _passed_over(field, budget_ms) + _left_out(field)
        # It states its own doubts, since no row has the fresh samples.
        yield Finding("What serves the most within the budget?", said, is_decision=True)
