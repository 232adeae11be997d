"""Load and save against threads: a row of panels for each metric, a column for each layout."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from onnxbench.analysis import titles, wording
from onnxbench.analysis.rows import Row
from onnxbench.records import CONTROL, FLOOR
from onnxbench.report import lines, style
from onnxbench.report.figures import Panels
from onnxbench.runs.outline import Subject

_FLAT = "A thin flat line is a library that has no thread setting."
_SPREAD = 0.2
"""Rivals at one thread count stand this far apart in all, so that no error bar hides another."""


def _layout(row: Row) -> str:
    return str(row.subject.parameters["layout"])


def _dash(name: str) -> tuple[str, str]:
    return {FLOOR: ("--", "s"), CONTROL: ("none", "o")}.get(name, ("-", "o"))


def _panel(axes: Any, rows: list[Row], counts: list[int], colours: Mapping[str, str]) -> None:
    """`colours` holds the implementations of the whole figure, in their order."""
    for index, (name, colour) in enumerate(colours.items()):
        shift = _SPREAD * ((index + 0.5) / len(colours) - 0.5)
        own = [row for row in rows if row.implementation == name]
        points = [lines.judged_spot(counts.index(row.threads) + shift, row) for row in own]
        if points:
            lines.line(axes, points, colour, _dash(name))
        if len(own) == 1 and name != CONTROL:
            end = len(counts) - 0.8
            axes.hlines(own[0].median, points[0].x, end, colour, _dash(name)[0], lw=0.8)
    axes.set_xticks(range(len(counts)), [wording.count(count, "thread") for count in counts])
    axes.set_xlim(-0.25, len(counts) - 0.75)
    axes.tick_params(labelleft=True)
    axes.grid(axis="y")


def _draw(part: Any, rows: list[Row], colours: Mapping[str, str]) -> None:
    metrics = rows[0].plan.headline
    counts = sorted({row.threads for row in rows})
    layouts = list(dict.fromkeys(map(_layout, rows)))
    names = sorted({row.implementation for row in rows}, key=lambda n: (n in (CONTROL, FLOOR), n))
    colours = {name: colours[name] for name in names}
    grid = part.subplots(len(metrics), len(layouts), sharey="row", squeeze=False)
    for panels, metric in zip(grid, metrics, strict=True):
        title = wording.capital(titles.metric(rows[0].plan.name, metric))
        for axes, layout in zip(panels, layouts, strict=True):
            axes.set_title(f"{title}, {layout}", loc="left")
            if own := [row for row in rows if (row.metric, _layout(row)) == (metric, layout)]:
                _panel(axes, own, counts, colours)
            else:
                style.nothing(axes, "not measured in this layout")
        panels[0].set(ylabel="ms (lower is better)", ylim=(0, None))
    baselines = {row.baseline_name for row in rows}
    entries = {n + " (baseline)" * (n in baselines): (colours[n], _dash(n)) for n in names}
    lines.legend(grid[0][-1], entries)


def _all_layouts(subject: Subject) -> Subject:
    return subject.only("" if subject.cache == "warm" else subject.cache)


PANELS = Panels(_draw, _all_layouts, 5.6, f"{lines.NOTE} {_FLAT}")
