"""The one line plot: points with error bars, its legend, and log scales."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from onnxbench.analysis.rows import Row
from onnxbench.report import style
from onnxbench.runs.series import Series

NOTE = "A filled marker is clearly better or worse than the baseline."
DASHES = (("-", "o"), ("--", "s"), ("-.", "^"), (":", "D"))
"""Pairs of a line style and a marker."""
Dash = tuple[str, str]


class Spot(NamedTuple):
    x: float
    y: float
    reach: tuple[float, float]
    """How far its error bar goes below and above."""
    is_filled: bool = True


def spot(x: float, series: Series) -> Spot:
    return Spot(x, series.median, style.reach(series))


def judged_spot(x: float, row: Row) -> Spot:
    """Return a spot whose marker shows the row's verdict, as `NOTE` says."""
    return spot(x, row)._replace(is_filled=row.verdict in ("better", "worse"))


def line(axes: Any, spots: Iterable[Spot], colour: str, dash: Dash) -> None:
    xs, ys, reaches, filled = zip(*sorted(spots, key=lambda each: each.x), strict=True)
    errors = list(zip(*reaches, strict=True))
    axes.errorbar(xs, ys, errors, color=colour, ls=dash[0], lw=1.4, capsize=2, elinewidth=0.7)
    faces = [colour if is_filled else "white" for is_filled in filled]
    axes.scatter(xs, ys, 26, faces, marker=dash[1], edgecolors=colour, zorder=3)


def legend(axes: Any, entries: Mapping[str, tuple[str, Dash]], inside: bool = False) -> None:
    """`entries` has the colour and the dash of each name."""
    from matplotlib.lines import Line2D

    keys = [Line2D([], [], color=c, ls=d[0], marker=d[1], mfc="white") for c, d in entries.values()]
    place = {} if inside else {"loc": "upper left", "bbox_to_anchor": (1.02, 1)}
    axes.legend(keys, [style.shortened(name) for name in entries], handlelength=3.5, **place)


def log_scale(axis: Any, fine: bool = False) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    low, high = axis.get_view_interval()
    if fine and high / low < 300:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low > 4 else range(1, 10)))
    axis.set_major_formatter(lambda value, _: f"{value:,.0f}" if value >= 1 else f"{value:g}")
    axis.set_minor_formatter(NullFormatter())
