"""Whether more samples of a contest could still change what it says."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnxbench.analysis import comparing, gate, rows, sequential
from onnxbench.analysis.gate import State
from onnxbench.runs.outline import Outline
from onnxbench.runs.series import Series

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


def is_settled(outline: Outline, contest: Contest) -> bool:
    """In a gate, only what is gated counts."""
    if held_to := outline.gate or outline.margin_to_decide:
        has_margin = bool(held_to.margin_percent)
        return not any(_is_open(t, has_margin) for t in gate.judge(held_to, contest).tests)
    return all(
        sequential.is_settled(comparing.compare(other, series))
        for other, series in _pairs(outline, contest)
        if other
        and other is not series
        and comparing.are_alike(other, series, same_model=False)
        and comparing.can_be_judged(other, series)
    )
