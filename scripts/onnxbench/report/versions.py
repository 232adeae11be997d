"""A series of releases: a panel for each case and metric, with the steps marked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from onnxbench.analysis import titles, versions, wording
from onnxbench.analysis.rows import Results, Row
from onnxbench.report import figures, headlines, lines, style
from onnxbench.report.outputs import Plot
from onnxbench.runs.outline import BenchmarkPlan, Outline

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS, _MOST_PANELS, _MOST_STEPS = 3, 18, 2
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
            text = wording.gap(row.previous.result.ratio, row.unit)
            axes.annotate(text, point, color=colour, weight="bold", **shift)
    names = [style.shortened(name, 22) for name in members]
    axes.set_xticks(range(len(members)), names, rotation=20, ha="right")
    axes.set(
        ylabel=f"{rows[0].unit} ({rows[0].described.better} is better)",
        xlim=(-0.4, len(members) - 0.6),
    )
    axes.set_ylim(0, axes.get_ylim()[1] * 1.1)
    title = wording.capital(titles.measure(rows[0]))
    if len(entries) == 1:
        title += f", {wording.count(rows[0].threads, 'thread')}"
    axes.set_title(f"{title}\n{style.shortened(rows[0].subject.title, 48)}", loc="left")
    if len(entries) > 1:
        lines.legend(axes, entries, inside=True)
    axes.grid(axis="y")


def _title(rows: list[Row]) -> list[str]:
    """Name the largest steps."""
    pairs = [(row, row.previous) for row in rows if row.previous]
    steps = [pair for pair in pairs if _step_colour(pair[0])]
    steps.sort(key=lambda pair: min(pair[1].result.ratio, 1 / pair[1].result.ratio))
    found = [
        headlines.with_caveats(
            f"{titles.heading(row, row.subject)}: {row.implementation} "
            f"{wording.predicate([step.result], row.unit)} than {step.other.implementation}",
            [row],
        )
        for row, step in steps[:_MOST_STEPS]
    ]
    if pairs and all(step.result.verdict == "equivalent" for _, step in pairs):
        return ["Every release shown is within 5% of the one before it"]
    return found or ["The samples show no clear step between releases, but do not rule one out"]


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
        note += f" Only {len(shown)} of {len(panels)} panels fit; any with a step comes first."
    height = max(-(-len(shown) // _COLUMNS), 1)
    drawn, (part,) = style.framed(
        _title([row for key in shown for row in panels[key]]),
        [3.3 * height],
        figures.notes(results.run, own, note),
        figures.about(results.plan, versions.QUESTION),
    )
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
