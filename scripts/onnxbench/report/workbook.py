"""summary.xlsx: a sheet for each benchmark, the samples, the failures and the provenance."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter

from onnxbench.analysis import titles, wording
from onnxbench.analysis.rows import Results
from onnxbench.report import columns, crosstabs, prose, provenance
from onnxbench.report.crosstabs import Crosstab, Judged
from onnxbench.report.summary import Summary

_SHEET_ROWS = 1_000_000
_TITLE_LENGTH = 31
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_BOLD = partial(Font, "Calibri", 11, bold=True)
_FONTS = {"better": _BOLD(color="1A7F37"), "worse": _BOLD(color="CF222E")}
_HEADER_FILL = PatternFill("solid", fgColor="E8ECF0")
_COLUMNS = list(columns.SUMMARY)
_FAILURE_COLUMNS = [*_COLUMNS[:8], "status", "reason"]
_HOW_TO_READ = (
    "Values are medians. A ratio is taken round by round, so it can differ a little from the "
    "ratio of two medians; its 95% confidence interval is in brackets."
)


def _cell(sheet: Any, value: object, font: Font | None = None) -> Any:
    if isinstance(value, Judged):
        return _cell(sheet, value.text, _FONTS.get(value.verdict or ""))
    if isinstance(value, float):
        cell = WriteOnlyCell(sheet, value if math.isfinite(value) else None)
        cell.number_format = "0.0E+00" if 0 < abs(value) < 0.01 else "#,##0.000"
        return cell
    if value is None or isinstance(value, int):
        return value
    text = ";".join(map(str, value)) if isinstance(value, list) else str(value)
    text = _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], text)
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # or text that starts with `=` becomes a formula
    if font := font or _FONTS.get(text):
        cell.font = font
    return cell if text else None


def _width(value: object) -> int:
    if isinstance(value, Judged):
        return min(len(value.text), 60)
    return min(len(f"{value:,.3f}" if isinstance(value, float) else str(value or "")), 30)


def _set_widths(sheet: Any, tables: Sequence[Crosstab]) -> None:
    widths: dict[int, int] = {}
    for table in tables:
        lines: list[Sequence[object]] = [table.header, *table.lines[:500]]
        for line in lines:
            for index, value in enumerate(line, 1):
                widths[index] = max(widths.get(index, 0), _width(value) + 4)
    if tables[-1].header[-1:] in (["reason"], ["note"], ["value"]) and len(widths) < 11:
        widths[len(widths)] = 100
    for index, width in widths.items():
        sheet.column_dimensions[get_column_letter(index)].width = width


def _header(sheet: Any, names: Sequence[str]) -> list[Any]:
    found = [_cell(sheet, name, _BOLD()) for name in names]
    for cell in filter(None, found):
        cell.fill, cell.alignment = _HEADER_FILL, Alignment(wrap_text=True, vertical="center")
    return found


def _sheet(book: Workbook, name: str, tables: Sequence[Crosstab]) -> None:
    """Write the tables one below the other. The last one can be sorted and filtered."""
    sheet = book.create_sheet(name[:_TITLE_LENGTH])
    _set_widths(sheet, tables)
    if len(tables) == 1 and not tables[0].title:
        sheet.freeze_panes = "A2"
    written = 0
    for table in tables:
        lines: list[list[object]] = [[]] if written else []
        if table.title:
            lines.append([_cell(sheet, table.title, Font("Calibri", 12, bold=True))])
        for line in (*lines, _header(sheet, table.header)):
            sheet.append(line)
        for values in table.lines:
            sheet.append([_cell(sheet, value) for value in values])
        header_row = written + len(lines) + 1
        written = header_row + len(table.lines)
    last_column = get_column_letter(len(tables[-1].header) or 1)
    sheet.auto_filter.ref = f"A{header_row}:{last_column}{written}"


def _long(names: Iterable[str], rows: Iterable[Mapping[str, object]], title: str = "") -> Crosstab:
    header = list(names)
    return Crosstab(title, header, [[row.get(name) for name in header] for row in rows])


def _benchmark(results: Results) -> list[Crosstab]:
    """Return the tables for people, and below them the long table with every row."""
    rows = [columns.of_row(row) for row in sorted(results.rows, key=lambda r: r.status != "ok")]
    added = columns.added_names(results.rows)
    used = [name for name in added if any(row.get(name) is not None for row in rows)]
    after = _COLUMNS.index("flags") + 1
    names = dict.fromkeys([*_COLUMNS[:after], *columns.SPREAD, *_COLUMNS[after:], *used])
    return [*crosstabs.of(results), _long(names, rows, f"All rows. {_HOW_TO_READ}")]


def _notes(summary: Summary) -> Crosstab:
    notes: list[list[object]] = []
    for about, findings in (
        ("decision", summary.decisions),
        ("warning", summary.warnings),
        ("noise", summary.noise),
    ):
        notes += [[about, "", text] for text in prose.sentences(findings)]
    notes += [["flag", *advice] for advice in summary.advice.items()]
    for benchmark, described in summary.run.outline.benchmarks.items():
        for metric, facts in described.metrics.items():
            title = wording.capital(titles.metric(benchmark, metric))
            said = f"{title}, in {facts.unit}; {facts.better} is better. {facts.meaning}"
            notes.append([benchmark, metric, said])
    return Crosstab("", ["about", "name", "note"], notes)


def _sheets(summary: Summary) -> Iterator[tuple[str, list[Crosstab]]]:
    benchmarks = summary.run.outline.benchmarks
    for benchmark in benchmarks:
        yield benchmark, _benchmark(summary.results(benchmark))
    for name, table in summary.tables.items():
        yield f"{name} table" if name in benchmarks else name, [_long(table.columns, table.rows)]
    samples = list(columns.of_samples(summary.rows))
    for page, start in enumerate(range(0, len(samples) or 1, _SHEET_ROWS), 1):
        name = "samples" if page == 1 else f"samples {page}"
        yield name, [_long(columns.SAMPLES, samples[start : start + _SHEET_ROWS])]
    failed = (columns.of_row(row) for row in summary.rows if row.status != "ok")
    yield "failures", [_long(_FAILURE_COLUMNS, failed)]
    yield "notes", [_notes(summary)]
    sections = provenance.sections(summary.run).items()
    facts: list[list[object]] = [[title, *fact] for title, each in sections for fact in each]
    yield "provenance", [Crosstab("", ["section", "name", "value"], facts)]


def write(summary: Summary, path: Path) -> None:
    book = Workbook(write_only=True)
    for name, tables in _sheets(summary):
        _sheet(book, name, tables)
    book.save(path)
