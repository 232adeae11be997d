"""index.html and changes.csv."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

import jinja2

from onnxbench.analysis import wording
from onnxbench.history import plot, store, words
from onnxbench.history.changes import Change
from onnxbench.history.entry import Key
from onnxbench.history.overview import Overview
from onnxbench.process import streams
from onnxbench.report import csv_table

_COLUMNS = (
    *Key._fields,
    *("label", "ratio", "ratio_low", "ratio_high", "cause", "verdict", "kind", "undone"),
    *("date", "last_before", "first_after", "baseline", "machine", "unit", "bisect"),
)


def _row(change: Change, is_undone: bool) -> dict[str, object]:
    first, baseline = change.first, change.trace.baseline
    return {
        **change.track.key._asdict(),
        "label": first.entry.label,
        "ratio": f"{change.step.ratio:.6g}",
        "ratio_low": f"{change.step.low:.6g}",
        "ratio_high": f"{change.step.high:.6g}",
        "cause": "; ".join(change.causes),
        "verdict": "worse" if change.cost > 1 else "better",
        "kind": change.kind,
        "undone": is_undone,
        "date": words.date(first.entry),
        "last_before": change.before.entry.label,
        "first_after": change.after.entry.label,
        "baseline": baseline and baseline.implementation,
        "machine": None if baseline else first.entry.machines[first.reading.machine].name,
        "unit": change.track.scale.unit,
        "bisect": change.bisect_command,
    }


def _page(overview: Overview) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        finalize=lambda value: value if hasattr(value, "__html__") else streams.plain(str(value)),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    sections = words.sections(overview)
    named = [item.track for section in sections for item in section.items]
    tracks = dict.fromkeys([*named, *sorted(overview.tracks, key=lambda track: track.key)])
    plots = {
        track: plot.plots(track, overview.changes_of[track], len(overview.entries))
        for track in tracks
        if track.is_followed
    }
    return templates.get_template("page.html").render(
        overview=overview,
        sections=sections,
        plots=plots,
        anchors={track: f"series-{number}" for number, track in enumerate(plots, 1)},
        words=words,
        wording=wording,
    )


def write(overview: Overview, folder: Path) -> None:
    """Each file appears whole, even if another job writes it at the same time."""
    rows = [_row(change, overview.is_undone(change)) for change in overview.changes]
    page = _page(overview).encode(errors="backslashreplace")
    with tempfile.TemporaryDirectory(".part", ".", folder) as scratch:
        csv_table.write(_COLUMNS, rows, Path(scratch, store.CHANGES))
        Path(scratch, store.PAGE).write_bytes(page)
        for name in (store.CHANGES, store.PAGE):
            os.replace(Path(scratch, name), folder / name)
