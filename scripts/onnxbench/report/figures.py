"""Each benchmark's figure: a row of panels for each workload, under one title."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from onnxbench.analysis import flags, wording
from onnxbench.analysis.rows import Results, Row
from onnxbench.records import CONTROL
from onnxbench.report import bars, provenance, style
from onnxbench.report.outputs import Plot
from onnxbench.runs import optimizer
from onnxbench.runs.outline import BenchmarkPlan, Subject
from onnxbench.runs.run import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

T = TypeVar("T")
PANEL_ROWS = 6


def paged(name: str, items: Sequence[T], most: int = PANEL_ROWS) -> Iterator[tuple[str, list[T]]]:
    """Split the items over plots that are called NAME, NAME-2 and so on."""
    for page, start in enumerate(range(0, len(items), most), 1):
        yield f"{name}-{page}" if page > 1 else name, list(items[start : start + most])


def notes(run: Run, rows: list[Row], how_to_read: str) -> list[str]:
    """The footer of a figure of these rows."""
    measured = [row for row in rows if row.status == "ok"]
    samples = min((len(row.records) for row in measured), default=0)
    spread = (
        "95% intervals"
        if all(row.interval[0] for row in measured)
        else "the range, under 6 samples"
    )
    notes = [
        f"Medians of {wording.count(samples, 'sample')}, one process each; error bars: {spread}."
    ]
    notes[0] += f" {how_to_read}"
    versions = (
        f"{r.implementation} {r.version}"
        for r in measured
        if r.version and r.implementation != CONTROL
    )
    notes.append(f"{provenance.machine(run)}. {wording.listing(versions)}")
    if any(r.implementation == CONTROL and r.verdict in ("better", "worse") for r in rows):
        notes.append(
            "The control, which is the baseline again, got a verdict: doubt any that small."
        )
    rivals = (row for row in measured if row.is_rival)
    if disturbed := [flag for row in rivals for flag in row.doubts if flag in flags.DISTURBED]:
        notes.append(f"Some samples were disturbed: {wording.listing(disturbed)}.")
    if failed := [f"{r.implementation} ({r.status})" for r in rows if r.status != "ok"]:
        notes.append(f"No figure, in some or all cases: {wording.listing(failed, most=8)}.")
    return notes


def _heading(place: Subject, rows: list[Row]) -> str:
    nbytes = max((row.model_bytes or 0 for row in rows), default=0)
    size = f"{wording.number(nbytes / 2**20)} MiB" if nbytes >= 2**14 else f"{nbytes:,} bytes"
    return style.shortened(str(place), 110) + (f", a model of {size}" if nbytes else "")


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
        figure, parts = style.framed(
            f"{results.plan.name}: {results.plan.question}",
            [self.inches or bars.inches(rows) for rows in groups.values()],
            notes(results.run, own, self.note or bars.note(measured)),
        )
        for part, ((place, state), rows) in zip(parts, groups.items(), strict=True):
            heading = optimizer.qualified(_heading(place, rows), state)
            part.suptitle(heading, x=0.005, ha="left", weight="bold", size=10)
            if rows:
                self.draw(part, rows, style.colours(results.run))
            else:
                style.nothing(part.subplots())
        return figure
