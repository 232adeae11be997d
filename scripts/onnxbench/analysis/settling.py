"""Which series of a contest more samples could still tell something about."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnxbench.analysis import comparing, gate, rows, sequential
from onnxbench.analysis.gate import State
from onnxbench.runs.outline import Outline
from onnxbench.runs.series import Series

_LARGE = 1.2
Contest = Sequence[Sequence[Series]]


def _pairs(outline: Outline, contest: Contest) -> Iterator[tuple[Series | None, Series]]:
    """Each rival with its baseline, its earlier version, and itself on the group's first point."""
    for among in contest:
        for series in among:
            is_chosen = series.metric in (outline.chosen_metrics or [series.metric])
            if series.is_rival and series.plan.ranked and is_chosen:
                yield comparing.baseline_of(series, among), series
                yield rows.previous_release(series, among, outline.releases), series
                yield comparing.counterpart(series, contest[0], series.implementation), series


def _is_open(test: gate.Test[Series], has_margin: bool) -> bool:
    """Without a margin, a test is clear until it fails, which more samples may yet show."""
    if test.state is State.CLEAR and not has_margin:
        return bool(test.cost and test.cost.verdict not in ("better", "equivalent"))
    return test.state is State.OPEN


def _of_gate(outcome: gate.Outcome[Series], has_margin: bool) -> Iterator[Series]:
    """A case that has failed is decided. Otherwise all its sides go on, in the same rounds."""
    failed = {test.series.subject for test in outcome.having(State.REGRESSION)}
    still_open = {t.series.subject for t in outcome.tests if _is_open(t, has_margin)} - failed
    for test in outcome.tests:
        if test.series.subject in still_open:
            yield from (test.series, test.baseline)


def unsettled(outline: Outline, contest: Contest) -> Iterator[Series]:
    """Yield both sides of each ratio that has no verdict. In a gate, only what is gated counts."""
    if held_to := outline.gate or outline.margin_to_decide:
        yield from _of_gate(gate.judge(held_to, contest), bool(held_to.margin_percent))
        return
    for other, series in _pairs(outline, contest):
        if (
            other
            and other is not series
            and comparing.are_alike(other, series, same_model=False)
            and comparing.can_be_judged(other, series)
            and not sequential.is_settled(comparing.compare(other, series))
        ):
            yield from (other, series)


def large_but_unsure(contest: Contest) -> Iterator[Series]:
    """Yield both sides of each headline ratio that is inconclusive, though it is far from 1."""
    for among in contest:
        for series in among:
            is_shown = (
                series.is_rival and series.plan.ranked and series.metric in series.plan.headline
            )
            other = comparing.baseline_of(series, among) if is_shown else None
            if (
                other
                and comparing.are_alike(other, series)
                and not comparing.are_apart(other, series)
            ):
                ratio, _, _, verdict = comparing.compare(other, series)
                if verdict == "inconclusive" and max(ratio, 1 / ratio) > _LARGE:
                    yield from (other, series)
