"""What panels of lines share: markers that show verdicts, the legend, and log scales."""

from __future__ import annotations

from typing import Any

from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from onnxbench.contracts.summary import Row
from onnxbench.report import style

NOTE = "A filled marker has the verdict better or worse against its baseline; a hollow one has not."
_PLAIN = FuncFormatter(lambda value, _: f"{value:,.0f}" if value >= 1 else f"{value:g}")

Point = tuple[float, float, tuple[float, float], Row]


def line(axes: Any, points: list[Point], colour: str, dash: tuple[str, str]) -> None:
    """Each point is x, y, the reach of its error bar, and its row."""
    xs, ys, reaches, rows = zip(*sorted(points, key=lambda point: point[0]), strict=True)
    errors = list(zip(*reaches, strict=True))
    axes.errorbar(xs, ys, errors, color=colour, ls=dash[0], lw=1.4, capsize=2, elinewidth=0.7)
    faces = [colour if row["verdict"] in ("better", "worse") else "white" for row in rows]
    axes.scatter(xs, ys, 26, faces, marker=dash[1], edgecolors=colour, zorder=3)


def legend(axes: Any, entries: dict[str, tuple[str, tuple[str, str]]]) -> None:
    keys = [Line2D([], [], color=c, ls=d[0], marker=d[1], mfc="white") for c, d in entries.values()]
    names = [style.shortened(name) for name in entries]
    axes.legend(keys, names, loc="upper left", bbox_to_anchor=(1.02, 1), handlelength=3.5)


def log_scale(axis: Any, fine: bool = False) -> None:
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    low, high = axis.get_view_interval()
    if fine and high / low < 300:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low > 4 else range(1, 10)))
    axis.set_major_formatter(_PLAIN)
    axis.set_minor_formatter(NullFormatter())
