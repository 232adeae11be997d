"""The figures beyond the bars: a rate along a sweep, and variants' speed against their error."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING

from onnxbench.analysis import comparing, titles, wording
from onnxbench.analysis.eligibility import ROUNDING
from onnxbench.analysis.intervals import Ratio
from onnxbench.analysis.rows import Results, Row
from onnxbench.benchmarks.inference import choices
from onnxbench.contracts.record import TableRow
from onnxbench.report import cells, figures, headlines, lines, style
from onnxbench.runs.outline import Subject

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS = 6
_MARKERS = "osD^vP*X"
_PLAIN = "{x:,.10g}"


@dataclass(frozen=True)
class Curve:
    """A figure of one metric along one parameter."""

    parameter: str
    metric: str
    question: str
    axis: str


CURVES = {
    "depth": Curve(
        "context_tokens",
        "decode_rate",
        "How does decoding slow down as the context grows?",
        "tokens in the cache",
    ),
    "batch": Curve("batch", "item_rate", "Does a larger batch pay?", "items in one call"),
}


def _places(rows: list[Row], parameter: str) -> dict[Subject, list[Row]]:
    """Return the rows of each panel: one workload, with all but the swept dimension fixed."""
    places: dict[Subject, list[Row]] = {}
    for row in rows:
        sweep = [other for other in rows if other.subject.workload == row.subject.workload]
        swept = (
            name
            for name in row.subject.dimensions
            if all(r.subject.dimensions.get(name) == r.more[parameter] for r in sweep)
        )
        places.setdefault(row.subject.without(next(swept, None)), []).append(row)
    return places


def _lines(axes: Axes, rows: list[Row], sweep: Curve, colours: dict[str, str]) -> None:
    dashes = dict(zip(sorted({row.threads for row in rows}), itertools.cycle(lines.DASHES)))
    looks = {cells.who(row): (colours[row.implementation], dashes[row.threads]) for row in rows}
    for name, look in looks.items():
        own = (row for row in rows if cells.who(row) == name)
        lines.line(axes, (lines.spot(row.more[sweep.parameter], row) for row in own), *look)
    places = sorted({row.more[sweep.parameter] for row in rows})
    if places[0]:
        axes.set_xscale("log", base=2)
    if len(places) <= 12:
        axes.set_xticks(places)
    axes.xaxis.set_major_formatter(_PLAIN)
    axes.set(xlabel=sweep.axis, ylabel=f"{rows[0].unit} (higher is better)", ylim=(0, None))
    axes.grid(axis="y")
    lines.legend(axes, looks)


def _trend(panels: list[list[Row]], sweep: Curve) -> list[str]:
    """Say how the rate changes from one end of the sweep to the other, if all curves agree."""
    curves = (
        sorted((r for r in rows if cells.who(r) == name), key=lambda r: r.more[sweep.parameter])
        for rows in panels
        for name in dict.fromkeys(map(cells.who, rows))
    )
    ends = [(curve[0], curve[-1]) for curve in curves]
    spans = {tuple(row.more[sweep.parameter] for row in pair) for pair in ends}
    if len(spans) != 1 or not all(comparing.are_alike(*pair, same_model=False) for pair in ends):
        return []
    changes, first = [comparing.compare(*pair) for pair in ends], ends[0][0]
    if {change.verdict for change in changes} not in ({"better"}, {"worse"}):
        return []
    (low, high), gaps = spans.pop(), wording.gaps((each.ratio for each in changes), first.unit)
    title = wording.capital(titles.measure(first))
    said = f"{title}: {gaps} with {high:,} {sweep.axis} than with {low:,}"
    return [headlines.with_caveats(said, itertools.chain(*ends))]


def along(sweep: Curve, results: Results) -> Figure:
    rows = [
        row
        for row in results.rows
        if row.metric == sweep.metric and sweep.parameter in row.more and row.is_rival
    ]
    places = _places([row for row in rows if row.status == "ok"], sweep.parameter)
    more = f"The first {_MOST_PANELS} cases are drawn." * (len(places) > _MOST_PANELS)
    heights = [3.2] * min(len(places) or 1, _MOST_PANELS)
    figure, parts = style.framed(
        [*_trend(list(places.values()), sweep), *headlines.of(rows, [sweep.metric])],
        heights,
        figures.notes(results.run, rows, more),
        figures.about(results.plan, sweep.question),
    )
    for part, (place, own) in zip(parts, places.items(), strict=False):
        style.heading(part, place.title)
        _lines(part.subplots(), own, sweep, style.colours(results.run))
    if not places:
        style.nothing(parts[0].subplots())
    return figure


def _scatter(axes: Axes, rows: list[TableRow], results: Results) -> None:
    from matplotlib.lines import Line2D
    from matplotlib.ticker import LogLocator, NullFormatter

    colours, titled = style.colours(results.run), results.plan.model_titles
    markers = dict(zip(dict.fromkeys(r["workload"] for r in rows), itertools.cycle(_MARKERS)))
    several = len({row["threads"] for row in rows}) > 1
    for row in rows:
        place, colour = (
            (row["latency_ms"], max(row["relative_l2"], ROUNDING)),
            colours[row["implementation"]],
        )
        face = "none" if row["dominated"] or row["left_out"] else colour
        axes.plot(*place, markers[row["workload"]], ms=9, mec=colour, mfc=face, mew=1.5)
        if several:
            axes.annotate(
                row["threads"], place, xytext=(0, 8), textcoords="offset points", ha="center"
            )
    sizes = {row["workload"]: wording.number(row["model_mib"]) for row in rows}
    keys = [
        (f"{style.shortened(titled.get(w, w))}, {sizes[w]} MiB", m, "#444444", "#444444")
        for w, m in markers.items()
    ]
    names = dict.fromkeys(row["implementation"] for row in rows)
    keys += [(style.shortened(name), "h", colours[name], colours[name]) for name in names]
    keys.append(("hollow: beaten, or not eligible", "h", "#444444", "none"))
    handles = [
        Line2D([], [], label=label, marker=marker, ls="", ms=8, mec=edge, mfc=face)
        for label, marker, edge, face in keys
    ]
    axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(1.01, 1))
    axes.set(xscale="log", yscale="log", xlabel="latency in ms (lower is better)")
    axes.set_ylabel("relative L2 error (lower is better)")
    axes.margins(0.12)
    axes.set_ylim(bottom=ROUNDING / 2)
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 5 * low else "all"))
    axes.xaxis.set_major_formatter(_PLAIN)
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid()


def _gain(rows: list[TableRow], results: Results) -> str:
    """Name the fastest choice that is within the error limits, and beats the first model."""
    faster = [row for row in rows if row["verdict"] == "better" and not row["left_out"]]
    size = f" ({rows[0]['size']})" if rows[0]["size"] else ""
    if not faster:
        return f"No variant within the error limits is clearly faster than the first model{size}"
    best = min(faster, key=lambda row: row["latency_ms"])
    ratio = Ratio(best["ratio"], best["ratio_low"], best["ratio_high"], best["verdict"])
    name = results.plan.model_titles.get(best["workload"], best["workload"])
    return (
        f"{name}{size} is {wording.change(ratio, 'ms')} than the first model on "
        f"{best['implementation']} with {wording.count(best['threads'], 'thread')}, at a relative "
        f"L2 error of {best['relative_l2']:.2g}"
    )


def speed_against_error(results: Results) -> Figure:
    rows = [r for r in choices.table(results) if r["relative_l2"] is not None]
    sizes = list(dict.fromkeys(row["size"] for row in rows))[:_MOST_PANELS]
    notes = [
        "A hollow choice is not eligible, or is beaten: with no more threads, another is no worse "
        "in time, error, memory and size, and better in one of them. "
        f"Smaller errors are drawn at {ROUNDING:g}."
        + " The numbers are thread counts." * (len({row["threads"] for row in rows}) > 1)
        + " The inputs were generated, so the errors are only a hint."
        * any(row["inputs"] == "generated" for row in rows)
    ]
    notes += figures.sources(results.run, results.rows)
    panels = {size: [row for row in rows if row["size"] == size] for size in sizes}
    figure, parts = style.framed(
        [_gain(alike, results) for alike in panels.values()] or "No variant could be compared",
        [4.2] * (len(sizes) or 1),
        notes,
        figures.about(results.plan, "What does each variant gain in speed, and lose in accuracy?"),
    )
    for part, (size, alike) in zip(parts, panels.items(), strict=False):
        style.heading(part, size)
        _scatter(part.subplots(), alike, results)
    if not sizes:
        style.nothing(parts[0].subplots(), "no variant has both a time and an error")
    return figure
