"""The screen at the end of a run."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from onnxbench.analysis import questions, wording
from onnxbench.process import streams
from onnxbench.report import prose, scoreboard
from onnxbench.report.summary import Summary
from onnxbench.store import layout

_STYLES = {"better": "green", "worse": "red"}
_MOST_LINES = 12
_TITLE_WIDTH = 44


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, which means a regression


def console() -> Console:
    """Users' text is never read as markup, and a file or a pipe gets no folded cells."""
    made = _Console(markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = 400
    return made


def _text(said: str, tone: str = "") -> Text:
    return Text(streams.plain(said), _STYLES.get(tone or said, ""))


def _heading(out: Console, title: str) -> None:
    out.print(Text(f"\n{streams.plain(title)}", "bold"), soft_wrap=True)


def table(out: Console, title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Columns with nothing in them are left out."""
    kept = [index for index in range(len(header)) if any(row[index] for row in rows)]
    drawn = Table(box=None, padding=(0, 0, 0, 2), header_style="underline")
    for index in kept:
        drawn.add_column(header[index], overflow="fold")
    for row in rows:
        drawn.add_row(*(_text(row[index]) for index in kept))
    _heading(out, title)
    out.print(drawn)


def lines(out: Console, title: str, said: Iterable[str], most: int = _MOST_LINES) -> None:
    listed = list(said)
    if len(listed) > most:
        listed[most:] = [f"... and {len(listed) - most} more"]
    if listed:
        _heading(out, title)
        out.print("\n".join(f"  {streams.plain(line)}" for line in listed), soft_wrap=True)


def _scores(out: Console, summary: Summary) -> None:
    """Not a table, whose folded cells would take several screens of a narrow terminal."""
    board = scoreboard.of(summary)
    starts = [streams.plain(line.title) for line in board.lines]
    width = min(max(map(cell_len, starts), default=0), _TITLE_WIDTH)
    if board.lines:
        _heading(out, "Scoreboard, against the baseline that each line starts with")
    for start, line in zip(starts, board.lines, strict=True):
        scores = [
            _text(f"{score.implementation} {score.text}", score.tone) for score in line.scores
        ]
        said = Text(" | ").join([_text(line.against), *scores])
        out.print(Text(f"  {start}{' ' * (width - cell_len(start))}  ") + said, soft_wrap=True)
    if board.legend:
        out.print(f"  {board.legend}", style="dim", soft_wrap=True)


def _show(summary: Summary, folder: str, since: float | None) -> None:
    out = console()
    lines(out, questions.REUSED, prose.sentences(summary.reused(since)))
    if summary.gate:
        lines(out, "Gate", prose.gate_lines(summary.gate), most=20)
    lines(out, "In short", prose.sentences(summary.lead), most=24)
    _scores(out, summary)
    lines(out, "Failures", prose.sentences(summary.failures))
    if any(row.status in ("crashed", "timed_out") for row in summary.rows):
        out.print("  --retry-failed tries crashed and timed-out samples again.")
    guesses = prose.sentences(summary.guesses)
    lines(out, "Guessed inputs", guesses, most=len(guesses))
    doubts = [f"{flag}: {text}" for flag, text in summary.doubts.items()]
    lines(out, "Warnings", [*doubts, *prose.sentences(summary.warnings)], most=len(doubts) + 4)
    out.print()
    written = {"Answers, figures and all rows": "report.html"}
    written |= {f"The {name} table": f"{name}.csv" for name in summary.tables}
    for words, name in written.items():
        out.print(streams.plain(f"{words}: {os.path.join(folder, name)}"), soft_wrap=True)


def show(summary: Summary, folder: str = layout.RESULTS, since: float | None = None) -> None:
    """`since` is when this command started. A reader that has gone changes no outcome."""
    try:
        _show(summary, folder, since)
    except BrokenPipeError:
        streams.drop_output()


def show_early(summary: Summary, to_come: Sequence[str]) -> None:
    """Show the benchmarks that are finished, while others are still to be measured."""
    with contextlib.suppress(BrokenPipeError):
        out = console()
        lines(out, "First results", prose.sentences(summary.lead), most=24)
        _scores(out, summary)
        lines(out, "Guessed inputs", prose.sentences(summary.guesses))
        out.print(
            f"\nStill to measure: {wording.listing(to_come)}. "
            "Ctrl-C stops here, and writes the report of what is finished.\n"
        )
