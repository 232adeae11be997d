"""summary.xlsx: a sheet for each benchmark, the samples, the failures and the provenance."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from onnxbench.report import columns, frames, prose, provenance
from onnxbench.report.summary import Summary

_SHEET_ROWS = 1_000_000
_TITLE_LENGTH = 31
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_BOLD = partial(Font, "Calibri", 11, bold=True)
_FONTS = {"better": _BOLD(color="1A7F37"), "worse": _BOLD(color="CF222E")}
_COLUMNS = list(columns.SUMMARY)
_FAILURE_COLUMNS = [*_COLUMNS[:8], "status", "reason"]


def _cell(sheet: Any, value: object, font: Font | None = None) -> object:
    if isinstance(value, float):
        cell = WriteOnlyCell(sheet, value)
        cell.number_format = "0.0E+00" if 0 < abs(value) < 0.01 else "#,##0.000"
        return cell
    if value is None or isinstance(value, int):
        return value
    text = _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], str(value))
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # or text that starts with `=` becomes a formula
    if font := font or _FONTS.get(text):
        cell.font = font
    return cell if text else None


def _sheet(book: Workbook, title: str, frame: pd.DataFrame) -> None:
    """`DataFrame.to_excel` would turn text into formulas, and hold every cell in memory."""
    sheet, header = book.create_sheet(title[:_TITLE_LENGTH]), list(frame.columns)
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    for index, name in enumerate(header):
        values = [row[index] for row in rows[:500] if row[index] is not None]
        widths = [len(f"{v:,.3f}" if isinstance(v, float) else str(v)) for v in values]
        width = min(max([len(name) + 2, *widths]) + 2, 100 if index == len(header) - 1 else 32)
        sheet.column_dimensions[get_column_letter(index + 1)].width = width
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(header) or 1)}{len(rows) + 1}"
    sheet.append([_cell(sheet, name, _BOLD()) for name in header])
    for row in rows:
        sheet.append([_cell(sheet, value) for value in row])


def _texts(names: tuple[str, ...], rows: list[list[str]]) -> pd.DataFrame:
    return frames.frame(names, [dict(zip(names, row, strict=True)) for row in rows])


def _notes(summary: Summary) -> pd.DataFrame:
    notes = [["decision", "", text] for text in prose.sentences(summary.decisions)]
    notes += [["warning", "", text] for text in prose.sentences(summary.warnings)]
    notes += [["noise", "", text] for text in prose.sentences(summary.noise)]
    notes += [["flag", *advice] for advice in summary.advice.items()]
    notes += [
        [benchmark, metric, f"{facts.meaning} In {facts.unit}; {facts.better} is better."]
        for benchmark, described in summary.run.outline.benchmarks.items()
        for metric, facts in described.metrics.items()
    ]
    return _texts(("about", "name", "note"), notes)


def _sheets(summary: Summary) -> Iterator[tuple[str, pd.DataFrame]]:
    loaded, after = frames.of(summary), _COLUMNS.index("flags") + 1
    common = [*_COLUMNS[:after], *columns.SPREAD, *_COLUMNS[after:]]
    rows = loaded.summary.drop(columns=list(columns.SPREAD), errors="ignore").join(loaded.spread)
    for benchmark in summary.run.outline.benchmarks:
        added = columns.added_names(summary.results(benchmark).rows)
        own = rows.loc[rows["benchmark"] == benchmark]
        used = [name for name in added if own[name].notna().any()]
        own = own[list(dict.fromkeys([*common, *used]))]
        yield benchmark, own.sort_values("status", key=lambda each: each != "ok", kind="stable")
    for name, table in loaded.tables.items():
        yield f"{name} table" if name in summary.run.outline.benchmarks else name, table
    for page, start in enumerate(range(0, len(loaded.samples) or 1, _SHEET_ROWS), 1):
        title = "samples" if page == 1 else f"samples {page}"
        yield title, loaded.samples.iloc[start : start + _SHEET_ROWS]
    yield "failures", rows.loc[rows["status"] != "ok", _FAILURE_COLUMNS]
    yield "notes", _notes(summary)
    sections = provenance.sections(summary.run).items()
    facts = [[title, *fact] for title, each in sections for fact in each]
    yield "provenance", _texts(("section", "name", "value"), facts)


def write(summary: Summary, path: Path) -> None:
    book = Workbook(write_only=True)
    for title, frame in _sheets(summary):
        _sheet(book, title, frame)
    book.save(path)
