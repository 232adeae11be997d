"""Each benchmark's figure: a row of panels for each workload, under one title."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from onnxbench.analysis import flags, wording
from onnxbench.contracts.summary import Row, Summary
from onnxbench.records import CONTROL
from onnxbench.report import cells, provenance, style

if TYPE_CHECKING:
    from onnxbench.definition import AnyDefinition, Place


def notes(summary: Summary, rows: list[Row], how_to_read: str) -> list[str]:
    """The footer of a figure of these rows."""
    measured = [row for row in rows if row["status"] == "ok"]
    samples = min((row["samples"] for row in measured), default=0)
    spread = (
        "95% intervals" if all(row["ci_low"] for row in measured) else "the range, under 6 samples"
    )
    notes = [
        f"Medians of {wording.count(samples, 'sample')}, one process each; error bars: {spread}."
    ]
    notes[0] += f" {how_to_read}"
    versions = (
        f"{r['implementation']} {r['version']}"
        for r in measured
        if r["version"] and r["implementation"] != CONTROL
    )
    notes.append(f"{provenance.machine(summary)}. {wording.listing(versions)}")
    if any(r["implementation"] == CONTROL and r["verdict"] in ("better", "worse") for r in rows):
        notes.append(
            "The control, which is the baseline again, got a verdict: doubt any that small."
        )
    rivals = filter(cells.is_rival, measured)
    if disturbed := [flag for row in rivals for flag in row["doubts"] if flag in flags.DISTURBED]:
        notes.append(f"Some samples were disturbed: {wording.listing(disturbed)}.")
    if failed := [f"{r['implementation']} ({r['status']})" for r in rows if r["status"] != "ok"]:
        notes.append(f"No figure, in some or all cases: {wording.listing(failed, most=8)}.")
    return notes


def _heading(place: Place, rows: list[Row]) -> str:
    nbytes = max((row["model_bytes"] or 0 for row in rows), default=0)
    size = f"{wording.number(nbytes / 2**20)} MiB" if nbytes >= 2**14 else f"{nbytes:,} bytes"
    return style.shortened(wording.case(*place), 110) + (f", a model of {size}" if nbytes else "")


def of_panels(benchmark: AnyDefinition, places: list[Place], summary: Summary) -> Figure:
    colours = style.colours(summary["implementations"])
    own = [row for row in summary["rows"] if row["benchmark"] == benchmark.name]
    own = [row for row in own if benchmark.place(row) in places]
    measured = [row for row in own if row["status"] == "ok"]
    places = [place for place in places if place in map(benchmark.place, measured)] or places[:1]
    groups = [[row for row in measured if benchmark.place(row) == place] for place in places]
    figure, parts = style.framed(
        f"{benchmark.name}: {summary['benchmarks'][benchmark.name]['question']}",
        [benchmark.panel_inches(rows) for rows in groups],
        notes(summary, own, benchmark.panel_note(measured)),
    )
    for part, place, rows in zip(parts, places, groups, strict=True):
        part.suptitle(_heading(place, rows), x=0.005, ha="left", weight="bold", size=10)
        if rows:
            benchmark.draw_panels(part, rows, colours)
        else:
            style.nothing(part.subplots())
    return figure
