"""The short table at the end of a run."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from onnxbench import layout
from onnxbench.contracts.summary import Summary
from onnxbench.report import cells, provenance

_STYLES = {"better": "green", "worse": "red"}
_MOST_LINES = 12


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, which means a regression


def console() -> Console:
    """Users' text is never read as markup, and a file or a pipe gets no folded cells."""
    made = _Console(markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = 400
    return made


def table(out: Console, title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Columns with nothing in them are left out."""
    kept = [index for index in range(len(header)) if any(row[index] for row in rows)]
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index in kept:
        drawn.add_column(header[index], overflow="fold")
    for row in rows:
        drawn.add_row(*(Text(row[index], _STYLES.get(row[index], "")) for index in kept))
    out.print(Text(f"\n{title}", "bold"), drawn, sep="\n")


def lines(out: Console, title: str, said: Iterable[str], most: int = _MOST_LINES) -> None:
    listed = list(said)
    if len(listed) > most:
        listed[most:] = [f"... and {len(listed) - most} more"]
    if listed:
        out.print(Text(f"\n{title}", "bold"))
        out.print("\n".join(f"  {line}" for line in listed), soft_wrap=True)


def show(summary: Summary, folder: str = layout.RESULTS) -> None:
    out = console()
    raised: set[str] = set()
    for title, rows in cells.short_tables(summary):
        table(out, title, cells.HEADER, rows)
        raised.update(flag for row in rows for flag in row[-1].split())
    lines(out, "Failures", summary["failures"])
    if any(row["status"] in ("crashed", "timed_out") for row in summary["rows"]):
        out.print("  --retry-failed tries crashed and timed-out samples again.")
    lines(out, "Input sizes", provenance.guesses(summary))
    advice = (f"{flag}: {text}" for flag, text in summary["advice"].items() if flag in raised)
    lines(out, "Flags", advice, most=len(summary["advice"]))
    lines(out, "Warnings", summary["warnings"])
    if summary["gate"]:
        lines(out, "Gate", cells.gate_lines(summary["gate"]), most=40)
    out.print(
        f"\nAnswers, figures and all rows: {os.path.join(folder, 'report.html')}", soft_wrap=True
    )
