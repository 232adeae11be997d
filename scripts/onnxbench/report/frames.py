"""A run's tables as pandas DataFrames."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import get_args, get_type_hints

import pandas as pd

from onnxbench.analysis.rows import COLUMNS, SPREAD_COLUMNS, cell
from onnxbench.analysis.summary import SAMPLE_COLUMNS
from onnxbench.contracts.summary import Row, Summary


@dataclass(frozen=True, repr=False, eq=False)
class Frames:
    """Text stays text, and is empty where there is none. A missing number is NaN or NA."""

    summary: pd.DataFrame
    """The rows and columns of summary.csv."""
    spread: pd.DataFrame
    """For the same rows: mean, min, max and stdev."""
    samples: pd.DataFrame
    """One row for each sample and metric."""
    tables: dict[str, pd.DataFrame]
    """Those that benchmarks add, by name."""

    def __repr__(self) -> str:
        frames = {"summary": self.summary, "samples": self.samples}
        frames |= {f"tables[{name!r}]": frame for name, frame in self.tables.items()}
        sizes = (f"{name}: {len(frame):,} rows" for name, frame in frames.items())
        return f"Frames({', '.join(sizes)})"


@cache
def _declared() -> dict[str, set[object]]:
    """The types of the common columns, which hold even where a column is empty."""
    hints = get_type_hints(Row) | {"value": float, "node": str}
    return {name: set(get_args(hint) or [hint]) - {type(None)} for name, hint in hints.items()}


def _column(name: str, values: Sequence[object]) -> pd.Series:
    values = [";".join(map(str, each)) if isinstance(each, list) else each for each in values]
    kinds: set[object] = {type(each) for each in values if each is not None}
    kinds, has_gaps = kinds or _declared().get(name, {float}), None in values
    if kinds == {str}:
        return pd.Series([each or "" for each in values], dtype=str)
    if kinds == {bool}:
        dtype = "boolean" if has_gaps else "bool"
    elif kinds == {int} and all(abs(each) < 2**63 for each in values if isinstance(each, int)):
        dtype = "Int64" if has_gaps else "int64"
    else:
        dtype = "float64" if kinds <= {int, float} else "object"
    return pd.Series(values, dtype=dtype)


def frame(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> pd.DataFrame:
    """Each column gets its type from its values, never from what a text looks like."""
    made = {name: _column(name, [row[i] for row in rows]) for i, name in enumerate(columns)}
    return pd.DataFrame(made)


def of(summary: Summary) -> Frames:
    def of_rows(*columns: str) -> pd.DataFrame:
        return frame(columns, [[cell(row, name) for name in columns] for row in summary["rows"]])

    return Frames(
        of_rows(*COLUMNS, *summary["more_columns"]),
        of_rows(*SPREAD_COLUMNS),
        frame(SAMPLE_COLUMNS, summary["samples"]),
        {
            name: frame(t["columns"], [list(map(row.get, t["columns"])) for row in t["rows"]])
            for name, t in summary["tables"].items()
        },
    )
