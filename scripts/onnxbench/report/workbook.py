"""summary.xlsx: a sheet for each benchmark, the samples, the failures and the provenance."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from onnxbench.analysis.rows import COLUMNS, SPREAD_COLUMNS, cell
from onnxbench.analysis.summary import SAMPLE_COLUMNS
from onnxbench.contracts.summary import Summary
from onnxbench.report import provenance

_SHEET_ROWS = 1_000_000
_BOLD = partial(Font, "Calibri", 11, bold=True)
_FONTS = {"better": _BOLD(color="1A7F37"), "worse": _BOLD(color="CF222E")}
_FAILURE_COLUMNS = (*COLUMNS[:8], "status", "reason")


def _cell(sheet: Any, value: Any, font: Font | None = None) -> Any:
    if isinstance(value, list):
        value = ";".join(value)
    if isinstance(value, float):
        cell = WriteOnlyCell(sheet, value)
        cell.number_format = "0.0E+00" if 0 < abs(value) < 0.01 else "#,##0.000"
        return cell
    if not isinstance(value, str):
        return value
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
    cell.data_type = "s"  # or text that starts with `=` becomes a formula
    if font := font or _FONTS.get(value):
        cell.font = font
    return cell if value else None


def _sheet(
    book: Workbook, title: str, header: Sequence[str], rows: Sequence[Sequence[Any]]
) -> None:
    sheet = book.create_sheet(title)
    for index, name in enumerate(header):
        values = [row[index] for row in rows[:500] if row[index] is not None]
        widths = [len(f"{v:,.3f}" if isinstance(v, float) else str(v)) for v in values]
        width = min(max([len(name) + 2, *widths]) + 2, 100 if index == len(header) - 1 else 32)
        sheet.column_dimensions[get_column_letter(index + 1)].width = width
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(header))}{len(rows) + 1}"
    sheet.append([_cell(sheet, name, _BOLD()) for name in header])
    for row in rows:
        sheet.append([_cell(sheet, value) for value in row])


def write(summary: Summary, path: Path) -> None:
    book = Workbook(write_only=True)
    after = COLUMNS.index("flags") + 1
    columns = [*COLUMNS[:after], *SPREAD_COLUMNS, *COLUMNS[after:], *summary["more_columns"]]
    for benchmark in summary["benchmarks"]:
        own = [row for row in summary["rows"] if row["benchmark"] == benchmark]
        own.sort(key=lambda row: row["status"] != "ok")
        _sheet(book, benchmark, columns, [[cell(row, column) for column in columns] for row in own])
    for name, table in summary["tables"].items():
        cells = [[row.get(column) for column in table["columns"]] for row in table["rows"]]
        _sheet(book, f"{name} table" if name in book.sheetnames else name, table["columns"], cells)
    samples = summary["samples"]
    for page, start in enumerate(range(0, len(samples) or 1, _SHEET_ROWS), 1):
        title = "samples" if page == 1 else f"samples {page}"
        _sheet(book, title, SAMPLE_COLUMNS, samples[start : start + _SHEET_ROWS])
    failed = (row for row in summary["rows"] if row["status"] != "ok")
    _sheet(
        book, "failures", _FAILURE_COLUMNS, [[cell(r, c) for c in _FAILURE_COLUMNS] for r in failed]
    )
    notes = [["warning", "", text] for text in summary["warnings"]]
    notes += [["noise", "", text] for text in summary["noise"]]
    notes += [["flag", *advice] for advice in summary["advice"].items()]
    notes += [
        [benchmark, metric, f"{facts['meaning']} In {facts['unit']}; {facts['better']} is better."]
        for benchmark, described in summary["benchmarks"].items()
        for metric, facts in described["metrics"].items()
    ]
    _sheet(book, "notes", ("about", "name", "note"), notes)
    facts = [
        [title, *fact] for title, each in provenance.sections(summary).items() for fact in each
    ]
    _sheet(book, "provenance", ("section", "name", "value"), facts)
    book.save(path)
