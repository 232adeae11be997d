"""A series of releases: a panel for each case and metric, with the steps marked."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from matplotlib.figure import Figure

from onnxbench.analysis import versions, wording
from onnxbench.contracts.summary import Row, Summary
from onnxbench.report import cells, figures, style

_COLUMNS, _MOST_PANELS = 3, 18
_STEPS = {"better": "#1a7f37", "worse": "#cf222e"}
_NOTE = "A step from the release before is labelled, in green if better and in red if worse."


def _line(axes: Any, rows: list[Row], members: list[str], is_first: bool) -> None:
    rows = sorted(rows, key=lambda row: members.index(row["implementation"]))
    places = [members.index(row["implementation"]) for row in rows]
    axes.errorbar(
        places,
        [row["median"] for row in rows],
        list(zip(*map(style.reach, rows), strict=True)),
        fmt="o-" if is_first else "s--",
        color="#0072b2" if is_first else "#777777",
        capsize=2,
        markersize=4,
        label=wording.count(rows[0]["threads"], "thread"),
    )
    for place, row in zip(places, rows, strict=True):
        if colour := _STEPS.get(row["more"].get("previous_verdict") or ""):
            text, point = f"{row['more']['previous_ratio']:.2f}x", (place, row["median"])
            shift = {"xytext": (0, -14), "textcoords": "offset points", "ha": "center"}
            axes.annotate(text, point, color=colour, weight="bold", **shift)


def _panel(axes: Any, rows: list[Row], members: list[str], better: str) -> None:
    counts = sorted({row["threads"] for row in rows})
    for count in counts:
        _line(axes, [row for row in rows if row["threads"] == count], members, count == counts[0])
    names = [style.shortened(name, 22) for name in members]
    axes.set_xticks(range(len(members)), names, rotation=20, ha="right")
    axes.set(ylabel=f"{rows[0]['unit']}, {better} is better", xlim=(-0.4, len(members) - 0.6))
    axes.set_ylim(0, axes.get_ylim()[1] * 1.1)
    axes.set_title(style.shortened(f"{cells.case(rows[0])}: {rows[0]['metric']}", 56), loc="left")
    axes.legend(loc="lower right")
    axes.grid(axis="y")


def figure(benchmark: str, summary: Summary) -> Figure:
    facts, series = summary["benchmarks"][benchmark], versions.of(summary)
    panels: dict[tuple[str, str, str], list[Row]] = defaultdict(list)
    own = []
    for name, members in series.items():
        for row in summary["rows"]:
            is_shown = row["metric"] in facts["headline"] or row["unit"] == "MiB"
            if row["benchmark"] == benchmark and row["implementation"] in members and is_shown:
                own.append(row)
                if row["status"] == "ok":
                    panels[name, cells.case(row), row["metric"]].append(row)

    def has_no_step(key: tuple[str, str, str]) -> bool:
        return not any(row["more"].get("previous_verdict") in _STEPS for row in panels[key])

    kept = sorted(panels, key=has_no_step)[:_MOST_PANELS]
    shown, note = [key for key in panels if key in kept], _NOTE
    if len(shown) < len(panels):
        note += f" {len(shown)} of {len(panels)} panels, those with steps first."
    height = max(-(-len(shown) // _COLUMNS), 1)
    title = f"{benchmark}: release by release"
    drawn, (part,) = style.framed(title, [3.0 * height], figures.notes(summary, own, note))
    for place, key in enumerate(shown, 1):
        axes = part.add_subplot(height, min(_COLUMNS, len(shown)), place)
        _panel(axes, panels[key], series[key[0]], facts["metrics"][key[2]]["better"])
    if not shown:
        style.nothing(part.subplots())
    return drawn
