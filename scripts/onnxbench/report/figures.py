"""Each benchmark's figure: a row of panels for each workload, under one title."""

from __future__ import annotations

from pathlib import Path

from onnxbench.analysis import wording
from onnxbench.records import CONTROL, Json
from onnxbench.report import bars, lines, pages, provenance, style

_BARS = {
    "cold_start": ("end_to_end", "first_load", "first_result", "peak_rss"),
    "session_init": ("first_result", "peak_rss"),
    "inference": ("latency", "prefill_rate", "decode_rate", "peak_rss"),
}
_SPLITS = {"session_init": {"first_result": "init"}}
_LINES = ("load_save", "kernels")
_LINE_HEIGHT = 3.7
_MOST_BARS = 40


def _notes(summary: Json, benchmark: str, rows: list[Json]) -> list[str]:
    measured = [row for row in rows if row["status"] == "ok"]
    samples = min((row["samples"] for row in measured), default=0)
    spread = (
        "95% intervals" if all(row["ci_low"] for row in measured) else "the range, under 6 samples"
    )
    notes = [
        f"Medians of {wording.count(samples, 'sample')}, one process each; error bars: {spread}."
    ]
    if benchmark in _LINES:
        notes[0] += f" {lines.NOTE}"
    else:
        named = (row["baseline"] for row in measured if row["baseline"])
        notes[0] += f" Ratios are over the baseline: {wording.listing(named) or 'none'}."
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
    if failed := [f"{r['implementation']} ({r['status']})" for r in rows if r["status"] != "ok"]:
        notes.append(f"No figure, in some or all cases: {wording.listing(failed, most=8)}.")
    return notes


def _heading(place: tuple[str, str, str], rows: list[Json]) -> str:
    nbytes = max((row["model_bytes"] or 0 for row in rows), default=0)
    size = f"{wording.number(nbytes / 2**20)} MiB" if nbytes >= 2**14 else f"{nbytes:,} bytes"
    return style.shortened(wording.case(*place), 110) + (f", a model of {size}" if nbytes else "")


def draw(summary: Json, name: str, path: Path) -> None:
    benchmark, places = pages.of(summary)[name]
    described = summary["benchmarks"][benchmark]
    colours = style.colours(summary["implementations"])
    own = [
        r for r in summary["rows"] if r["benchmark"] == benchmark and pages.panel_row(r) in places
    ]
    measured = [row for row in own if row["status"] == "ok"]
    places = [place for place in places if place in map(pages.panel_row, measured)] or places[:1]
    groups = [[row for row in measured if pages.panel_row(row) == place] for place in places]
    heights = [
        _LINE_HEIGHT
        if benchmark in _LINES
        else 1.15 + 0.24 * min(len(bars.rivals(rows)), _MOST_BARS)
        for rows in groups
    ]
    title = f"{benchmark}: {described['question']}"
    figure, parts = style.framed(title, heights, _notes(summary, benchmark, own))
    for part, place, rows in zip(parts, places, groups, strict=True):
        part.suptitle(_heading(place, rows), x=0.005, ha="left", weight="bold", size=10)
        if not rows:
            style.nothing(part.subplots())
        elif benchmark == "load_save":
            lines.against_threads(part, rows, colours)
        elif benchmark == "kernels":
            threshold = described["settings"]["parallel_from"].get(place[0])
            lines.against_size(part, rows, colours, threshold)
        else:
            metrics = {
                m: described["metrics"][m] for m in _BARS.get(benchmark, described["metrics"])
            }
            first = [row for row in rows if row["size"] == rows[0]["size"]]
            bars.draw(part, first, metrics, colours, _SPLITS.get(benchmark, {}))
    style.save(figure, path)
