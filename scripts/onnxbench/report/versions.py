"""A series of releases: a panel for each case and metric, with the steps marked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from onnxbench.analysis import wording
from onnxbench.analysis.rows import Results, Row
from onnxbench.report import figures, lines, style
from onnxbench.report.outputs import Plot
from onnxbench.runs.outline import BenchmarkPlan, Outline

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS, _MOST_PANELS = 3, 18
_STEPS = {"better": "#1a7f37", "worse": "#cf222e"}
_NOTE = "A step from the release before is labelled, in green if better and in red if worse."


def _step_colour(row: Row) -> str | None:
    return _STEPS.get(row.previous.result.verdict or "") if row.previous else None


def _panel(axes: Any, rows: list[Row], members: Sequence[str]) -> None:
    entries = {}
    for index, count in enumerate(sorted({row.threads for row in rows})):
        look = ("#777777", lines.DASHES[1]) if index else ("#0072b2", lines.DASHES[0])
        entries[wording.count(count, "thread")] = look
        own = [row for row in rows if row.threads == count]
        lines.line(axes, (lines.spot(members.index(r.implementation), r) for r in own), *look)
    for row in rows:
        if row.previous and (colour := _step_colour(row)):
            point = members.index(row.implementation), row.median
            shift = {"xytext": (0, -14), "textcoords": "offset points", "ha": "center"}
            text = f"{row.previous.result.ratio:.2f}x"
            axes.annotate(text, point, color=colour, weight="bold", **shift)
    names = [style.shortened(name, 22) for name in members]
    axes.set_xticks(range(len(members)), names, rotation=20, ha="right")
    axes.set(
        ylabel=f"{rows[0].unit}, {rows[0].described.better} is better",
        xlim=(-0.4, len(members) - 0.6),
    )
    axes.set_ylim(0, axes.get_ylim()[1] * 1.1)
    axes.set_title(style.shortened(f"{rows[0].subject}: {rows[0].metric}", 56), loc="left")
    lines.legend(axes, entries, inside=True)
    axes.grid(axis="y")


def _figure(results: Results) -> Figure:
    series = results.run.outline.releases
    panels: dict[tuple[str, str, str], list[Row]] = defaultdict(list)
    own = []
    for name, members in series.items():
        for row in results.rows:
            is_shown = row.metric in row.plan.headline or row.is_memory
            if row.implementation in members and is_shown:
                own.append(row)
                if row.status == "ok":
                    panels[name, str(row.subject), row.metric].append(row)

    def has_no_step(key: tuple[str, str, str]) -> bool:
        return not any(map(_step_colour, panels[key]))

    kept = sorted(panels, key=has_no_step)[:_MOST_PANELS]
    shown, note = [key for key in panels if key in kept], _NOTE
    if len(shown) < len(panels):
        note += f" {len(shown)} of {len(panels)} panels, those with steps first."
    height = max(-(-len(shown) // _COLUMNS), 1)
    title = f"{results.plan.name}: release by release"
    drawn, (part,) = style.framed(title, [3.0 * height], figures.notes(results.run, own, note))
    for place, key in enumerate(shown, 1):
        axes = part.add_subplot(height, min(_COLUMNS, len(shown)), place)
        _panel(axes, panels[key], series[key[0]])
    if not shown:
        style.nothing(part.subplots())
    return drawn


def plots(outline: Outline, plan: BenchmarkPlan) -> Iterator[Plot]:
    """A ranked benchmark gets one if two releases of a series take part in it."""
    taking_part = (plan.implementations.intersection(each) for each in outline.releases.values())
    if plan.ranked and any(len(names) > 1 for names in taking_part):
        yield Plot(f"{plan.name}-versions", _figure)
