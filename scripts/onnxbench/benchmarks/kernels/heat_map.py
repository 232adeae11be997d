"""Grids of speed-ups: by operator and type, and case by case."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from onnxbench.analysis import wording
from onnxbench.analysis.rows import Results, Row
from onnxbench.analysis.wording import number
from onnxbench.benchmarks.kernels import overview, pages
from onnxbench.benchmarks.kernels.overview import Tally
from onnxbench.records import FLOOR
from onnxbench.report import figures, headlines, style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

_NOTE = (
    "Blue is faster than the baseline and red is slower; the colour is full at 8x. Only a bold "
    "cell has a clear difference behind it. * marks a type that a runtime converts to compute."
)
_FULL_AT = 8
_MOST_COLUMNS, _MOST_TITLES = 9, 4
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
            text.set(size=8.5, weight="bold" if cell.has_verdict else "normal")
    axes.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(lines) - 0.5, -0.5))
    axes.set_xticks(range(len(columns)), columns)
    axes.set_yticks(range(len(lines)), [style.shortened(line, 70) for line in lines])
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)


def _cell(rows: list[Row], casts: bool) -> Cell:
    """Return the geometric mean of some cases. It is bold if a case's verdict agrees with it."""
    tally = Tally(rows)
    if not tally.compared:
        failed = [row.status.replace("_", " ") for row in rows if row.status != "ok"]
        return Cell(failed[0] if failed else "no baseline" if rows else "")
    text = wording.gap(1 / tally.mean, "us") + "*" * casts
    if len(tally.compared) < len(rows):
        text += f" ({len(tally.compared)}/{len(rows)})"
    is_backed = tally.verdicts["better" if tally.mean > 1 else "worse"]
    return Cell(text, tally.mean, is_backed > 0)


def _bands(rows: list[Row]) -> list[list[Tally]]:
    """Return the implementations to draw, as many side by side as their types leave room for."""
    tallies = [tally for tally in overview.challengers(rows) if tally.compared]
    beside = max(_MOST_COLUMNS // max(len(set(map(overview.dtype, rows))), 2), 1)
    return [tallies[start : start + beside] for start in range(0, len(tallies), beside)] or [[]]


def _by_operator(
    part: SubFigure, rows: list[Row], tallies: list[Tally], operators: Sequence[str]
) -> None:
    """Draw a grid for each implementation. `rows` may hold more operators than are drawn."""
    dtypes = list(dict.fromkeys(map(overview.dtype, rows)))
    if not tallies:
        return style.nothing(
            part.subplots(), "no case has a result of both a rival and the baseline"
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
        title = f"{tally.who()}, against {tally.baseline()}"
        axes.set_title(style.wrapped(title, max(115 // len(tallies), 16)), loc="left")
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
        parts.append(wording.gap(1 / speedup, row.unit))
    return Cell(", ".join(parts), speedup, row.verdict in ("better", "worse"))


def _by_case(part: SubFigure, rows: list[Row]) -> None:
    """Draw a line for each case, with the baseline first and the floor last."""
    baselines = {row.baseline_name for row in rows}
    tallies = sorted(
        overview.by_implementation(rows),
        key=lambda t: ((n := t.rows[0].implementation) not in baselines, n == FLOOR),
    )
    if not tallies:
        return style.nothing(part.subplots())
    counts = {overview.label(row): row.more.get("count") for row in rows}
    found = [{overview.label(row): row for row in tally.rows} for tally in tallies]
    cells = [[_case_cell(own.get(line), len(found) > 3) for own in found] for line in counts]
    lines = [f"{count} x {line}" if count else line for line, count in counts.items()]
    columns = [style.wrapped(tally.who(), max(95 // len(tallies), 12)) for tally in tallies]
    return _grid(part.subplots(), lines, columns, cells)


def _title(rows: list[Row]) -> list[str]:
    """Give each challenger's wins and losses, or if there are many challengers, the leaders."""
    tallies = [tally for tally in overview.challengers(rows) if tally.compared]
    if len({row.subject for row in rows}) == 1 or not 0 < len(tallies) <= _MOST_TITLES:
        return headlines.of(rows, ["latency"])
    return [
        headlines.with_caveats(f"{each.who()} against {each.baseline()}: {each.score()}", each.rows)
        for each in tallies
    ]


def figure(page: pages.Page, results: Results) -> Figure:
    rows = overview.medians(results)
    is_overview = page.kind == "overview"
    rows = rows if is_overview else [row for row in rows if row.subject in page.places]
    question = (
        "How does each operator compare with the baseline, as a geometric mean of its cases?"
        if is_overview
        else "How long does each case take, and how does that compare with the baseline?"
    )
    inches = 0.9 + 0.27 * (len(page.places) + is_overview)
    notes = [f"{figures.medians(rows)} {_NOTE}", *figures.sources(results.run, rows)]
    bands = _bands(rows) if is_overview else [[]]
    about = figures.about(results.plan, question)
    made, parts = style.framed(_title(rows), [inches] * len(bands), notes, about)
    for part, band in zip(parts, bands, strict=True):
        if is_overview:
            _by_operator(part, rows, band, [place.workload for place in page.places])
        else:
            _by_case(part, rows)
    return made
