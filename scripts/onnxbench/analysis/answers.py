"""The answers in plain sentences. None is stronger than the verdicts behind it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from onnxbench.analysis import comparing, questions, sweeps, titles, wording
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.intervals import Ratio
from onnxbench.analysis.rows import Results, Row
from onnxbench.analysis.sweeps import Sweep
from onnxbench.runs import optimizer

_HELP = {
    "better": "help",
    "worse": "hurt",
    "equivalent": "make no difference",
    "inconclusive": "have no clear effect",
    None: "have no confirmed effect",
}


def is_open(result: Ratio) -> bool:
    """Return whether more samples would give a ratio its verdict."""
    return result.verdict == "inconclusive" or not result.low


def name_among(series: Row, rivals: Sequence[Row], fewer_threads: Sequence[int] = ()) -> str:
    """Name the thread count too, if the rivals differ in it."""
    plain = len({rival.threads for rival in rivals}) == 1
    name = series.implementation
    if fallback := series.newest.get("fallback"):
        name += f" with {wording.listing(fallback['options'])}"
    if not plain:
        fewer = "".join(f"{count} or " for count in fewer_threads)
        name += f" on {fewer}{wording.count(series.threads, 'thread')}"
    return name + ("" if series.is_checked else " (unchecked)")


def rivals_in(among: Sequence[Row], metric: str, role: str) -> list[Row]:
    return [s for s in among if (s.metric, s.role) == (metric, role) and s.is_rival and s.values]


@dataclass(frozen=True)
class Standing:
    """Each implementation at its best thread count, against the leader."""

    rivals: Sequence[Row]
    best: Row
    others: list[tuple[Row, str]]
    """With the leader's verdict against each: `better`, `equivalent`, `inconclusive`, `unlike`
    if the two cannot be compared, or `few` if there are too few samples."""

    @classmethod
    def of(cls, rivals: Sequence[Row]) -> Standing:
        firsts: dict[str, Row] = {}
        for row in sorted(rivals, key=lambda r: -r.figure if r.higher_is_better else r.figure):
            firsts.setdefault(row.implementation, row)
        best, *others = firsts.values()
        return cls(rivals, best, [(other, _verdict(best, other)) for other in others])

    def basis(self) -> list[Row]:
        return [self.best, *(other for other, _ in self.others)]

    def having(self, *verdicts: str) -> list[Row]:
        return [other for other, verdict in self.others if verdict in verdicts]

    def level(self) -> frozenset[str]:
        """Return the names of the leader, and of the rivals that it is not shown to beat."""
        close = self.having("equivalent", "inconclusive", "unlike")
        return frozenset(series.implementation for series in (self.best, *close))

    def behind(self, other: Row) -> Ratio:
        return comparing.compare(self.best, other)


def _verdict(best: Row, other: Row) -> str:
    if not (comparing.are_alike(other, best) and comparing.can_be_judged(other, best)):
        return "unlike"
    verdict = comparing.compare(other, best).verdict
    return "inconclusive" if verdict == "worse" else verdict or "few"


def claim(best: Row) -> str:
    """Return what is said of a clear winner, such as `is the fastest`."""
    if wording.direction(2, best.unit) in ("faster", "slower"):
        return "is the fastest"
    if best.is_memory:
        return "uses the least memory"
    return "is the highest" if best.higher_is_better else "is the lowest"


def at_equal_threads(rivals: Sequence[Row]) -> Sequence[Row]:
    """Return the rivals on the lowest thread count that all share, or else all of them."""
    names = {row.implementation for row in rivals}
    for count in sorted({row.threads for row in rivals}):
        own = [row for row in rivals if row.threads == count]
        if {row.implementation for row in own} == names:
            return own
    return rivals


def on_threads(own: Sequence[Row], rivals: Sequence[Row]) -> str:
    """Return words such as `on 2 threads, ` if the rows share a count that needs saying."""
    counts = {row.threads for row in own}
    is_said = len(counts) == 1 and any(row.threads != 1 for row in rivals)
    return f"on {wording.count(min(counts), 'thread')}, " if is_said else ""


def _ranking(standing: Standing) -> str:
    """Where the baseline ties with the leader, ratios are to the baseline, as in the tables."""
    tied = standing.having("equivalent", "inconclusive")
    anchor = next((row for row in tied if row.is_baseline), standing.best)
    name = name_among(anchor, standing.rivals)
    figure = wording.quantity(anchor.figure, anchor.unit)
    if figure != wording.quantity(anchor.median, anchor.unit):
        figure = f"about {figure}"
    if not standing.others:
        return f"only {name} was measured, at {figure}."
    if len(standing.having("better")) == len(standing.others):
        said = [f"{name} {claim(anchor)}, at {figure}"]
    elif len(standing.level()) > 1:
        said = [f"there is no clear winner. {name} is at {figure}"]
    else:
        said = [f"{name} leads, at {figure}"]
    for other in (row for row in standing.basis() if row is not anchor):
        if _verdict(anchor, other) == "unlike":
            how = f"({wording.quantity(other.median, other.unit)}) cannot be compared with it"
        else:
            how = wording.predicate([comparing.compare(anchor, other)], anchor.unit)
        said.append(f"{name_among(other, standing.rivals)} {how}")
    return f"{'; '.join(said)}."


def _of_one_size(rivals: Sequence[Row]) -> tuple[str, list[Standing]]:
    """Rank the rivals on equal threads, and then on the count that has the best figure."""
    equal, best = Standing.of(at_equal_threads(rivals)), Standing.of(rivals).best
    said = on_threads(equal.rivals, rivals) + _ranking(equal)
    if best in equal.rivals:
        return said, [equal]
    at_best = Standing.of([row for row in rivals if row.threads == best.threads])
    there, count = _ranking(at_best), wording.count(best.threads, "thread")
    if not at_best.others:
        figure = wording.quantity(best.figure, best.unit)
        there = f"{name_among(best, at_best.rivals)} is at {figure}."
    present = {row.implementation for row in at_best.rivals}
    if absent := [row.implementation for row in equal.basis() if row.implementation not in present]:
        lack = f"{wording.listing(absent)} {'has' if len(absent) == 1 else 'have'} no result"
        there = f"{there.removesuffix('.')}; {lack} on {count}."
    return f"{said} On {count}, {there}", [equal, at_best]


def _across(standings: list[Standing], series: list[Row]) -> str:
    """Return one implementation's name, with each thread count that it stood at."""
    counts = sorted({one.threads for one in series})
    most = max(series, key=lambda one: one.threads)
    return name_among(most, standings[0].rivals, counts[:-1])


def _stretch(standings: list[Standing]) -> str:
    """Describe sizes that have the same leader, or the same tie."""
    first = standings[0]
    if len(level := first.level()) > 1:
        return f"there is no clear winner between {wording.listing(sorted(level))}"
    leader = _across(standings, [standing.best for standing in standings])
    if not first.others:
        return f"only {leader} was measured"
    is_sure = not any(standing.having("few") for standing in standings)
    seconds = [standing.others[0][0] for standing in standings]
    is_one = len({second.implementation for second in seconds}) == 1
    second = _across(standings, seconds) if is_one else "the next"
    results = [standing.behind(standing.others[0][0]) for standing in standings]
    how = wording.predicate(results, first.best.unit)
    return f"{leader} {claim(first.best) if is_sure else 'leads'} and {second} {how}"


def _swept(sweep: Sweep[Standing]) -> str:
    stretches = sweep.stretches(lambda standing: (standing.level(), bool(standing.others)))
    return "; ".join(f"{where}, {_stretch(own)}" for where, own in stretches) + "."


def _of_sizes(sweep: Sweep[Standing]) -> tuple[str, list[Standing]]:
    """Rank the rivals on equal threads, and then at their best counts if that is different."""
    bests = [standing for _, standing in sweep.points]
    points = [(size, Standing.of(at_equal_threads(each.rivals))) for size, each in sweep.points]
    equals = [standing for _, standing in points]
    own, rivals = ([row for each in some for row in each.rivals] for some in (equals, bests))
    opening = on_threads(own, rivals)
    if not opening:
        return _swept(sweep), bests
    said = opening + _swept(replace(sweep, points=points))
    if all(standing.best in own for standing in bests):
        return said, equals
    return f"{said} With each library at its best thread count: {_swept(sweep)}", equals + bests


def leaders(
    comparisons: Iterable[Sequence[Row]], question: str, metric: str, role: str, words: str = ""
) -> Iterator[Finding]:
    """Say who leads in each comparison. A sweep gets one finding.

    `words` takes the place of the metric's title. Runtimes are ranked among those whose optimizer
    was in the same state. Optimizers on come first, unless only one runtime is in that state.
    """
    by_state = optimizer.groups(
        (state, (among[0].subject, Standing.of(alike)))
        for among in comparisons
        if (rivals := rivals_in(among, metric, role))
        for state, alike in optimizer.groups((row.optimizer, row) for row in rivals).items()
    )
    for state in sorted(by_state, key=lambda s: not any(each.others for _, each in by_state[s])):
        for sweep in sweeps.of(by_state[state]):
            (_, first), *more = sweep.points
            said, standings = _of_sizes(sweep) if more else _of_one_size(first.rivals)
            yield Finding(
                question,
                f"{titles.heading(standings[0].best, sweep.place, words)}: {said}",
                [row for standing in standings for row in standing.basis()],
                is_open=any(standing.having("few", "inconclusive") for standing in standings),
            )


def _thread_pairs(among: Sequence[Row], metrics: Sequence[str]) -> Iterator[tuple[Row, Row]]:
    """Yield each implementation on its fewest threads, and on the most that have a core each."""
    own = defaultdict(list)
    for series in among:
        if series.metric in metrics and series.is_rival and series.values and not series.is_memory:
            own[series.implementation, series.metric].append(series)
    for counts in own.values():
        cores = counts[0].newest["host"]["hardware"]["usable_cores"]
        most = ([series for series in counts[1:] if series.threads <= cores] or counts)[-1]
        if most is not counts[0] and comparing.are_alike(counts[0], most):
            yield counts[0], most


def effect(pair: tuple[Row, Row]) -> str:
    """Say what more of something does, such as `help`. The pair has the row with less first."""
    return _HELP[comparing.compare(*pair).verdict]


def _with_more_threads(pairs: list[tuple[Row, Row]]) -> str:
    fewest, most = pairs[0]
    how = wording.predicate([comparing.compare(*pair) for pair in pairs], most.unit)
    return (
        f"more threads {effect(pairs[0])}: against {wording.count(fewest.threads, 'thread')}, "
        f"{most.implementation} on {most.threads} {how}"
    )


def threads(results: Results) -> Iterator[Finding]:
    """Say whether more threads help, in each of the headline metrics."""
    found = defaultdict(list)
    for among in results.comparisons:
        for fewest, most in _thread_pairs(among, results.plan.headline):
            key = most.implementation, most.metric, fewest.threads, most.threads
            found[key].append((most.subject, (fewest, most)))
    for sweep in (sweep for own in found.values() for sweep in sweeps.of(own)):
        pairs = [pair for _, pair in sweep.points]
        if len(pairs) == 1:
            said = _with_more_threads(pairs)
        else:
            stretches = sweep.stretches(effect)
            said = "; ".join(f"{where}, {_with_more_threads(own)}" for where, own in stretches)
        yield Finding(
            questions.THREADS,
            f"{titles.heading(pairs[0][0], sweep.place)}: {said}.",
            [row for pair in pairs for row in pair],
            is_open=any(is_open(comparing.compare(*pair)) for pair in pairs),
        )


def highlights(by_benchmark: Sequence[Sequence[Finding]]) -> list[Finding]:
    """Return a finding on each usual question, and then one of each benchmark.

    Within a benchmark, the latency of a whole call goes before a decoder's phases.
    """
    firsts: dict[str, Finding] = {}
    for found in by_benchmark:
        of_calls = [each for each in found if each.rows and each.rows[0].metric == "latency"]
        firsts |= {finding.question: finding for finding in reversed([*of_calls, *found])}
    chosen = [firsts[question] for question in questions.WEIGHTIEST if question in firsts]
    chosen += [found[0] for found in reversed(by_benchmark) if found]
    chosen += [firsts[questions.THREADS]] if questions.THREADS in firsts else []
    return [finding for index, finding in enumerate(chosen) if finding not in chosen[:index]]
