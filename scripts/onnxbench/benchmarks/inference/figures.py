"""The figures beyond the bars: a rate along a sweep, and variants' speed against their error."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from onnxbench.analysis import wording
from onnxbench.benchmarks.inference import choices
from onnxbench.contracts.record import TableRow
from onnxbench.contracts.summary import Row, Summary
from onnxbench.records import CONTROL, FLOOR
from onnxbench.report import figures, style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from onnxbench.benchmarks.inference.definition import Sweep

_MOST_PANELS = 6
_MARKERS = "osD^vP*X"
_DASHES = ("-", "--", ":", "-.")
_PLAIN = FuncFormatter(lambda value, _: f"{value:,.10g}")


def _places(rows: list[Row], parameter: str) -> dict[str, list[Row]]:
    """The rows of each panel: one workload, with all but the swept dimension fixed."""
    places: dict[str, list[Row]] = {}
    for workload in dict.fromkeys(row["workload"] for row in rows):
        own = [row for row in rows if row["workload"] == workload]
        terms = [[term.rpartition("=") for term in row["size"].split(",")] for row in own]
        moving = {
            name
            for row, parts in zip(own, terms, strict=True)
            for name, _, size in parts
            if size != str(row["more"][parameter])
        }
        for row, parts in zip(own, terms, strict=True):
            rest = ",".join("".join(part) for part in parts if part[0] in moving)
            places.setdefault(wording.case(workload, "", rest), []).append(row)
    return places


def _lines(axes: Axes, rows: list[Row], sweep: Sweep, colours: dict[str, str]) -> None:
    dashes = dict(zip(sorted({row["threads"] for row in rows}), itertools.cycle(_DASHES)))
    for name, threads in dict.fromkeys((row["implementation"], row["threads"]) for row in rows):
        own = [row for row in rows if (row["implementation"], row["threads"]) == (name, threads)]
        own.sort(key=lambda row: row["more"][sweep.parameter])
        axes.errorbar(
            [row["more"][sweep.parameter] for row in own],
            [row["median"] for row in own],
            list(zip(*map(style.reach, own), strict=True)),
            color=colours[name],
            linestyle=dashes[threads],
            marker="o",
            capsize=2,
            label=f"{style.shortened(name)}, {wording.count(threads, 'thread')}",
        )
    places = sorted({row["more"][sweep.parameter] for row in rows})
    if places[0]:
        axes.set_xscale("log", base=2)
    if len(places) <= 12:
        axes.set_xticks(places)
    axes.xaxis.set_major_formatter(_PLAIN)
    axes.set(xlabel=sweep.axis, ylabel=f"{rows[0]['unit']}, higher is better", ylim=(0, None))
    axes.grid(axis="y")
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1))


def along(sweep: Sweep, benchmark: str, summary: Summary) -> Figure:
    rows = [
        row
        for row in summary["rows"]
        if (row["benchmark"], row["metric"]) == (benchmark, sweep.metric)
        and sweep.parameter in row["more"]
        and row["implementation"] not in (FLOOR, CONTROL)
    ]
    places = _places([row for row in rows if row["status"] == "ok"], sweep.parameter)
    more = f"The first {_MOST_PANELS} cases are drawn." * (len(places) > _MOST_PANELS)
    heights = [3.2] * min(len(places) or 1, _MOST_PANELS)
    figure, parts = style.framed(
        f"{benchmark}: {sweep.question}", heights, figures.notes(summary, rows, more)
    )
    for part, (place, own) in zip(parts, places.items(), strict=False):
        part.suptitle(style.shortened(place, 110), x=0.005, ha="left", weight="bold", size=10)
        _lines(part.subplots(), own, sweep, style.colours(summary["implementations"]))
    if not places:
        style.nothing(parts[0].subplots())
    return figure


def _scatter(axes: Axes, rows: list[TableRow], colours: dict[str, str]) -> None:
    markers = dict(zip(dict.fromkeys(r["workload"] for r in rows), itertools.cycle(_MARKERS)))
    several = len({row["threads"] for row in rows}) > 1
    for row in rows:
        place, colour = (
            (row["latency_ms"], max(row["relative_l2"], choices.ROUNDING)),
            colours[row["implementation"]],
        )
        face = "none" if row["dominated"] else colour
        axes.plot(*place, markers[row["workload"]], ms=9, mec=colour, mfc=face, mew=1.5)
        if several:
            axes.annotate(
                row["threads"], place, xytext=(0, 8), textcoords="offset points", ha="center"
            )
    sizes = {row["workload"]: wording.number(row["model_mib"]) for row in rows}
    keys = [
        (f"{style.shortened(w)}, {sizes[w]} MiB", m, "#444444", "#444444")
        for w, m in markers.items()
    ]
    names = dict.fromkeys(row["implementation"] for row in rows)
    keys += [(style.shortened(name), "h", colours[name], colours[name]) for name in names]
    keys.append(("hollow: another choice beats it", "h", "#444444", "none"))
    handles = [
        Line2D([], [], label=label, marker=marker, ls="", ms=8, mec=edge, mfc=face)
        for label, marker, edge, face in keys
    ]
    axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(1.01, 1))
    axes.set(xscale="log", yscale="log", xlabel="latency in ms, lower is better")
    axes.set_ylabel("relative L2 error, lower is better")
    axes.margins(0.12)
    axes.set_ylim(bottom=choices.ROUNDING / 2)
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 5 * low else "all"))
    axes.xaxis.set_major_formatter(_PLAIN)
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid()


def speed_against_error(benchmark: str, summary: Summary) -> Figure:
    rows = [r for r in summary["tables"][choices.NAME]["rows"] if r["relative_l2"] is not None]
    sizes = list(dict.fromkeys(row["size"] for row in rows))[:_MOST_PANELS]
    notes = [
        "A hollow choice is beaten: with no more threads, another is no worse in time, error, "
        f"memory and size, and better in one. Errors below {choices.ROUNDING:g} are drawn there."
        + " Numbers are threads." * (len({row["threads"] for row in rows}) > 1)
        + " The inputs were generated, so the errors are only a hint."
        * any(row["inputs"] == "generated" for row in rows)
    ]
    own = [row for row in summary["rows"] if row["benchmark"] == benchmark]
    notes += figures.notes(summary, own, "")[1:]
    title = f"{benchmark}: What does each variant gain in speed, and lose in accuracy?"
    figure, parts = style.framed(title, [4.2] * (len(sizes) or 1), notes)
    for part, size in zip(parts, sizes, strict=False):
        part.suptitle(style.shortened(size, 110), x=0.005, ha="left", weight="bold", size=10)
        alike = [row for row in rows if row["size"] == size]
        _scatter(part.subplots(), alike, style.colours(summary["implementations"]))
    if not sizes:
        style.nothing(parts[0].subplots(), "no variant has both a time and an error")
    return figure
