"""Each benchmark's figure: a row of panels for each workload, under one title."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from onnxbench.analysis import flags, titles, wording
from onnxbench.analysis.findings import Caveats
from onnxbench.analysis.rows import Results, Row
from onnxbench.records import CONTROL, FLOOR
from onnxbench.report import bars, headlines, provenance, style
from onnxbench.report.outputs import Plot
from onnxbench.runs import optimizer
from onnxbench.runs.outline import BenchmarkPlan, Subject
from onnxbench.runs.run import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

T = TypeVar("T")
PANEL_ROWS = 6
_STAND_INS = {
    FLOOR: "The floor does the bare work with no library.",
    CONTROL: "The control is the baseline measured again.",
}


def paged(name: str, items: Sequence[T], most: int = PANEL_ROWS) -> Iterator[tuple[str, list[T]]]:
    """Split the items over plots that are called NAME, NAME-2 and so on."""
    for page, start in enumerate(range(0, len(items), most), 1):
        yield f"{name}-{page}" if page > 1 else name, list(items[start : start + most])


def sources(run: Run, rows: list[Row]) -> list[str]:
    """Return the footer's lines on where these rows come from, and on what is amiss with them."""
    measured = [row for row in rows if row.status == "ok"]
    names = {row.implementation for row in measured}
    meanings = (meaning for name, meaning in _STAND_INS.items() if name in names)
    libraries = wording.listing(provenance.libraries(run, rows).values())
    found = [
        " ".join([f"{provenance.machine(run)}.", f"{libraries}." * bool(libraries), *meanings])
    ]
    remarks = []
    if any(r.implementation == CONTROL and r.verdict in ("better", "worse") for r in rows):
        remarks.append("The control differed from the baseline, so doubt any gap of that size.")
    if disturbed := Caveats.of(row for row in measured if row.is_rival).disturbed:
        remarks.append(f"Warning: {wording.listing(map(flags.label, disturbed))}.")
    for status in dict.fromkeys(row.status for row in rows if not row.values):
        failed = wording.listing((r.implementation for r in rows if r.status == status), most=6)
        remarks.append(f"No result ({status.replace('_', ' ')}): {failed}.")
    return [*found, " ".join(remarks)] if remarks else found


def notes(run: Run, rows: list[Row], how_to_read: str) -> list[str]:
    """Return the footer of a plot of these rows that has error bars."""
    measured = [row for row in rows if row.status == "ok"]
    has_intervals = all(row.interval[0] is not None for row in measured)
    spread = "95% confidence intervals" if has_intervals else "the range, below 6 samples"
    return [f"{medians(rows)} Error bars show {spread}. {how_to_read}", *sources(run, rows)]


def medians(rows: list[Row]) -> str:
    """Say how many samples stand behind these rows."""
    counts = sorted({len(row.records) for row in rows if row.values}) or [0]
    fewer = f"{counts[0]} to " * (len(counts) > 1)
    return f"Medians of {fewer}{wording.count(counts[-1], 'sample')}, each in a fresh process."


def about(plan: BenchmarkPlan, question: str = "") -> str:
    """Return the line above a plot's title."""
    return f"{titles.benchmark(plan.name)}: {question or plan.question}"


def _heading(place: Subject, rows: list[Row]) -> str:
    nbytes = max((row.model_bytes or 0 for row in rows), default=0)
    size = f", {wording.number(nbytes / 2**20)} MiB on disk" if nbytes >= 2**14 else ""
    return style.shortened(place.title, 90) + size


@dataclass(frozen=True)
class Panels:
    """The usual plot: a row of panels for each place. By default, the panels are bars."""

    draw: Callable[[Any, list[Row], Mapping[str, str]], None] = bars.draw
    """Fills a subfigure from the measured rows of one place and the implementations' colours."""
    place: Callable[[Subject], Subject] = lambda subject: subject
    """Subjects with the same place share a row of panels, which is headed by that place."""
    inches: float | None = None
    """The height of a row. By default, it is that of its bars."""
    note: str | None = None
    """How to read the panels."""
    metrics: Sequence[str] = ()
    """The metrics that are drawn, if not all. The title names the leaders in the headline ones."""

    def plots(self, plan: BenchmarkPlan) -> Iterator[Plot]:
        places = list(dict.fromkeys(map(self.place, plan.subjects)))
        for name, some in paged(plan.name, places):
            yield Plot(name, partial(self.figure, some))

    def figure(self, places: list[Subject], results: Results) -> Figure:
        own = [row for row in results.rows if self.place(row.subject) in places]
        measured = [row for row in own if row.status == "ok"]
        groups = {
            (place, state): rows
            for place in places
            for state, rows in optimizer.groups(
                (row.optimizer, row) for row in measured if self.place(row.subject) == place
            ).items()
            if rows
        } or {(places[0], ""): []}
        drawn = [name for name in results.plan.headline if name in (self.metrics or [name])]
        figure, parts = style.framed(
            headlines.of(own, drawn or self.metrics),
            [self.inches or bars.inches(rows) for rows in groups.values()],
            notes(results.run, own, self.note or bars.note(measured)),
            about(results.plan),
        )
        for part, ((place, state), rows) in zip(parts, groups.items(), strict=True):
            style.heading(part, optimizer.qualified(_heading(place, rows), state))
            if rows:
                self.draw(part, rows, style.colours(results.run))
            else:
                style.nothing(part.subplots())
        return figure
