"""Load and save against threads: a row of panels for each metric, a column for each layout."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from onnxbench.contracts.summary import Row
from onnxbench.records import CONTROL
from onnxbench.report import lines, style

_DASH = ("-", "o")


def _layout(row: Row) -> str:
    return row["variant"].partition("+")[0]


def _panel(axes: Any, rows: list[Row], counts: list[int], colours: Mapping[str, str]) -> None:
    by_name = defaultdict(list)
    for row in rows:
        by_name[row["implementation"]].append(row)
    for index, (name, own) in enumerate(sorted(by_name.items())):
        shift = 0.25 * (index / len(by_name) - 0.5)  # so that error bars do not hide each other
        points = [(counts.index(r["threads"]) + shift, r["median"], style.reach(r), r) for r in own]
        lines.line(axes, points, colours[name], _DASH)
        if len(own) == 1 and name != CONTROL:
            axes.hlines(own[0]["median"], points[0][0], len(counts) - 0.8, colours[name], lw=0.8)
    axes.set_xticks(range(len(counts)), list(map(str, counts)))
    axes.set(xlabel="threads", xlim=(-0.3, len(counts) - 0.7))
    axes.grid(axis="y")


def draw(part: Any, rows: list[Row], colours: Mapping[str, str], metrics: Sequence[str]) -> None:
    counts = sorted({row["threads"] for row in rows})
    layouts = list(dict.fromkeys(map(_layout, rows)))
    grid = part.subplots(len(metrics), len(layouts), sharey="row", squeeze=False)
    for panels, metric in zip(grid, metrics, strict=True):
        for axes, layout in zip(panels, layouts, strict=True):
            axes.set_title(f"{metric}, {layout}", loc="left")
            if own := [row for row in rows if (row["metric"], _layout(row)) == (metric, layout)]:
                _panel(axes, own, counts, colours)
            else:
                style.nothing(axes, "not measured in this layout")
        panels[0].set(ylabel="ms, lower is better", ylim=(0, None))
    names = sorted({row["implementation"] for row in rows})
    lines.legend(grid[0][-1], {name: (colours[name], _DASH) for name in names})
