"""The sentences on who serves the most, and on what more clients bring."""

from __future__ import annotations

from collections.abc import Iterator

from onnxbench.analysis import answers, wording
from onnxbench.analysis import series as each
from onnxbench.analysis.caveats import Sentence
from onnxbench.analysis.series import Comparisons, Results
from onnxbench.analysis.wording import number
from onnxbench.benchmarks.throughput import choices
from onnxbench.benchmarks.throughput.choices import Choice
from onnxbench.definition import Ranking


def _sweeps(results: Results) -> Iterator[Comparisons]:
    """The comparisons that differ in their concurrency alone."""
    found: dict[object, Comparisons] = {}
    for among in results.comparisons:
        _, workload, _, size = among[0].label
        found.setdefault((workload, size, among[0].parameters["arrival_rate"]), []).append(among)
    return iter(found.values())


def leaders(results: Results, question: str) -> Iterator[tuple[str, str]]:
    """Rank the runtimes at the concurrency that has the best figure of each sweep."""
    for sweep in _sweeps(results):
        measured = [choice for choice in choices.of(sweep) if choice.has_figures]
        if sustained := [choice for choice in measured if choice.is_sustained]:
            if sustained[0].arrival_rate:
                ranking = Ranking(question, "latency", "runtime", "median latency")
                best = min(sustained, key=lambda choice: choice.by_metric["latency"].median)
            else:
                ranking = Ranking(question, "request_rate", "runtime", "request rate")
                best = max(sustained, key=lambda choice: choice.rate.median)
            rivals = [choice for choice in sustained if choice.concurrency == best.concurrency]
            among = [series for choice in rivals for series in choice.by_metric.values()]
            yield from answers.rankings([among], [ranking])
        if behind := [choice for choice in measured if not choice.is_sustained]:
            nearest = max(behind, key=lambda choice: choice.rate.median)
            said = (
                f"{len(behind)} of {wording.count(len(measured), 'case')} left the arrival rate "
                f"unsustained. The nearest, {nearest.name}, serves {nearest.speed}."
            )
            yield question, Sentence(said, [nearest.rate])


def scaling(results: Results) -> Iterator[str]:
    """For each runtime and thread count: the most clients against the fewest, back to back."""
    sweeps: dict[tuple[str, str, str, int], list[Choice]] = {}
    for choice in choices.of(results.comparisons):
        if choice.has_figures and not choice.arrival_rate:
            rate = choice.rate
            who = rate.label[1], rate.label[3], rate.implementation, rate.threads
            sweeps.setdefault(who, []).append(choice)
    for (workload, size, name, threads), sweep in sweeps.items():
        fewest, *others = sorted(sweep, key=lambda choice: choice.concurrency)
        if not others or not each.are_alike(fewest.rate, (most := others[-1]).rate):
            continue
        outcome = {
            "better": "yes",
            "worse": "no, they cost",
            "equivalent": "no, they only wait",
            "inconclusive": "the samples do not tell",
            None: "too few samples for a verdict",
        }[each.compare(fewest.rate, most.rate).verdict]
        yield Sentence(
            f"{wording.case(workload, '', size)}, {name} on {wording.count(threads, 'thread')}: "
            f"{outcome}; {number(most.rate.median)} requests/s from {most.concurrency} clients "
            f"against {number(fewest.rate.median)} from {fewest.concurrency}.",
            [fewest.rate, most.rate],
        )
