"""The geometry of one plot on a history's page.

The page draws it as SVG: hundreds of plots take a few seconds, and follow the reader's colours.
Places are in thousandths of the plot's width and height.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from onnxbench.analysis import wording
from onnxbench.history import words
from onnxbench.history.changes import DRIFT, Change
from onnxbench.history.traces import Trace, Track

_LEAST_SPAN = 0.2
"""Of the largest value. A narrower axis would make noise look like change."""
_MOST_DOTS = 60
_TEXT_WIDTH = 200


class Line(NamedTuple):
    legend: str
    points: str
    has_dots: bool


class Mark(NamedTuple):
    start: int
    end: int
    """A step is a vertical line, and a drift is a band."""
    tone: str
    text: str
    title: str


class Plot(NamedTuple):
    caption: str
    ticks: Sequence[str]
    """From the top to the bottom."""
    lines: Sequence[Line]
    marks: Sequence[Mark]
    failures: Sequence[int]


def _x(run: int, runs: int) -> int:
    return round(1000 * run / (runs - 1)) if runs > 1 else 500


def _mark(change: Change, runs: int) -> Mark:
    end = change.after if change.kind == DRIFT else change.first
    item, tone = words.of_change(change), "worse" if change.cost > 1 else "better"
    text = f"{change.step.ratio - 1:+.0%}{' drift' * (change.kind == DRIFT)}"
    title = " ".join([f"{item.headline}.", *item.details])
    return Mark(_x(change.first.run, runs), _x(end.run, runs), tone, text, title)


def _legible(marks: Iterable[Mark]) -> list[Mark]:
    """A mark keeps its text only if there is room beside those of the larger changes."""
    kept: list[Mark] = []
    for mark in marks:
        rivals = (other for other in kept if other.text and other.tone == mark.tone)
        is_crowded = any(abs(other.start - mark.start) < _TEXT_WIDTH for other in rivals)
        kept.append(mark._replace(text="") if is_crowded else mark)
    return kept


def _plot(track: Track, traces: Sequence[Trace], changes: Sequence[Change], runs: int) -> Plot:
    low, high = min(min(t.values) for t in traces), max(max(t.values) for t in traces)
    room = max(_LEAST_SPAN * high - (high - low), 0.1 * (high - low)) / 2
    bottom, top = max(low - room, 0), high + room
    lines = []
    for trace in traces:
        places = zip(trace.runs, trace.values, strict=True)
        points = [f"{_x(run, runs)},{1000 * (top - y) / (top - bottom):.0f}" for run, y in places]
        legend = trace.basis + ", adjusted for the kind of machine" * trace.is_adjusted
        lines.append(Line(legend, " ".join([points[0], *points]), len(points) <= _MOST_DOTS))
    by_size = sorted(changes, key=lambda change: -max(change.cost, 1 / change.cost))
    is_ratio = traces[0].baseline is not None
    return Plot(
        f"{'Ratio' if is_ratio else track.scale.unit}, {track.scale.better} is better",
        [wording.number(y) + "x" * is_ratio for y in (top, (top + bottom) / 2, bottom)],
        lines,
        _legible(_mark(change, runs) for change in by_size if change.trace in traces),
        [_x(point.run, runs) for point in track.points if point.reading.status != "ok"],
    )


def plots(track: Track, changes: Sequence[Change], runs: int) -> list[Plot]:
    """Plot a row's ratios. Its own figure is plotted too, unless they tell all."""
    groups = [track.relative] if track.relative else []
    is_told = [len(trace.points) for trace in track.relative] == [len(track.measured)]
    has_other_work = len({point.reading.work for point in track.measured}) > 1
    has_own_change = any(change.trace in track.absolute for change in changes)
    if not is_told or has_other_work or has_own_change:
        groups.append(track.absolute)
    return [_plot(track, traces, changes, runs) for traces in groups]
