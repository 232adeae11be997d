"""Grids of speed-ups: by operator and type, and case by case."""

from __future__ import annotations

import math
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from onnxbench.analysis import wording
from onnxbench.analysis.rows import Results, Row
from onnxbench.analysis.wording import number
from onnxbench.benchmarks.kernels import overview, pages
from onnxbench.benchmarks.kernels.overview import Tally
from onnxbench.process import streams
from onnxbench.records import FLOOR
from onnxbench.report import figures, style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

_NOTE = (
    "Blue is faster than the baseline, and red slower; the colour is full at 8x. A bold figure has "
    "a verdict behind it. * marks a type that runs through casts, on either side of a mean."
)
_FULL_AT = 8
_MOST_COLUMNS = 10
_GREY = "#f1f1f1"


class Cell(NamedTuple):
    text: str
    speedup: float | None = None
    """None leaves it grey."""
    has_verdict: bool = False


def _grid(
    axes: Axes, lines: Sequence[str], columns: Sequence[str], cells: list[list[Cell]]
) -> None:
    import matplotlib
    from matplotlib.patches import Rectangle

    for y, line in enumerate(cells):
        for x, cell in (pair for pair in enumerate(line) if pair[1].text):
            depth = max(-1.0, min(1.0, math.log(cell.speedup or 1, _FULL_AT)))
            colour = matplotlib.colormaps["RdBu"](0.5 + 0.45 * depth) if cell.speedup else _GREY
            axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, fc=colour, ec="white", lw=1.5))
            ink = "white" if abs(depth) > 0.6 else "black" if cell.speedup else "#555555"
            text = axes.text(x, y, cell.text, ha="center", va="center", color=ink, clip_on=True)
            text.set(size=8, weight="bold" if cell.has_verdict else "normal")
    axes.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(lines) - 0.5, -0.5))
    axes.set_xticks(range(len(columns)), columns)
    axes.set_yticks(range(len(lines)), [style.shortened(line, 70) for line in lines])
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)


def _cell(rows: list[Row], casts: bool) -> Cell:
    """The geometric mean of some cases. A verdict backs it if one of them has one that way."""
    tally = Tally(rows)
    if not tally.compared:
        failed = [row.status.replace("_", " ") for row in rows if row.status != "ok"]
        return Cell(failed[0] if failed else "no baseline" if rows else "")
    text = f"{number(tally.mean)}x" + "*" * casts
    if len(tally.compared) < len(rows):
        text += f" ({len(tally.compared)} of {len(rows)})"
    is_backed = tally.verdicts["better" if tally.mean > 1 else "worse"]
    return Cell(text, tally.mean, is_backed > 0)


def _bands(rows: list[Row]) -> list[list[Tally]]:
    """The implementations to draw, as many side by side as their types leave room for."""
    tallies = [tally for tally in overview.challengers(rows) if tally.compared]
    beside = max(_MOST_COLUMNS // max(len(set(map(overview.dtype, rows))), 2), 1)
    return [tallies[start : start + beside] for start in range(0, len(tallies), beside)] or [[]]


def _by_operator(
    part: SubFigure, rows: list[Row], tallies: list[Tally], operators: Sequence[str]
) -> None:
    """A grid for each implementation. `rows` may hold more operators than are drawn."""
    dtypes = list(dict.fromkeys(map(overview.dtype, rows)))
    if not tallies:
        return style.nothing(
            part.subplots(), "no case has figures of both a rival and the baseline"
        )
    cast = {(overview.label(r), r.implementation) for r in rows if "casts" in r.flags}
    panels = part.subplots(1, len(tallies), squeeze=False, sharey=True)[0]
    for axes, tally in zip(panels, tallies, strict=True):
        grouped, starred = defaultdict(list), set()
        for row in tally.rows:
            grouped[place := (row.subject.workload, overview.dtype(row))].append(row)
            if cast & {(overview.label(row), n) for n in (row.implementation, row.baseline_name)}:
                starred.add(place)
        cells = [[_cell(grouped[op, t], (op, t) in starred) for t in dtypes] for op in operators]
        totals = [
            _cell([r for r in tally.compared if overview.dtype(r) == t], False) for t in dtypes
        ]
        _grid(axes, [*operators, "geometric mean of all cases"], dtypes, [*cells, totals])
        title = f"{tally.who()}, over {tally.baseline()}. {tally.score()}"
        axes.set_title(
            textwrap.fill(streams.plain(title), max(130 // len(tallies), 16)), loc="left"
        )
        axes.tick_params(labelleft=axes is panels[0])
    return None


def _case_cell(row: Row | None, brief: bool) -> Cell:
    if row is None or row.status != "ok":
        return Cell(row.status.replace("_", " ") if row else "")
    parts = [f"{number(row.median)} us" + "*" * ("casts" in row.flags)]
    rates = (("gflop_per_s", "GFLOP/s"), ("gb_per_s", "GB/s"))
    rated = [f"{number(row.more[key])} {unit}" for key, unit in rates if row.more.get(key)]
    parts += [] if brief else rated[:1]
    speedup = overview.speedup(row) if row.implementation != row.baseline_name else None
    if speedup:
        parts.append(f"{number(speedup)}x")
    return Cell(", ".join(parts), speedup, row.verdict in ("better", "worse"))


def _by_case(part: SubFigure, rows: list[Row]) -> None:
    """A line for each case, with the baseline first and the floor last."""
    baselines = {row.baseline_name for row in rows}
    tallies = sorted(
        overview.by_implementation(rows),
        key=lambda t: ((n := t.rows[0].implementation) not in baselines, n == FLOOR),
    )
    if not tallies:
        return style.nothing(part.subplots())
    counts = {overview.label(row): row.more.get("count") for row in rows}
    found = [{overview.label(row): row for row in tally.rows} for tally in tallies]
    cells = [[_case_cell(own.get(line), len(found) > 4) for own in found] for line in counts]
    lines = [f"{count} x {line}" if count else line for line, count in counts.items()]
    columns = [
        textwrap.fill(streams.plain(tally.who()), max(110 // len(tallies), 12)) for tally in tallies
    ]
    return _grid(part.subplots(), lines, columns, cells)


def figure(page: pages.Page, results: Results) -> Figure:
    rows = overview.medians(results)
    is_overview = page.kind == "overview"
    rows = rows if is_overview else [row for row in rows if row.subject in page.places]
    samples = min((len(row.records) for row in rows if row.status == "ok"), default=0)
    lead = f"Medians of {wording.count(samples, 'sample')}, one process each. {_NOTE}"
    title = (
        "times as fast as the baseline, as the geometric mean of each operator's cases"
        if is_overview
        else "each case's median call, its rate, and how many times as fast as the baseline"
    )
    inches = 0.9 + 0.27 * (len(page.places) + is_overview)
    notes = [lead, *figures.notes(results.run, rows, "")[1:]]
    bands = _bands(rows) if is_overview else [[]]
    made, parts = style.framed(f"{results.plan.name}: {title}", [inches] * len(bands), notes)
    for part, band in zip(parts, bands, strict=True):
        if is_overview:
            _by_operator(part, rows, band, [place.workload for place in page.places])
        else:
            _by_case(part, rows)
    return made
