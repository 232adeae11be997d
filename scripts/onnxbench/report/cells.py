"""The words in the cells of tables and on the bars of plots."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from onnxbench.analysis import flags, wording
from onnxbench.analysis.rows import Row
from onnxbench.contracts.record import TableRow
from onnxbench.records import CONTROL, FLOOR
from onnxbench.report import columns
from onnxbench.runs.series import Series

_STAND_INS = {FLOOR: "floor (no library)", CONTROL: "control (baseline again)"}


def who(row: Series) -> str:
    return f"{row.implementation} ({wording.count(row.threads, 'thread')})"


def library(row: Series) -> str:
    """Return its implementation's name, with a hint for the floor and the control."""
    return _STAND_INS.get(row.implementation, row.implementation)


def compared(row: Row, beside: Sequence[Row] = ()) -> str:
    """Return how it compares with its baseline.

    The baseline's thread count is named if it differs, or if the rows beside it have several.
    """
    beside = [other for other in beside if other.values and other.role == row.role]
    if not (result := row.result):
        is_used = not beside or any(r.result and r.baseline_threads == row.threads for r in beside)
        return "baseline" if row.is_baseline and is_used else ""
    said = wording.change(result, row.unit)
    has_several = sum(other.is_baseline for other in beside) > 1
    if has_several or row.baseline_threads != row.threads:
        said += f" against {wording.count(row.baseline_threads or 1, 'thread')}"
    return said


def doubts(row: Row) -> list[str]:
    """Return the row's own warnings. Guessed inputs concern a whole run, so they are left out."""
    return [flags.label(flag) for flag in row.doubts if flag not in flags.GUESSES]


def value(held: object) -> str:
    """Return the text of a cell in a table that a benchmark adds."""
    if isinstance(held, bool):
        return "yes" if held else "no"
    if isinstance(held, float):
        if held and abs(held) < 1e-3:
            return f"{held:.1e}"
        return f"{held:.6g}" if 0.99 < held < 1 else wording.number(held)  # as a cosine is
    if isinstance(held, list):
        return ", ".join(map(str, held))
    return "" if held is None else str(held)


def filled(names: Sequence[str], rows: Sequence[TableRow]) -> list[str]:
    """Return the columns that hold something."""
    return [name for name in names if any(value(row.get(name)) for row in rows)]


def numeric(rows: Iterable[Mapping[str, object]]) -> list[str]:
    """Return the columns that hold numbers."""
    return list({name for row in rows for name, held in row.items() if type(held) in (int, float)})


def added_columns(rows: Iterable[Row]) -> list[str]:
    """Return the added columns that these rows use."""
    held = (pair for row in rows for pair in columns.added(row).items())
    return list(dict.fromkeys(name for name, cell in held if cell))
