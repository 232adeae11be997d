"""Each metric across several runs."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import Any

from onnxbench.analysis import wording
from onnxbench.analysis.between_runs import Run
from onnxbench.analysis.rows import figures
from onnxbench.analysis.series import Series, are_alike
from onnxbench.records import CONTROL
from onnxbench.report import style

_PANELS = 12
_COLUMNS = 3
Lines = dict[tuple[str, int], list[tuple[int, Series]]]


def _panel(axes: Any, lines: Lines, runs: list[Run], colours: dict[str, str]) -> None:
    for (name, threads), points in lines.items():
        # A run with other hardware or another model is a gap, not a step in the line.
        points = [point for point in points if are_alike(point[1], points[-1][1])]
        reaches = [style.reach(figures(series)) for _, series in points]
        axes.errorbar(
            [index for index, _ in points],
            [series.median for _, series in points],
            list(zip(*reaches, strict=True)),
            fmt="o-" if threads == 1 else "s--",
            color=colours[name],
            capsize=2,
            markersize=4,
            label=f" {style.shortened(name, 24)} ({wording.count(threads, 'thread')})",
        )
    described = points[0][1].described
    axes.set(ylabel=f"{described['unit']}, {described['better']} is better", ylim=(0, None))
    axes.set_xticks(
        range(len(runs)), [style.shortened(run.name, 20) for run in runs], rotation=20, ha="right"
    )
    axes.legend(fontsize=7)
    axes.grid(axis="y")


def draw(runs: list[Run], folder: Path) -> list[Path]:
    found: dict[tuple[str, str], dict[str, Lines]] = defaultdict(
        lambda: defaultdict(lambda: defaultdict(list))
    )
    for index, run in enumerate(runs):
        for series in run.series.values():
            if series.values and series.implementation != CONTROL:
                lines = found[series.benchmark, series.metric][wording.case(*series.label[1:])]
                lines[series.implementation, series.threads].append((index, series))
    colours = style.colours(name for run in runs for name in run.manifest["implementations"])
    note = "Medians with 95% intervals, or the range under 6 samples. Steps include drift."
    names_in_runs = (str(key) + run.name for run in runs for key in run.series)
    style.find_fonts_for("".join(names_in_runs))
    paths = []
    for (benchmark, metric), panels in found.items():
        names = list(panels)
        for page, start in enumerate(range(0, len(names), _PANELS), 1):
            shown = names[start : start + _PANELS]
            rows = -(-len(shown) // _COLUMNS)
            figure, (part,) = style.framed(
                style.shortened(f"{benchmark}: {metric}, run by run", 110), [3.2 * rows], [note]
            )
            for place, name in enumerate(shown, 1):
                axes = part.add_subplot(rows, min(_COLUMNS, len(shown)), place)
                axes.set_title(style.shortened(name), loc="left")
                _panel(axes, panels[name], runs, colours)
            stem = f"{benchmark}-{metric}" + (f"-{page}" if page > 1 else "")
            paths.append(folder / f"{Path(stem).name}.png")
            style.save(figure, paths[-1])
    return paths
