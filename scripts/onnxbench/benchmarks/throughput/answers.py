"""The sentences on who serves the most, and on what more clients bring."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnxbench.analysis import answers, comparing, wording
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.rows import Comparisons, Results, Row
from onnxbench.analysis.wording import number
from onnxbench.benchmarks.throughput import choices
from onnxbench.benchmarks.throughput.choices import Serving
from onnxbench.runs.outline import Subject


def _sweeps(results: Results) -> Iterator[Comparisons]:
    """Yield the comparisons that differ in their concurrency alone."""
    found: dict[object, list[Sequence[Row]]] = {}
    for among in results.comparisons:
        subject = among[0].subject
        sweep = subject.workload, subject.size, subject.parameters["arrival_rate"]
        found.setdefault(sweep, []).append(among)
    return iter(found.values())


def leaders(results: Results) -> Iterator[Finding]:
    """Rank the runtimes at the concurrency that has the best figure of each sweep."""
    question = results.plan.question
    for sweep in _sweeps(results):
        measured = [choice for choice in choices.of(sweep) if choice.has_figures]
        if sustained := [choice for choice in measured if choice.is_sustained]:
            if sustained[0].arrival_rate:
                metric = "latency"
                best = min(sustained, key=lambda choice: choice.by_metric["latency"].median)
            else:
                metric = "request_rate"
                best = max(sustained, key=lambda choice: choice.rate.median)
            rivals = [choice for choice in sustained if choice.concurrency == best.concurrency]
            among = [series for choice in rivals for series in choice.by_metric.values()]
            yield from answers.leaders([among], question, metric, "runtime")
        if behind := [choice for choice in measured if not choice.is_sustained]:
            nearest = max(behind, key=lambda choice: choice.rate.median)
            said = (
                f"{len(behind)} of {wording.count(len(measured), 'case')} could not keep up with "
                f"the arrival rate. The nearest, {nearest.name}, serves {nearest.speed}."
            )
            yield Finding(question, said, [nearest.rate], explained=["unsustained"])


def scaling(results: Results) -> Iterator[Finding]:
    """Compare the most clients with the fewest, for each runtime and thread count."""
    sweeps: dict[tuple[Subject, str, int], list[Serving[Row]]] = {}
    for choice in choices.of(results.comparisons):
        if choice.has_figures and not choice.arrival_rate:
            who = choice.model, choice.rate.implementation, choice.rate.threads
            sweeps.setdefault(who, []).append(choice)
    for (model, name, threads), sweep in sweeps.items():
        fewest, *others = sorted(sweep, key=lambda choice: choice.concurrency)
        if not others or not comparing.are_alike(fewest.rate, (most := others[-1]).rate):
            continue
        pair = fewest.rate, most.rate
        result = comparing.compare(*pair)
        yield Finding(
            "Do more clients help?",
            f"{model.title}, {name} on {wording.count(threads, 'thread')}: more clients "
            f"{answers.effect(pair)}. It serves {number(fewest.rate.median)} requests/s to "
            f"{wording.count(fewest.concurrency, 'client')}, and with {most.concurrency} it "
            f"{wording.predicate([result], most.rate.unit)}.",
            pair,
            is_open=answers.is_open(result),
        )
