"""Name the choice with the most throughput inside a latency budget, and confirm it afresh."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from onnxbench.analysis import answers, comparing, eligibility, flags, wording
from onnxbench.analysis.eligibility import ErrorLimits, OutputError
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.rows import Results
from onnxbench.benchmarks.throughput import choices
from onnxbench.benchmarks.throughput.choices import Serving
from onnxbench.runs.series import Series

_DOUBTS = {
    "near_capacity": "it runs near its capacity, where a little more load multiplies the latency",
    "client_bound": "the Python clients were its limit, so a native server may do better",
    "other_cpu": "other processes disturbed its samples",
    "high_variation": "its samples spread by over 10%",
    "fallback": "it ran only with fallback options",
    "guessed_dims": "its input sizes were guessed",
}
_PLAIN_ROOM = 2
"""A choice has plain room if the budget would hold this many times its worst latency."""


@dataclass(frozen=True)
class Field:
    """Choices that do the same work."""

    title: str
    rivals: list[Serving[Series]]
    limits: ErrorLimits

    @cached_property
    def eligible(self) -> list[Serving[Series]]:
        return [c for c in self.rivals if not eligibility.objection(c.evidence, self.limits)]

    @cached_property
    def no_promise(self) -> str | None:
        """Why these samples cannot tell what the user's own load would take, if they cannot."""
        rates = [choice.rate for choice in self.rivals if choice.has_figures]
        if guessed := sorted({name for rate in rates for name in rate.guessed_values}):
            options = " ".join(f"--value {name}=VALUE" for name in guessed)
            return f"a guessed input steers the work. Give {options}"
        if any("short_load" in choices.load_flags(rate) for rate in rates):
            return "an earlier release measured loads that were too short. Measure again"
        return None

    def inside(self, budget_ms: float) -> list[Serving[Series]]:
        """Return the choices that fit, the best first. The lower latency breaks a tie."""
        fitting = [c for c in self.eligible if c.fits(budget_ms) and not self.no_promise]
        return sorted(fitting, key=lambda choice: (-choice.throughput, choice.tail.median))

    def finalists(self, budget_ms: float) -> list[Serving[Series]]:
        """Return the best two, and the best with plain room in case both then leave the budget."""
        best, roomy = self.inside(budget_ms)[:2], self.inside(budget_ms / _PLAIN_ROOM)[:1]
        return best + [choice for choice in roomy if choice not in best]


def fields(results: Results) -> Iterator[Field]:
    """Yield a field for each model, or for all variants, at each size other than the batch."""
    limits = ErrorLimits.of(results.run.manifest["config"])
    groups: dict[str, list[Serving[Series]]] = {}
    for each in choices.of(results.comparisons):
        groups.setdefault(each.rate.subject.group, []).append(each)
    for group in groups.values():
        models = wording.listing((choice.model.name for choice in group), most=4)
        by_work: dict[str, list[Serving[Series]]] = {}
        for choice in group:
            work = choice.model.without(choice.model.batch_dimension)
            by_work.setdefault(work.size, []).append(choice)
        for sizes, rivals in by_work.items():
            yield Field(f"{models} ({sizes})" if sizes else models, rivals, limits)


def _error(choice: Serving[Series]) -> str:
    """For a variant other than the first: what its speed costs."""
    if not (original := eligibility.original_of(choice.rate)):
        return ""
    error, said = OutputError.of(choice.rate), []
    if error.relative_l2 is not None:
        said.append(f"a relative L2 error of {error.relative_l2:.2g}")
    if error.top1_agreement is not None:
        said.append(f"a top-1 agreement of {error.top1_agreement:.1%}")
    is_real = (choice.rate.newest["inputs"] or {}).get("given")
    hint = "" if is_real else ", on generated inputs and so only a hint"
    return f" Against {original} it has {wording.listing(said)}{hint}."


def _why_not(fresh: Serving[Series], field: Field, budget_ms: float) -> str | None:
    """Say how a finalist's fresh samples fail to confirm it, if they do."""
    if objection := eligibility.objection(fresh.evidence, field.limits):
        return f"was left out ({str(objection).removesuffix('.')})"
    if not fresh.is_sustained:
        return f"did not sustain its arrival rate, with {fresh.speed}"
    if not fresh.fits(budget_ms):
        return f"left the budget, with {fresh.latency}"
    fewest = fresh.by_metric["latency_p95"].described.fewest_calls
    if fresh.requests < fewest and not fresh.fits(budget_ms / _PLAIN_ROOM):
        requests = wording.count(fresh.requests, "request")
        return f"came too near the budget to be judged on {requests} (raise `max_measure_s`)"
    return None


def _doubts(choice: Serving[Series]) -> str:
    raised = [*flags.of(choice.rate, set()), *choices.load_flags(choice.rate)]
    said = [text for flag, text in _DOUBTS.items() if flag in raised]
    return f" Warning: {'; '.join(said)}." if said else ""


def _passed_over(field: Field, budget_ms: float) -> str:
    """Name the best choice whose row in the tables looks as if it should have won."""
    to_beat = max((choice.throughput for choice in field.inside(budget_ms)), default=0)
    hopeful = [
        choice
        for choice in field.eligible
        if choice.is_sustained
        and choice.throughput > to_beat
        and choice.by_metric["latency_p95"].median <= budget_ms
    ]
    if not hopeful:
        return ""
    best = max(hopeful, key=lambda choice: choice.throughput)
    remedy = " Raise `max_measure_s`." if best.by_metric["latency_p95"].has_few_calls else ""
    return f" {best.name} may not keep the budget, with {best.latency}.{remedy}"


def _none_fits(field: Field, budget_ms: float) -> str:
    opening = f"{field.title}: none fits the latency budget of {budget_ms:,.12g} ms"
    if not any(choice.has_figures for choice in field.rivals):
        return f"{opening}, as no case has figures."
    if not field.eligible:
        return f"{field.title}: nothing is recommended, as every choice is left out."
    if not (sustained := [choice for choice in field.eligible if choice.is_sustained]):
        return f"{opening}, as no case sustains its arrival rate."
    nearest = min(sustained, key=lambda choice: choice.worst_ms)
    return f"{opening}. The nearest is {nearest.name}, with {nearest.latency}.{_doubts(nearest)}"


def _none_holds(field: Field, fell: list[str], budget_ms: float) -> str:
    said = f"{field.title}: none is confirmed to fit the latency budget of {budget_ms:,.12g} ms."
    if fell:
        said += f" The best did not hold up on fresh samples: {'; '.join(fell)}."
    if not (other := next((c for c in field.inside(budget_ms) if not c.fresh), None)):
        return said
    return (
        f"{said} The next, which was not measured again, is {other.name}: {other.speed} "
        f"with {other.latency}.{_error(other)}{_doubts(other)}"
    )


def _run_off(best: Serving[Series], second: Serving[Series]) -> tuple[Serving[Series], str]:
    """Return the choice to recommend, and why. Both are fresh, and inside the budget."""
    ties = bool(best.arrival_rate) and best.throughput == second.throughput
    other = second.name_after(best)
    if best.arrival_rate and not ties:
        return best, f"The runner-up, {other}, is offered less."
    theirs, ours = (choice.tail if ties else choice.item_rate for choice in (second, best))
    result = comparing.compare(theirs, ours)
    measure = "in latency" if ties else "in throughput"
    if result.verdict == "worse":
        return second, (
            f"The first samples favoured {best.name_after(second)}, which did not hold up "
            f"{measure}: {best.speed} with {best.latency} on fresh ones."
        )
    rival = f"the runner-up, {other}, which has {second.latency if ties else second.speed}"
    said = {
        "better": f"They confirm its lead {measure} over {rival}",
        "equivalent": f"Its lead did not hold up: it is within 5% {measure} of {rival}",
        "inconclusive": f"They do not confirm its lead {measure} over {rival}",
        None: f"They are too few to confirm its lead {measure} over {rival}",
    }[result.verdict]
    said += f". Against that it {wording.predicate([result], ours.unit)}." if result.low else "."
    if answers.is_open(result):
        said += " Either keeps the budget; raise --samples to tell them apart."
    return best, said


def _decide(field: Field, budget_ms: float) -> str:
    if not (inside := field.inside(budget_ms)):
        return _none_fits(field, budget_ms)
    fresh = [choice.fresh for choice in inside if choice.fresh]
    faults = [_why_not(choice, field, budget_ms) for choice in fresh]
    holding = [choice for choice, fault in zip(fresh, faults, strict=True) if not fault]
    if not holding:
        fell = [f"{choice.name} {fault}" for choice, fault in zip(fresh, faults, strict=True)]
        return _none_holds(field, fell, budget_ms)
    winner = holding[0]
    if faults[0]:
        why = f"The first samples favoured {fresh[0].name_after(winner)}, which then {faults[0]}."
    elif len(fresh) == 1:
        why = "No other choice fits." if len(inside) == 1 else "No other was measured again."
    elif faults[1]:
        why = f"The runner-up, {fresh[1].name_after(winner)}, {faults[1]}."
    else:
        winner, why = _run_off(*holding[:2])
    return (
        f"For the most throughput within {budget_ms:,.12g} ms, run {winner.name}: "
        f"{winner.speed} with {winner.latency}, on fresh samples. {why}"
        f"{_error(winner)}{_doubts(winner)}"
    )


def _advice(field: Field, budget_ms: float) -> Iterator[str]:
    if field.no_promise:
        yield f"{field.title}: no latency budget can be promised, as {field.no_promise}."
        return
    yield _decide(field, budget_ms) + _passed_over(field, budget_ms)
    yield from eligibility.left_out({c.name: c.evidence for c in field.rivals}, field.limits)
    if len({choice.model.workload for choice in field.rivals}) > 1:
        yield f"A variant needs {field.limits}."


def finalists(budget_ms: float, results: Results) -> list[Series]:
    return [choice.rate for field in fields(results) for choice in field.finalists(budget_ms)]


def findings(results: Results, budget_ms: float) -> Iterator[Finding]:
    for field in fields(results):
        said = " ".join(_advice(field, budget_ms))
        # It states its own doubts, since no row has the fresh samples.
        yield Finding("What serves the most within the budget?", said, is_decision=True)
