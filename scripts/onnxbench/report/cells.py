"""The words of cells and lines that the terminal, the Markdown summary and the page share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from onnxbench.analysis import wording
from onnxbench.analysis.rows import Row
from onnxbench.contracts.record import TableRow
from onnxbench.report import columns
from onnxbench.runs.series import Series


def who(row: Series) -> str:
    return f"{row.implementation} ({wording.count(row.threads, 'thread')})"


def against(row: Row) -> str:
    """Its baseline, with the thread count."""
    if not row.baseline_name:
        return ""
    return f"{row.baseline_name} ({wording.count(row.baseline_threads or 1, 'thread')})"


def ratio(row: Row) -> str:
    if row.ratio is None or row.is_baseline:
        return "baseline" if row.is_baseline else ""
    bounds = f" [{row.ratio_low:.2f}, {row.ratio_high:.2f}]" if row.ratio_low else ""
    return f"{wording.number(row.ratio)}x{bounds} of {against(row)}"


def verdict(row: Row) -> str:
    if row.ratio is None or row.is_baseline:
        return ""
    gap, needed = wording.gaps([row.ratio], row.unit), row.samples_needed
    if row.verdict in ("better", "worse"):
        return f"{row.verdict}: {gap}"
    if row.ratio_low is None:
        return f"{gap} in {wording.count(len(row.records), 'sample')}, too few for a verdict"
    return f"inconclusive (~{needed:,} samples)" if needed else row.verdict or "no verdict"


def value(held: object) -> str:
    """A cell of a table that a benchmark adds."""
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
    """The columns that hold numbers."""
    return list({name for row in rows for name, held in row.items() if type(held) in (int, float)})


def added_columns(rows: Iterable[Row]) -> list[str]:
    """Return the added columns that these rows use."""
    held = (pair for row in rows for pair in columns.added(row).items())
    return list(dict.fromkeys(name for name, cell in held if cell))
