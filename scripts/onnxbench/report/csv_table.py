"""summary.csv."""

from __future__ import annotations

import csv
from pathlib import Path

from onnxbench.analysis.rows import COLUMNS
from onnxbench.records import Json


def _cell(value: object) -> object:
    """A spreadsheet would run text such as `=1+1`; an apostrophe before it keeps it text."""
    if isinstance(value, list):
        return ";".join(value)
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return value


def write(summary: Json, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        writer.writerows([_cell(row[column]) for column in COLUMNS] for row in summary["rows"])
