"""The figure: each rival's time by operator type, and its difference from the baseline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from onnxbench.analysis.rows import Results
from onnxbench.analysis.wording import count, number
from onnxbench.benchmarks.profile import tables
from onnxbench.benchmarks.profile.regions import UNATTRIBUTED
from onnxbench.report import figures, style
from onnxbench.runs.outline import Subject

if TYPE_CHECKING:
    from matplotlib.figure import Figure, SubFigure

    from onnxbench.contracts.record import TableRow

_MOST_TYPES = 9


def _rivals(rows: Sequence[TableRow]) -> list[tuple[str, int]]:
    return list(dict.fromkeys((row["implementation"], row["threads"]) for row in rows))


def _types(rows: Sequence[TableRow]) -> list[str]:
    """Those that take longest in any rival, and last the time that was not placed."""
    longest = [row["operator_type"] for row in sorted(rows, key=lambda row: -row["median_ms"])]
    return [*[t for t in dict.fromkeys(longest) if t != UNATTRIBUTED][:_MOST_TYPES], UNATTRIBUTED]


def _inches(rows: Sequence[TableRow]) -> float:
    return 1.3 + len(_types(rows)) * (0.1 + 0.14 * len(_rivals(rows)))


def _bars(
    axes: Any, rows: Sequence[TableRow], colours: Mapping[str, str], keys: tuple[str, str, str]
) -> None:
    types, rivals = _types(rows), _rivals(rows)
    height = 0.84 / len(rivals)
    for row in rows:
        value, low, high = (row[key] for key in keys)
        if value is None or row["operator_type"] not in types:
            continue
        name, threads = rival = row["implementation"], row["threads"]
        place = types.index(row["operator_type"]) - 0.42 + height * (rivals.index(rival) + 0.5)
        fewer = sum(other == name and others < threads for other, others in rivals)
        label = f"{style.shortened(name)}, {count(threads, 'thread')}"
        label += "" if row["trusted"] else " (not to be trusted)"
        axes.barh(
            place,
            value,
            height,
            color=colours[name],
            alpha=0.65**fewer,
            hatch=None if row["trusted"] else "////",
            label=label if row["operator_type"] == UNATTRIBUTED else None,
        )
        if low is not None:
            axes.plot([low, high], [place, place], color="black", lw=0.8)
        end = (max(value, high or 0, 0), place)
        axes.annotate(number(value), end, (3, 0), textcoords="offset points", va="center", size=7)
    axes.use_sticky_edges = False
    axes.margins(x=0.08)
    axes.axvline(0, color="#777777", lw=0.8)
    axes.grid(axis="x")


def _draw(part: SubFigure, rows: Sequence[TableRow], colours: Mapping[str, str]) -> None:
    """`rows` are those of profile_operators.csv for one model and input."""
    if not rows:
        style.nothing(part.subplots())
        return
    baselines = sorted({row["baseline"] for row in rows if row["baseline"]})
    times, *gaps = part.subplots(1, 1 + bool(baselines), sharey=True, squeeze=False)[0]
    _bars(times, rows, colours, ("median_ms", "ci_low", "ci_high"))
    types = _types(rows)
    regions = {row["operator_type"]: row["regions"] for row in rows}
    labels = [f"{style.shortened(t)} ({regions[t]})" if regions[t] else t for t in types]
    times.set_yticks(range(len(types)), labels)
    times.set_ylim(len(types) - 0.5, -0.5)
    times.set_xlim(left=0)
    left_out = len(regions) - len(types)
    note = f"; {count(left_out, 'smaller type')} not shown" if left_out else ""
    times.set_xlabel(f"ms in a profiled call, by operator type (number of regions){note}")
    keys, names = times.get_legend_handles_labels()
    (gaps or [times])[0].legend(keys, names, loc="upper left", bbox_to_anchor=(1.02, 1))
    for axes in gaps:
        _bars(axes, rows, colours, ("difference_ms", "difference_low", "difference_high"))
        axes.set_xlabel(f"ms longer than {style.shortened(', '.join(baselines))}")


def page(subjects: Sequence[Subject], results: Results) -> Figure:
    table = tables.by_operator(results)
    groups = [
        [row for row in table if (row["workload"], row["size"]) == (each.workload, each.size)]
        for each in subjects
    ]
    how = "Times are with the profiler on. A product's type includes what is fused with it."
    figure, parts = style.framed(
        f"{results.plan.name}: {results.plan.question}",
        [_inches(rows) for rows in groups],
        figures.notes(results.run, results.rows, how),
    )
    for index, rows in enumerate(groups):
        heading = style.shortened(str(subjects[index]), 110)
        parts[index].suptitle(heading, x=0.005, ha="left", weight="bold", size=10)
        _draw(parts[index], rows, style.colours(results.run))
    return figure
