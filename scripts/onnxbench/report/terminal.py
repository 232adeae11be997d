"""The screen at the end of a run: the answer, a small table, the warnings and the report's path."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from onnxbench.analysis import questions, titles, wording
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.gate import Outcome
from onnxbench.analysis.rows import Row
from onnxbench.process import streams
from onnxbench.report import gate_table, prose, scoreboard
from onnxbench.report.summary import Summary
from onnxbench.store import layout

_STYLES = {"better": "green", "worse": "red", "passed": "green", "FAILED": "red"}
_MOST_LINES = 12
_WIDEST_TEXT, _LONG_COMMAND, _GAP = 120, 50, 2
Section = tuple[str, Sequence[Sequence[Text]]]
"""A title, and the rows below it."""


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


def _say(out: Console, said: str, style: str = "", indent: int = 0) -> None:
    """Wrap at words on a terminal, unless that would break a long command that is to be copied."""
    text = Text(streams.plain(said), style)
    has_command = any(len(code) > _LONG_COMMAND for code in said.split("`")[1::2])
    wraps = out.is_terminal and not has_command
    for line in text.wrap(out, min(out.width, _WIDEST_TEXT) - indent) if wraps else [text]:
        line.rstrip()
        out.print(Text(" " * indent) + line, soft_wrap=True)


def _heading(out: Console, title: str) -> None:
    out.print()
    _say(out, title, "bold")


def _sections(out: Console, header: Sequence[str], sections: Sequence[Section]) -> None:
    """Print tables whose columns line up with each other. Empty columns are left out."""
    rows = [row for _, own in sections for row in own]
    kept = [index for index in range(len(header)) if any(row[index].plain for row in rows)]
    head = [Text(streams.plain(name), "underline") for name in header]
    widths = {i: max(cell_len(row[i].plain) for row in (head, *rows)) for i in kept}
    for _ in range(sum(widths.values()) + _GAP * len(kept) - out.width):
        widths[max(kept, key=lambda index: widths[index])] -= 1  # only the widest cells fold
    for title, own in [("", [head]), *sections]:
        if title:
            _say(out, title, "bold")
        drawn = Table(box=None, padding=(0, 0, 0, _GAP), show_header=False)
        for index in kept:
            drawn.add_column(overflow="fold", width=widths[index])
        for row in own:
            drawn.add_row(*(row[index] for index in kept))
        for line in out.render_lines(drawn, pad=False):
            text = Text.assemble(*((part.text, part.style or "") for part in line))
            text.rstrip()
            out.print(text, soft_wrap=True)


def table(out: Console, title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    _heading(out, title)
    _sections(out, header, [("", [list(map(_text, row)) for row in rows])])


def lines(out: Console, title: str, said: Iterable[str], most: int = _MOST_LINES) -> None:
    listed = list(said)
    if len(listed) > most:
        listed[most:] = [f"... and {len(listed) - most} more"]
    if listed:
        _heading(out, title)
    for line in listed:
        _say(out, line, indent=2)


def _findings(out: Console, title: str, findings: Sequence[Finding]) -> None:
    if findings:
        _heading(out, title)
    for finding in findings[:_MOST_LINES]:
        _say(out, prose.sentences([finding])[0], indent=2)
        if finding.table:
            header, *rows = finding.table
            out.print()
            _sections(out, header, [("", [list(map(_text, row)) for row in rows])])
            out.print()
    if len(findings) > _MOST_LINES:
        _say(out, f"... and {len(findings) - _MOST_LINES} more, in the full report", indent=2)


def _scores(out: Console, summary: Summary) -> None:
    board = scoreboard.of(summary)
    sections = [
        (
            line.title,
            [
                [_text(s.name), _text(s.figure), _text(s.change, s.tone), _text(s.note)]
                for s in line.all
            ],
        )
        for line in board.lines
    ]
    if sections:
        out.print()
        _sections(out, scoreboard.HEADER, sections)
    if board.legend:
        _say(out, board.legend, "dim")


def _gate(out: Console, outcome: Outcome[Row]) -> None:
    first, *evidence, advice = prose.gate_lines(outcome)
    out.print()
    _say(out, first, "bold red" if outcome.status else "bold green")
    for line in evidence[:_MOST_LINES]:
        _say(out, line)
    _say(out, advice)
    compared = gate_table.of(outcome)
    by_case: dict[str, list[list[Text]]] = {}
    for case, *cells in compared.rows[:_MOST_LINES]:
        by_case.setdefault(case, []).append(list(map(_text, cells)))
    if by_case:
        out.print()
        _sections(out, compared.header[1:], list(by_case.items()))
        _say(out, compared.legend(_MOST_LINES), "dim")


def _answer(out: Console, summary: Summary, title: str) -> None:
    if summary.gate:
        _gate(out, summary.gate)
    _findings(out, title, summary.lead)
    if not summary.gate:
        _scores(out, summary)
        for said in prose.sentences(summary.answers.get(questions.OUTPUTS, [])[:2]):
            _say(out, said, "dim")


@contextlib.contextmanager
def _for_a_reader_who_may_leave() -> Iterator[None]:
    """A reader that has gone changes no outcome."""
    try:
        yield
    except BrokenPipeError:
        streams.drop_output()


@_for_a_reader_who_may_leave()
def show_results(summary: Summary, since: float | None) -> None:
    """`since` is when this command started."""
    out = console()
    out.print()
    _say(out, prose.opening(summary))
    for said in prose.sentences(summary.reused(since)):
        _say(out, said)
    _answer(out, summary, "In short")
    if not summary.gate or summary.gate.is_undecided:
        lines(out, "Not measured", prose.sentences(summary.failures))
    if any(row.status in ("crashed", "timed_out") for row in summary.rows):
        _say(out, "Add --retry-failed to try the samples that crashed or timed out again.")
    lines(out, "Warnings", prose.sentences(summary.cautions))
    out.print()


@_for_a_reader_who_may_leave()
def show_paths(summary: Summary, folder: str) -> None:
    written = {"Full report": ["report.html"]}
    if summary.gate:
        written["For a pull request"] = ["summary.md"]
    elif summary.tables:
        written["Tables"] = [f"{name}.csv" for name in summary.tables]
    for words, names in written.items():
        paths = ", ".join(os.path.join(folder, name) for name in names)
        console().print(streams.plain(f"{words}: {paths}"), soft_wrap=True)


def show(summary: Summary, folder: str = layout.RESULTS, since: float | None = None) -> None:
    show_results(summary, since)
    show_paths(summary, folder)


def show_early(summary: Summary, to_come: Sequence[str]) -> None:
    """Show the benchmarks that are finished, while others are still to be measured."""
    with contextlib.suppress(BrokenPipeError):
        out = console()
        _answer(out, summary, "First results")
        lines(out, "Warnings", prose.sentences(summary.cautions))
        out.print()
        _say(
            out,
            f"Still to measure: {wording.listing(map(titles.quoted, to_come))}. "
            "Press Ctrl-C to stop here and get the report of what is finished.",
        )
        out.print()
