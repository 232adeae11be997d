"""Panels of bars: one bar for each implementation and thread count."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from onnxbench.analysis.rows import Row
from onnxbench.analysis.wording import count, gaps, listing, number
from onnxbench.records import CONTROL, FLOOR
from onnxbench.report import cells, style

_MOST_BARS = 40


def _note(row: Row) -> str:
    text = number(row.median)
    if row.ratio and not row.is_baseline:
        unsure = "" if row.verdict in ("better", "worse", "equivalent") else "?"
        is_level = row.verdict == "equivalent"
        text += "  within 5%" if is_level else f"  {gaps([row.ratio], row.unit)}{unsure}"
        if row.baseline_threads != row.threads:
            text += f" vs {count(row.baseline_threads or 1, 'thread')}"
    marks = ["baseline"] * row.is_baseline
    marks += [flag for flag in row.flags if flag in ("apart", "unchecked", "fallback")]
    marks += ["lazy"] * row.lazy
    return f"{text} ({', '.join(marks)})" if marks else text


def rivals(rows: list[Row]) -> list[str]:
    """Loaders, then runtimes, then the control and the floor."""
    ordered = sorted(rows, key=lambda r: (r.role == FLOOR, r.role, r.implementation == CONTROL))
    return list(dict.fromkeys(map(cells.who, ordered)))


def note(rows: list[Row]) -> str:
    named = listing(row.baseline_name for row in rows if row.baseline_name)
    said = (
        f"Ratios are round by round against {named}, at equal threads unless noted; ?: no verdict."
    )
    return said if named else ""


def inches(rows: list[Row]) -> float:
    return 1.15 + 0.24 * min(len(rivals(rows)), _MOST_BARS)


def _panel(axes: Any, rows: list[Row], metric: str, colours: Mapping[str, str], split: str) -> None:
    names, own = rivals(rows), [row for row in rows if row.metric == metric]
    firsts = {cells.who(row): row.median for row in rows if row.metric == split}
    for row in own:
        place, colour = names.index(cells.who(row)), colours[row.implementation]
        first = min(firsts.get(cells.who(row)) or row.median, row.median)
        axes.barh(place, first, 0.7, color=colour)
        if first < row.median:
            hatched = {"facecolor": "white", "edgecolor": colour, "hatch": "////"}
            axes.barh(place, row.median - first, 0.7, left=first, **hatched)
        below, above = style.reach(row)
        axes.errorbar(row.median, place, xerr=[[below], [above]], color="black", capsize=2, lw=0.8)
        end = (row.median + above, place)
        note = axes.annotate(
            _note(row), end, (4, 0), textcoords="offset points", va="center", size=7.5
        )
        note.set_in_layout(False)
    axes.set_xlim(
        0, max(row.median + style.reach(row)[1] for row in own) * (1.35 if split else 1.95)
    )
    axes.set_yticks(range(len(names)), [style.shortened(name, 36) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.locator_params(axis="x", nbins=4)
    axes.grid(axis="x")


def draw(
    part: Any,
    rows: list[Row],
    colours: Mapping[str, str],
    metrics: Sequence[str] = (),
    split: Mapping[str, str] | None = None,
) -> None:
    """Draw a panel for each of `metrics`, or for all, at the first size of the rows.

    `split` names, for a metric, the one that makes up the first part of its bar.
    """
    split, described = split or {}, rows[0].plan.metrics
    rows = [row for row in rows if row.subject.size == rows[0].subject.size]
    shown = [metric for metric in metrics or described if any(row.metric == metric for row in rows)]
    if not shown:
        style.nothing(part.subplots())
        return
    for axes, metric in zip(
        part.subplots(1, len(shown), sharey=True, squeeze=False)[0], shown, strict=True
    ):
        _panel(axes, rows, metric, colours, split.get(metric, ""))
        parts = f": {split[metric]} solid, the rest hatched" if metric in split else ""
        axes.set_title(metric + parts, loc="left")
        axes.set_xlabel(f"{described[metric].unit}, {described[metric].better} is better")
