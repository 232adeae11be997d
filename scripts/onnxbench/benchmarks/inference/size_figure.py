"""The plot of latency against the size of a dataset's requests."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

from onnxbench.analysis import wording
from onnxbench.analysis.rows import Results, Row
from onnxbench.benchmarks.inference import dataset_findings
from onnxbench.report import cells, figures, lines, style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS = 6
_NOTE = "A point is the median call of the requests of one size. For a decoder, it is the prompt."


def _spots(row: Row) -> list[lines.Spot]:
    """Each size has a value in each sample, so it gets the usual interval over the samples."""
    tables = [record["tables"]["by_size"] for record in row.records]
    return [
        lines.spot(same[0]["size"], row.with_values([each["median_ms"] for each in same]))
        for same in zip(*tables, strict=True)
    ]


def _panel(axes: Axes, rows: list[Row], colours: dict[str, str], top_ms: float) -> None:
    dashes = dict(zip(sorted({row.threads for row in rows}), itertools.cycle(lines.DASHES)))
    looks = {cells.who(row): (colours[row.implementation], dashes[row.threads]) for row in rows}
    for row in rows:
        lines.line(axes, _spots(row), *looks[cells.who(row)])
    dataset = dataset_findings.dataset_of(rows[0])
    assert dataset
    axes.set_xlabel(f"request size: {style.shortened(dataset['size_name'])}")
    axes.set(ylabel="ms (lower is better)", ylim=(0, 1.08 * top_ms))
    axes.grid(axis="y")
    lines.legend(axes, looks)


def _title(rows: list[Row]) -> str:
    curves = [spots for spots in map(_spots, rows) if len(spots) > 1]
    if not curves:
        return "All requests have the same size" if rows else "No runtime could be measured"
    factors = sorted(spots[-1].y / spots[0].y for spots in curves)
    span = " to ".join(dict.fromkeys(map(wording.factor, (factors[0], factors[-1]))))
    return f"The largest requests take {span} the time of the smallest"


def draw(results: Results) -> Figure:
    """Variants of one model share their scale."""
    rows = [case["new_shape_cost"] for case in dataset_findings.cases(results.rows)]
    subjects = list(dict.fromkeys(row.subject for row in rows))[:_MOST_PANELS]
    about = figures.about(results.plan, "How does the latency follow the size of a request?")
    notes = figures.notes(results.run, rows, _NOTE)
    figure, parts = style.framed(_title(rows), [3.2] * (len(subjects) or 1), notes, about)
    for part, subject in zip(parts, subjects, strict=False):
        style.heading(part, subject.title)
        own = [row for row in rows if row.subject == subject]
        kin = [row for row in rows if subject.group and row.subject.group == subject.group]
        top_ms = max(spot.y for row in kin or own for spot in _spots(row))
        _panel(part.subplots(), own, style.colours(results.run), top_ms)
    if not subjects:
        style.nothing(parts[0].subplots())
    return figure
