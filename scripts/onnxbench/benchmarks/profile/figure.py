"""The figure: each rival's time by operator type, and its difference from the baseline."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from onnxbench.analysis.rows import Results
from onnxbench.analysis.wording import count, interval, listing, number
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
    """Return the operator types that take longest, and last the time that was not placed."""
    longest = [row["operator_type"] for row in sorted(rows, key=lambda row: -row["median_ms"])]
    return [*[t for t in dict.fromkeys(longest) if t != UNATTRIBUTED][:_MOST_TYPES], UNATTRIBUTED]


def _inches(rows: Sequence[TableRow]) -> float:
    return 1.3 + len(_types(rows)) * (0.1 + 0.16 * len(_rivals(rows)))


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
        label += "" if row["trusted"] else " (unreliable)"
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
        axes.annotate(number(value), end, (3, 0), textcoords="offset points", va="center", size=8.5)
    axes.use_sticky_edges = False
    axes.margins(x=0.12)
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
    times.set_xlabel(f"ms in one call{note}")
    keys, names = times.get_legend_handles_labels()
    (gaps or [times])[0].legend(keys, names, loc="upper left", bbox_to_anchor=(1.02, 1))
    for axes in gaps:
        _bars(axes, rows, colours, ("difference_ms", "difference_low", "difference_high"))
        axes.set_xlabel(f"ms longer than {style.shortened(', '.join(baselines))}")


def _who(row: TableRow, rows: Sequence[TableRow]) -> str:
    has_threads = any(other["threads"] > 1 for other in rows)
    return f"{row['implementation']}" + f" on {count(row['threads'], 'thread')}" * has_threads


def _findings(rows: Sequence[TableRow]) -> Iterator[str]:
    """Name the longest operator type and the largest clear gap, in the profiles that hold."""
    sound = [row for row in rows if row["trusted"] and row["operator_type"] != UNATTRIBUTED]
    if not sound:
        yield "The profile is not reliable enough to say where the time goes"
        return
    longest = max(sound, key=lambda row: row["share"])["operator_type"]
    own = (row for row in sound if row["operator_type"] == longest)
    shares = (f"{row['share']:.0%} of the time in {_who(row, rows)}" for row in own)
    yield f"{longest} takes {listing(shares, most=4)}"
    sure = [r for r in sound if (r["difference_low"] or 0) * (r["difference_high"] or 0) > 0]
    trusted = {(row["implementation"], row["threads"]) for row in sound}
    if gaps := [row for row in sure if (row["baseline"], row["baseline_threads"]) in trusted]:
        row = max(gaps, key=lambda row: abs(row["difference_ms"]))
        ends = sorted(abs(row[end]) for end in ("difference_low", "difference_high"))
        yield (
            f"{_who(row, rows)} spends {number(abs(row['difference_ms']))} ms ({interval(*ends)}) "
            f"{'more' if row['difference_ms'] > 0 else 'less'} than {row['baseline']} in "
            f"{row['operator_type']}"
        )


def page(subjects: Sequence[Subject], results: Results) -> Figure:
    table = tables.by_operator(results)
    groups = [
        [row for row in table if (row["workload"], row["size"]) == (each.workload, each.size)]
        for each in subjects
    ]
    how = (
        "Times are with the profiler on. The number after an operator type counts its places in "
        "the graph, and a matrix product's time includes the operators that are fused with it."
    )
    figure, parts = style.framed(
        [
            f"{subject.title}: {finding}" if len(subjects) > 1 else finding
            for subject, rows in zip(subjects, groups, strict=True)
            for finding in _findings(rows)
        ],
        [_inches(rows) for rows in groups],
        figures.notes(results.run, results.rows, how),
        figures.about(results.plan),
    )
    for index, rows in enumerate(groups):
        style.heading(parts[index], subjects[index].title)
        _draw(parts[index], rows, style.colours(results.run))
    return figure
