"""summary.csv, and the tables that benchmarks add."""

from __future__ import annotations

import csv
from collections.abc import Iterable
from pathlib import Path

from onnxbench.analysis.rows import COLUMNS, cell
from onnxbench.contracts.summary import Summary, Table


def _cell(value: object) -> object:
    """A spreadsheet would run text such as `=1+1`; an apostrophe before it keeps it text."""
    if isinstance(value, list):
        value = ";".join(map(str, value))
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return value


def _write(columns: list[str], rows: Iterable[list[object]], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_cell, columns))
        writer.writerows(map(_cell, row) for row in rows)


def write(summary: Summary, path: Path) -> None:
    columns = [*COLUMNS, *summary["more_columns"]]
    _write(columns, ([cell(row, column) for column in columns] for row in summary["rows"]), path)


def write_table(table: Table, path: Path) -> None:
    columns = table["columns"]
    _write(columns, ([row.get(column) for column in columns] for row in table["rows"]), path)
