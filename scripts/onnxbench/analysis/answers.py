"""The answers in plain sentences. None is stronger than the verdicts behind it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from onnxbench.analysis import comparing, questions, sweeps, wording
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.rows import Results, Row
from onnxbench.analysis.sweeps import Sweep
from onnxbench.analysis.wording import number
from onnxbench.runs import optimizer

_CLAUSES = {
    "equivalent": "is within 5% of {}",
    "inconclusive": "cannot be told apart from {}",
    "better": "beats {}",
    "unlike": "cannot be compared with {}",
}
_THREADS_PAY = {
    "better": "yes",
    "worse": "no, they cost",
    "equivalent": "no, they change nothing",
    "inconclusive": "the samples do not tell",
    None: "too few samples to tell",
}


def _figure(series: Row) -> str:
    return f"{number(series.median)} {series.unit}"


def name_among(series: Row, rivals: Sequence[Row]) -> str:
    plain = all(rival.threads == 1 for rival in rivals)
    name = series.implementation
    if fallback := series.newest.get("fallback"):
        name += f" with {wording.listing(fallback['options'])}"
    name += "" if plain else f" on {wording.count(series.threads, 'thread')}"
    return name + ("" if series.is_checked else " (unchecked)")


def rivals_in(among: Sequence[Row], metric: str, role: str) -> list[Row]:
    return [s for s in among if (s.metric, s.role) == (metric, role) and s.is_rival and s.values]


@dataclass(frozen=True)
class _Standing:
    """Each implementation at its best thread count, against the leader."""

    rivals: Sequence[Row]
    best: Row
    others: list[tuple[Row, str]]
    """With the leader's verdict against each: one of `_CLAUSES`, or `few`."""

    @classmethod
    def of(cls, rivals: Sequence[Row]) -> _Standing:
        firsts: dict[str, Row] = {}
        for series in sorted(rivals, key=lambda s: -s.median if s.higher_is_better else s.median):
            firsts.setdefault(series.implementation, series)
        best, *others = firsts.values()
        return cls(rivals, best, [(other, _verdict(best, other)) for other in others])

    def basis(self) -> list[Row]:
        return [self.best, *(other for other, _ in self.others)]

    def having(self, *verdicts: str) -> list[Row]:
        return [other for other, verdict in self.others if verdict in verdicts]

    def named(self, some: Iterable[Row]) -> str:
        return wording.listing(f"{name_among(s, self.rivals)} ({_figure(s)})" for s in some)

    def level(self) -> frozenset[str]:
        """The leader, and those that it is not shown to beat."""
        close = self.having("equivalent", "inconclusive", "unlike")
        return frozenset(series.implementation for series in (self.best, *close))


def _verdict(best: Row, other: Row) -> str:
    if not (comparing.are_alike(other, best) and comparing.can_be_judged(other, best)):
        return "unlike"
    verdict = comparing.compare(other, best).verdict
    return "inconclusive" if verdict == "worse" else verdict or "few"


def _too_few(basis: Iterable[Row]) -> str:
    fewest = min(len(series.values) for series in basis)
    return f"in {wording.count(fewest, 'sample')}, too few for a verdict"


def _claim(best: Row) -> str:
    is_speed = wording.direction(2, best.unit) in ("faster", "slower")
    if is_speed:
        return "is fastest"
    if best.is_memory:
        return "needs the least"
    return "is highest" if best.higher_is_better else "is lowest"


def _ranking(standing: _Standing) -> str:
    best, leader = standing.best, name_among(standing.best, standing.rivals)
    if not standing.others:
        return f"only {leader} has a figure, {_figure(best)}."
    if len(beaten := standing.having("better")) == len(standing.others):
        return f"{leader} {_claim(best)}, {_figure(best)}, ahead of {standing.named(beaten)}."
    said = [
        text.format(standing.named(standing.having(verdict)))
        for verdict, text in _CLAUSES.items()
        if standing.having(verdict)
    ]
    if few := standing.having("few"):
        gaps = wording.gaps((comparing.compare(other, best).ratio for other in few), best.unit)
        single = " on 1 thread" * all(series.threads == 1 for series in standing.rivals)
        said.append(f"against {standing.named(few)}{single} is {gaps} {_too_few([best, *few])}")
    opening = "no clear winner. " * (len(standing.level()) > 1)
    return f"{opening}{standing.named([best])} {'; it '.join(said)}."


def _across(standings: list[_Standing], series: list[Row]) -> str:
    """One implementation's name, with each thread count that it stood at."""
    counts = sorted({one.threads for one in series})
    name = name_among(max(series, key=lambda one: one.threads), standings[0].rivals)
    fewer = "".join(f"{count} or " for count in counts[:-1])
    return name.replace(f" on {counts[-1]:,} thread", f" on {fewer}{counts[-1]:,} thread")


def _stretch(where: str, standings: list[_Standing], claim: str) -> str:
    """Sizes with the same leader, or the same tie."""
    first = standings[0]
    if len(level := first.level()) > 1:
        return f"no clear winner between {wording.listing(sorted(level))} {where}"
    leader = _across(standings, [standing.best for standing in standings])
    if not first.others:
        return f"only {leader} has a figure {where}"
    said = " ".join(filter(None, [leader, claim, where]))
    seconds = [standing.others[0][0] for standing in standings]
    if len({second.implementation for second in seconds}) > 1:
        return said
    ratios = (comparing.compare(s.others[0][0], s.best).ratio for s in standings)
    gaps = wording.gaps(ratios, first.best.unit)
    return f"{said} ({gaps} than {_across(standings, seconds)})"


def _swept(sweep: Sweep[_Standing]) -> str:
    standings = [standing for _, standing in sweep.points]
    few = [series for standing in standings for series in standing.having("few")]
    claim, parts = "leads" if few else _claim(standings[0].best), []
    for where, own in sweep.stretches(lambda standing: (standing.level(), bool(standing.others))):
        parts.append(_stretch(where, own, claim))
        claim = "" if len(own[0].level()) == 1 and own[0].others else claim
    single = all(series.threads == 1 for standing in standings for series in standing.rivals)
    said = "on 1 thread, " * single + ", ".join(parts)
    return f"{said}, {_too_few(few)}." if few else f"{said}."


def leaders(
    comparisons: Iterable[Sequence[Row]], question: str, metric: str, role: str, words: str
) -> Iterator[Finding]:
    """Say who leads in each comparison, calling the metric `words`. A sweep gets one finding.

    Runtimes are ranked among those whose optimizer was in the same state. Optimizers on come first,
    unless only one runtime is in that state.
    """
    by_state = optimizer.groups(
        (state, (among[0].subject, _Standing.of(alike)))
        for among in comparisons
        if (rivals := rivals_in(among, metric, role))
        for state, alike in optimizer.groups((row.optimizer, row) for row in rivals).items()
    )
    for state in sorted(by_state, key=lambda s: not any(each.others for _, each in by_state[s])):
        for sweep in sweeps.of(by_state[state]):
            standings = [standing for _, standing in sweep.points]
            said = _swept(sweep) if len(standings) > 1 else _ranking(standings[0])
            basis = [row for standing in standings for row in standing.basis()]
            heading = optimizer.qualified(f"{sweep.place}, {words}", state)
            yield Finding(question, f"{heading}: {said}", basis)


def _thread_pairs(among: Sequence[Row], metrics: Sequence[str]) -> Iterator[tuple[Row, Row]]:
    """Each implementation on its fewest threads, and on the most that have a core each."""
    own = defaultdict(list)
    for series in among:
        if series.metric in metrics and series.is_rival and series.values and not series.is_memory:
            own[series.implementation, series.metric].append(series)
    for counts in own.values():
        cores = counts[0].newest["host"]["hardware"]["usable_cores"]
        most = ([series for series in counts[1:] if series.threads <= cores] or counts)[-1]
        if most is not counts[0] and comparing.are_alike(counts[0], most):
            yield counts[0], most


def _threads_pay(pair: tuple[Row, Row]) -> str:
    return _THREADS_PAY[comparing.compare(*pair).verdict]


def threads(results: Results) -> Iterator[Finding]:
    """Say whether more threads pay, in each of the headline metrics."""
    found = defaultdict(list)
    for among in results.comparisons:
        for fewest, most in _thread_pairs(among, results.plan.headline):
            key = most.implementation, most.metric, fewest.threads, most.threads
            found[key].append((most.subject, (fewest, most)))
    for (name, metric, low, high), pairs in found.items():
        for sweep in sweeps.of(pairs):
            fewest, most = sweep.points[0][1]
            if len(sweep.points) == 1:
                said = f"{_threads_pay((fewest, most))}; {_figure(most)} on {high} threads "
                said += f"against {_figure(fewest)} on {low}"
            else:
                said = f"on {high} threads against {low}, " + "; ".join(
                    f"{where}, {_threads_pay(own[0])} ("
                    + wording.gaps((comparing.compare(*pair).ratio for pair in own), most.unit)
                    + ")"
                    for where, own in sweep.stretches(_threads_pay)
                )
            basis = [row for _, pair in sweep.points for row in pair]
            yield Finding(questions.THREADS, f"{sweep.place}, {name}, {metric}: {said}.", basis)


def highlights(by_benchmark: Sequence[Sequence[Finding]]) -> list[Finding]:
    """In the order to read them: a finding on each usual question, then one of each benchmark."""
    firsts: dict[str, Finding] = {}
    for found in by_benchmark:
        firsts |= {finding.question: finding for finding in reversed(found)}
    chosen = [firsts[question] for question in questions.WEIGHTIEST if question in firsts]
    chosen += [found[0] for found in reversed(by_benchmark) if found]
    chosen += [firsts[questions.THREADS]] if questions.THREADS in firsts else []
    return [finding for index, finding in enumerate(chosen) if finding not in chosen[:index]]
