"""The answers in plain sentences. None is stronger than the verdicts behind it."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from onnxbench.analysis import questions, wording
from onnxbench.analysis import series as each
from onnxbench.analysis.intervals import MIN_ROUNDS
from onnxbench.analysis.series import Comparisons, Series
from onnxbench.analysis.wording import number
from onnxbench.contracts.summary import Answer

if TYPE_CHECKING:
    from onnxbench.definition import Ranking


def _figure(series: Series) -> str:
    return f"{number(series.median)} {series.described['unit']}"


def name_among(series: Series, rivals: list[Series]) -> str:
    plain = all(rival.threads == 1 for rival in rivals)
    name = series.implementation
    if fallback := series.newest.get("fallback"):
        name += f" with {wording.listing(fallback['options'])}"
    name += "" if plain else f" on {wording.count(series.threads, 'thread')}"
    return name + ("" if all(entry["checked"] for entry in series.entries) else " (unchecked)")


def rivals_in(among: list[Series], metric: str, role: str) -> list[Series]:
    return [s for s in among if (s.metric, s.role) == (metric, role) and s.is_rival and s.values]


def _ranking(rivals: list[Series]) -> str:
    """Each implementation stands at its best thread count, against the leader."""
    ordered = sorted(rivals, key=lambda s: -s.median if s.higher_is_better else s.median)
    firsts: dict[str, Series] = {}
    for series in ordered:
        firsts.setdefault(series.implementation, series)
    best, *others = firsts.values()
    leader = name_among(best, rivals)
    if not others:
        return f"only {leader} has a figure, {_figure(best)}."
    by_verdict = defaultdict(list)
    for other in others:
        verdict = each.compare(other, best).verdict if each.are_alike(other, best) else "unlike"
        by_verdict[verdict].append(f"{name_among(other, rivals)} ({_figure(other)})")
    if list(by_verdict) == ["better"]:
        claim = "needs the least" if best.is_memory else "is fastest"
        return (
            f"{leader} {claim}, {_figure(best)}, ahead of {wording.listing(by_verdict['better'])}."
        )
    by_verdict["inconclusive"] += by_verdict.pop("worse", [])
    clauses = {
        "equivalent": "is within 5% of {}",
        "inconclusive": "cannot be told apart from {}",
        "better": "beats {}",
        None: f"has no verdict against {{}}, which takes {MIN_ROUNDS} samples",
        "unlike": "cannot be compared with {}",
    }
    said = [
        text.format(wording.listing(by_verdict[v])) for v, text in clauses.items() if by_verdict[v]
    ]
    return f"no clear winner. {leader} ({_figure(best)}) {'; it '.join(said)}."


def rankings(comparisons: Comparisons, asked: Iterable[Ranking]) -> Iterator[tuple[str, str]]:
    for ranking, among in itertools.product(asked, comparisons):
        rivals = rivals_in(among, ranking.metric, ranking.role)
        if rivals and not any(series.metric == ranking.unless for series in among):
            place = wording.case(*among[0].label[1:])
            yield ranking.question, f"{place}, {ranking.words}: {_ranking(rivals)}"


def threads(comparisons: Comparisons, metrics: Sequence[str]) -> Iterator[tuple[str, str]]:
    for among in comparisons:
        sweeps = defaultdict(list)
        for series in among:
            if (
                series.metric in metrics
                and series.is_rival
                and series.values
                and not series.is_memory
            ):
                sweeps[series.implementation, series.metric].append(series)
        for (name, metric), sweep in sweeps.items():
            cores = sweep[0].records[-1]["host"]["hardware"]["usable_cores"]
            fewest = sweep[0]
            most = ([series for series in sweep[1:] if series.threads <= cores] or sweep)[-1]
            if most is fewest or not each.are_alike(fewest, most):
                continue
            outcome = {
                "better": "yes",
                "worse": "no, they cost",
                "equivalent": "no, they change nothing",
                "inconclusive": "the samples do not tell",
                None: "too few samples to tell",
            }[each.compare(fewest, most).verdict]
            yield (
                questions.THREADS,
                (
                    f"{wording.case(*most.label[1:])}, {name}, {metric}: {outcome}; "
                    f"{_figure(most)} on {most.threads} threads against "
                    f"{_figure(fewest)} on {fewest.threads}."
                ),
            )


def failures(comparisons: Comparisons) -> list[str]:
    places = defaultdict(list)
    for series in itertools.chain.from_iterable(comparisons):
        if series.status != "ok":
            places[series.implementation, series.status, series.reason].append(series)
    sentences = []
    for (name, status, reason), failed in places.items():
        where = wording.listing(series.benchmark for series in failed)
        if any(series.records for series in failed):
            where += f" on {wording.listing((series.label[1] for series in failed), most=4)}"
        sentences.append(f"{name}, {status} in {where}: {reason.rstrip('.')}.")
    return sentences


def gathered(said: Iterable[tuple[str, str]], failed: list[str]) -> list[Answer]:
    """Sentences under their questions, the usual questions first."""
    found: dict[str, list[str]] = {question: [] for question in questions.USUAL}
    for question, sentence in said:
        found.setdefault(question, []).append(sentence)
    found[questions.FAILED] = failed or ["Nothing failed."]
    return [{"question": question, "sentences": own} for question, own in found.items() if own]
