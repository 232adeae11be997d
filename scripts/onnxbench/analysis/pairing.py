"""Which series a gate holds against which."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnxbench.analysis import comparing
from onnxbench.analysis.comparing import S
from onnxbench.runs import optimizer
from onnxbench.runs.outline import Gate


def thread_pairs(candidate: Sequence[int], baseline: Sequence[int]) -> list[tuple[int, int]]:
    """Pair each thread count of either side with the nearest one of the other."""

    def nearest(counts: Sequence[int], count: int) -> int:
        return min(counts, key=lambda other: abs(other - count))

    if not (candidate and baseline):
        return []
    pairs = {(count, nearest(baseline, count)) for count in candidate}
    return sorted(pairs | {(nearest(candidate, count), count) for count in baseline})


def _pairs(among: Sequence[S], candidate: str) -> Iterator[tuple[S, S]]:
    own = [series for series in among if series.implementation == candidate and series.plan.ranked]
    for metric in dict.fromkeys(series.metric for series in own):
        ours = {series.threads: series for series in own if series.metric == metric}
        baseline = comparing.baseline_of(next(iter(ours.values())), among)
        if baseline and baseline.implementation != candidate:
            who = baseline.implementation, metric
            theirs = {s.threads: s for s in among if (s.implementation, s.metric) == who}
            yield from ((ours[a], theirs[b]) for a, b in thread_pairs(list(ours), list(theirs)))


def of_candidate(among: Sequence[S], candidate: str) -> Iterator[tuple[S, S]]:
    """A candidate with its optimizer off is gated too, if the baseline was measured so."""
    yield from _pairs(among, candidate)
    for series, baseline in _pairs(among, optimizer.unoptimized(candidate)):
        if baseline.optimizer == optimizer.OFF:
            yield series, baseline


def of_files(gate: Gate, comparisons: Sequence[Sequence[S]]) -> Iterator[tuple[S, S]]:
    """Pair each series of a later file with the first file's on the same work and runtime."""

    def place(series: S) -> object:
        work = series.subject.benchmark, series.subject.variant, series.subject.size
        return work, series.implementation, series.threads, series.metric

    taken = [s for among in comparisons for s in among if s.is_rival and s.records]
    firsts = {place(s): s for s in taken if s.subject.workload == gate.original}
    for series in taken:
        is_held = series.subject.workload in gate.variants and series.plan.ranked
        if is_held and (first := firsts.get(place(series))):
            yield series, first
