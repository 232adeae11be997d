"""What a benchmark's `outputs` yields: its tables, plots and other files.

Planning asks for them before any sample, so each holds a function that is called later.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from onnxbench.analysis.rows import Results
from onnxbench.contracts.record import TableRow

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Table:
    """It becomes results/NAME.csv, a sheet of the workbook, and a section of the page."""

    name: str
    columns: Sequence[str]
    rows: Callable[[Results], Iterable[TableRow]]


@dataclass(frozen=True)
class Plot:
    """It becomes results/figures/NAME.png. The name is the benchmark's, or that and a dash."""

    name: str
    draw: Callable[[Results], Figure]


@dataclass(frozen=True)
class Files:
    """Anything else. `save` gets the results folder; for an archive, no model is at hand."""

    save: Callable[[Results, Path], None]


BenchmarkOutput = Table | Plot | Files
