"""A run's tables as pandas DataFrames."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from onnxbench.report import columns
from onnxbench.report.summary import Summary

_DECLARED = columns.SUMMARY | columns.SPREAD | columns.SAMPLES
"""The types of the common columns, which hold even where a column is empty."""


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
    """The tables that benchmarks add, by name."""

    def __repr__(self) -> str:
        frames = {"summary": self.summary, "samples": self.samples}
        frames |= {f"tables[{name!r}]": frame for name, frame in self.tables.items()}
        sizes = (f"{name}: {len(frame):,} rows" for name, frame in frames.items())
        return f"Frames({', '.join(sizes)})"


def _column(name: str, values: Sequence[object]) -> pd.Series:
    values = [";".join(map(str, each)) if isinstance(each, list) else each for each in values]
    kinds: set[object] = {type(each) for each in values if each is not None}
    kinds, has_gaps = kinds or {_DECLARED.get(name, float)}, None in values
    if kinds == {str}:
        return pd.Series([each or "" for each in values], dtype=str)
    if kinds == {bool}:
        dtype = "boolean" if has_gaps else "bool"
    elif kinds == {int} and all(abs(each) < 2**63 for each in values if isinstance(each, int)):
        dtype = "Int64" if has_gaps else "int64"
    else:
        dtype = "float64" if kinds <= {int, float} else "object"
    return pd.Series(values, dtype=dtype)


def frame(names: Iterable[str], rows: Sequence[Mapping[str, object]]) -> pd.DataFrame:
    """Each column gets its type from its values, never from what a text looks like."""
    return pd.DataFrame({name: _column(name, [row.get(name) for row in rows]) for name in names})


def of(summary: Summary) -> Frames:
    rows = list(map(columns.of_row, summary.rows))
    return Frames(
        frame([*columns.SUMMARY, *columns.added_names(summary.rows)], rows),
        frame(columns.SPREAD, rows),
        frame(columns.SAMPLES, list(columns.of_samples(summary.rows))),
        {name: frame(table.columns, table.rows) for name, table in summary.tables.items()},
    )
