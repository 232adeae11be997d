"""Panels of bars: one bar for each implementation and thread count."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from onnxbench.analysis import flags, titles, wording
from onnxbench.analysis.rows import Row
from onnxbench.records import CONTROL, FLOOR
from onnxbench.report import cells, style

_MOST_BARS = 40
_THICKNESS = 0.36
_MARKED = ("apart", "unchecked", "fallback")


def _remark(row: Row, beside: list[Row]) -> str:
    marks = [flag for flag in row.flags if flag in _MARKED] + ["lazy"] * row.lazy
    return "; ".join(filter(None, [cells.compared(row, beside), *map(flags.label, marks)]))


def rivals(rows: list[Row]) -> list[str]:
    """Return the names of the bars: loaders, then runtimes, then the control and the floor."""
    ordered = sorted(rows, key=lambda r: (r.role == FLOOR, r.role, r.implementation == CONTROL))
    return list(dict.fromkeys(map(cells.who, ordered)))


def note(rows: list[Row]) -> str:
    if not (named := wording.listing(row.baseline_name or "" for row in rows if row.result)):
        return ""
    return (
        f"Ratios are against {named}, with their 95% intervals. They are taken round by round, so "
        "they can differ from the ratio of two medians."
    )


def inches(rows: list[Row]) -> float:
    return 1.35 + 0.48 * min(len(rivals(rows)), _MOST_BARS)


def _panel(
    axes: Any, rows: list[Row], metric: str, colours: Mapping[str, str], split: str, width: int
) -> None:
    """`width` is the number of characters that fit above a bar."""
    names, own = rivals(rows), [row for row in rows if row.metric == metric]
    firsts = {cells.who(row): row.median for row in rows if row.metric == split}
    for row in own:
        place, colour = names.index(cells.who(row)), colours[row.implementation]
        first = min(firsts.get(cells.who(row)) or row.median, row.median)
        axes.barh(place, first, _THICKNESS, color=colour)
        if first < row.median:
            hatched = {"facecolor": "white", "edgecolor": colour, "hatch": "////"}
            axes.barh(place, row.median - first, _THICKNESS, left=first, **hatched)
        below, above = style.reach(row)
        axes.errorbar(row.median, place, xerr=[[below], [above]], color="black", capsize=2, lw=0.8)
        end, top = (row.median + above, place), (0, place - _THICKNESS / 2)
        shifted = {"textcoords": "offset points", "in_layout": False}
        axes.annotate(wording.number(row.median), end, (4, 0), va="center", size=9.5, **shifted)
        remark = style.wrapped(_remark(row, own), width)
        axes.annotate(remark, top, (3, 0.5), va="bottom", size=8, linespacing=1, **shifted)
    axes.set_xlim(0, max(row.median + style.reach(row)[1] for row in own) * 1.25 or 1)
    axes.set_yticks(range(len(names)), [style.shortened(name, 40) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.8)
    axes.locator_params(axis="x", nbins=4)
    axes.xaxis.set_major_formatter("{x:,.10g}")


def draw(
    part: Any,
    rows: list[Row],
    colours: Mapping[str, str],
    metrics: Sequence[str] = (),
    split: Mapping[str, str] | None = None,
) -> None:
    """Draw a panel for each of `metrics`, or for all, at the first size of the rows.

    `split` names, for a metric, the metric that makes up the first part of its bar.
    """
    split, plan = split or {}, rows[0].plan
    rows = [row for row in rows if row.subject.size == rows[0].subject.size]
    shown = [name for name in metrics or plan.metrics if any(row.metric == name for row in rows)]
    if not shown:
        style.nothing(part.subplots())
        return
    for axes, metric in zip(
        part.subplots(1, len(shown), sharey=True, squeeze=False)[0], shown, strict=True
    ):
        _panel(axes, rows, metric, colours, split.get(metric, ""), 168 // len(shown))
        title = wording.capital(titles.metric(plan.name, metric))
        if metric in split:
            title += f" (the solid part is the {titles.metric(plan.name, split[metric])})"
        axes.set_title(style.wrapped(title, 125 // len(shown)), loc="left")
        axes.set_xlabel(f"{plan.metrics[metric].unit} ({plan.metrics[metric].better} is better)")
