"""Panels of lines: load and save against threads, and kernels against size."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from onnxbench.records import CONTROL, Json
from onnxbench.report import cells, style

NOTE = "A filled marker has the verdict better or worse against its baseline; a hollow one has not."
_DASHES = {"single-file": ("-", "o"), "2-file": ("--", "s"), "multi-file": (":", "^")}
_PLAIN = FuncFormatter(lambda value, _: f"{value:,.0f}" if value >= 1 else f"{value:g}")

Point = tuple[float, float, tuple[float, float], Json]


def _line(axes: Any, points: list[Point], colour: str, dash: tuple[str, str]) -> None:
    """Each point is x, y, the reach of its error bar, and its row."""
    xs, ys, reaches, rows = zip(*sorted(points, key=lambda point: point[0]), strict=True)
    errors = list(zip(*reaches, strict=True))
    axes.errorbar(xs, ys, errors, color=colour, ls=dash[0], lw=1.4, capsize=2, elinewidth=0.7)
    faces = [colour if row["verdict"] in ("better", "worse") else "white" for row in rows]
    axes.scatter(xs, ys, 26, faces, marker=dash[1], edgecolors=colour, zorder=3)


def _legend(axes: Any, entries: dict[str, tuple[str, tuple[str, str]]]) -> None:
    keys = [Line2D([], [], color=c, ls=d[0], marker=d[1], mfc="white") for c, d in entries.values()]
    names = [style.shortened(name) for name in entries]
    axes.legend(keys, names, loc="upper left", bbox_to_anchor=(1.02, 1), handlelength=3.5)


def _log_scale(axis: Any, fine: bool = False) -> None:
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    low, high = axis.get_view_interval()
    if fine and high / low < 300:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low > 4 else range(1, 10)))
    axis.set_major_formatter(_PLAIN)
    axis.set_minor_formatter(NullFormatter())


def against_threads(part: Any, rows: list[Json], colours: dict[str, str]) -> None:
    counts, entries = sorted({row["threads"] for row in rows}), {}
    panels = part.subplots(1, 2)
    for axes, metric in zip(panels, ("load_touched", "save"), strict=True):
        lines = defaultdict(list)
        for row in rows:
            if row["metric"] == metric:
                lines[row["implementation"], row["variant"].partition("+")[0]].append(row)
        for index, ((name, layout), own) in enumerate(sorted(lines.items())):
            colour, dash = entries[f"{name}, {layout}"] = colours[name], _DASHES[layout]
            shift = 0.3 * (index / len(lines) - 0.5)  # so that error bars do not hide each other
            places = [counts.index(row["threads"]) + shift for row in own]
            _line(
                axes,
                [(x, r["median"], style.reach(r), r) for x, r in zip(places, own, strict=True)],
                colour,
                dash,
            )
            if len(own) == 1 and name != CONTROL:
                axes.hlines(
                    own[0]["median"], places[0], len(counts) - 0.85, colour, dash[0], lw=0.8
                )
        axes.set_xticks(range(len(counts)), list(map(str, counts)))
        axes.set(xlabel="threads", ylabel="ms, lower is better", ylim=(0, None))
        axes.set_title(metric, loc="left")
        axes.grid(axis="y")
    _legend(panels[1], dict(sorted(entries.items())))


def against_size(
    part: Any, rows: list[Json], colours: dict[str, str], threshold: int | None
) -> None:
    time, speed = part.subplots(1, 2)
    lines, entries = defaultdict(list), {}
    for row in rows:
        lines[cells.who(row)].append(row)
    fewest = {
        name: min(r["threads"] for r in rows if r["implementation"] == name)
        for name in {r["implementation"] for r in rows}
    }
    for name, own in lines.items():
        colour = colours[own[0]["implementation"]]
        dash = ("-", "o") if own[0]["threads"] == fewest[own[0]["implementation"]] else ("--", "s")
        entries[name] = colour, dash
        _line(time, [(int(r["size"]), r["median"], style.reach(r), r) for r in own], colour, dash)
        gains: list[Point] = []
        for row in own:
            if row["ratio"] and not cells.is_baseline(row):
                gain, low, high = (
                    1 / (row[k] or row["ratio"]) for k in ("ratio", "ratio_high", "ratio_low")
                )
                gains.append(
                    (int(row["size"]), gain, (max(gain - low, 0), max(high - gain, 0)), row)
                )
        if gains:
            _line(speed, gains, colour, dash)
    baseline = next((row["baseline"] for row in rows if row["baseline"]), "a baseline")
    speed.axhline(1, color=colours.get(baseline, "black"), lw=1)
    time.set(ylabel="us, lower is better")
    time.set_title("latency", loc="left")
    speed.set(ylabel="times as fast, higher is better")
    speed.set_title(f"speed-up over {baseline}, at the nearest thread count", loc="left")
    for axes in (time, speed):
        if threshold:
            axes.axvline(threshold, color="#555555", ls=":", lw=1)
        axes.set_xlabel(
            "elements" + (f" (dotted: parallel from {threshold:,})" if threshold else "")
        )
        _log_scale(axes.xaxis)
        _log_scale(axes.yaxis, fine=True)
        axes.grid()
    _legend(speed, entries)
