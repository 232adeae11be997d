"""Each metric across several runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from onnxbench.analysis import between_runs
from onnxbench.records import CONTROL
from onnxbench.report import cells, figures, lines, style
from onnxbench.runs.run import Run
from onnxbench.runs.series import Series, conditions
from onnxbench.store import receipts

_PANELS = 12
_COLUMNS = 3
_NOTE = (
    "Medians with 95% intervals, or the range under 6 samples. Steps include drift. A hollow "
    "marker has another model or other inputs than the run before. Each kind of machine has a line."
)
Lines = dict[tuple[str, str], list[tuple[int, Series]]]
"""By implementation with its thread count, and by machine: each series, with its run's index."""


def _panel(axes: Any, drawn: Lines, names: Sequence[str], colours: dict[str, str]) -> None:
    entries, machines = {}, list(dict.fromkeys(machine for _, machine in drawn))
    for (who, machine), points in drawn.items():
        last, works = points[-1][1], [conditions(series.newest)[1:] for _, series in points]
        spots = [
            lines.spot(x, series)._replace(is_filled=work == before)
            for (x, series), work, before in zip(points, works, [works[0], *works], strict=False)
        ]
        number = machines.index(machine)
        name = f"{who}, machine {number + 1}" if len(machines) > 1 else who
        dash = lines.DASHES[last.threads > 1][0], lines.DASHES[number % len(lines.DASHES)][1]
        entries[name] = colours[last.implementation], dash
        lines.line(axes, spots, *entries[name])
    axes.set(ylabel=f"{last.unit}, {last.described.better} is better", ylim=(0, None))
    labels = [style.shortened(name, 20) for name in names]
    axes.set_xticks(range(len(names)), labels, rotation=20, ha="right")
    lines.legend(axes, entries, inside=True)
    axes.grid(axis="y")


def draw(runs: Sequence[Run], names: Sequence[str], folder: Path) -> list[Path]:
    found: dict[tuple[str, str], dict[str, Lines]] = defaultdict(dict)
    for index, run in enumerate(runs):
        for series in between_runs.by_key(run).values():
            if series.values and series.implementation != CONTROL:
                drawn = found[series.plan.name, series.metric].setdefault(str(series.subject), {})
                line = cells.who(series), between_runs.kind_of_machine(series)
                drawn.setdefault(line, []).append((index, series))
    paths = []
    for (benchmark, metric), panels in found.items():
        for stem, shown in figures.paged(f"{benchmark}-{metric}", list(panels), _PANELS):
            rows = -(-len(shown) // _COLUMNS)
            title = style.shortened(f"{benchmark}: {metric}, run by run", 110)
            figure, (part,) = style.framed(title, [3.2 * rows], [_NOTE])
            for place, subject in enumerate(shown, 1):
                axes = part.add_subplot(rows, min(_COLUMNS, len(shown)), place)
                axes.set_title(style.shortened(subject), loc="left")
                _panel(axes, panels[subject], names, style.colours(*runs))
            paths.append(receipts.place_for_figure(folder / f"{Path(stem).name}.png"))
            style.save(figure, paths[-1])
            receipts.sign_figure(paths[-1])
    return paths
