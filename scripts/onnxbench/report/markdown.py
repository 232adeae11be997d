"""summary.md, to paste into a pull request."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Sequence

from onnxbench.analysis import questions
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.gate import Outcome
from onnxbench.analysis.rows import Row
from onnxbench.process import streams
from onnxbench.report import gate_table, prose, scoreboard
from onnxbench.report.summary import Summary

_MOST_SENTENCES = 12
_LONGEST_TEXT = 1000
_MOST_BYTES = 60_000
"""GitHub takes 65,536 characters in a comment. The rest is room for a workflow's own lines."""


def _escaped(text: str) -> str:
    """An underscore within a word is plain text already."""
    text = streams.plain(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*\[\]|$~#@]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", text)


def _clipped(text: str, most_bytes: int = _LONGEST_TEXT) -> str:
    kept = text.encode(errors="backslashreplace")[:most_bytes].decode(errors="ignore")
    return text if len(kept) >= len(text) else f"{kept} ..."


def _bullets(title: str, sentences: Iterable[str]) -> list[str]:
    listed = [f"- {_clipped(_escaped(sentence))}" for sentence in sentences]
    if len(listed) > _MOST_SENTENCES:
        listed[_MOST_SENTENCES:] = [f"- and {len(listed) - _MOST_SENTENCES} more, in report.html"]
    return [*([f"**{title}**", ""] if title else []), *listed, ""] if listed else []


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    first, *others = (
        f"| {' | '.join(_clipped(_escaped(cell)) for cell in row)} |" for row in (header, *rows)
    )
    return [first, "|" + "---|" * len(header), *others]


def _findings(title: str, findings: Sequence[Finding]) -> list[str]:
    tables = [[*_table(each.table[0], each.table[1:]), ""] for each in findings if each.table]
    return [*_bullets(title, prose.sentences(findings)), *(line for own in tables for line in own)]


def _folded(title: str, lines: list[str]) -> list[str]:
    return [f"<details><summary>{title}</summary>", "", *lines, "</details>", ""]


def _scores(summary: Summary) -> list[str]:
    board = scoreboard.of(summary)
    rows = [
        ["" if index else line.title, score.name, score.figure, score.change, score.note]
        for line in board.lines
        for index, score in enumerate(line.all)
    ]
    header = ["Case", *scoreboard.HEADER]
    return [*_table(header, rows), "", _escaped(board.legend), ""] if rows else []


def _particulars(summary: Summary) -> list[str]:
    said = prose.opening(summary)
    command = _clipped(streams.plain(summary.run.manifest["command"]), 8 * _LONGEST_TEXT)
    return [_clipped(_escaped(said)), "", "To repeat the run:", "", f"    {command}", ""]


def _size(lines: Iterable[str]) -> int:
    return sum(len(line.encode(errors="backslashreplace")) + 1 for line in lines)


def _of_gate(summary: Summary, gate: Outcome[Row]) -> list[str]:
    """The table gives up its least important rows, so that the whole fits in a comment."""
    outcome, *evidence, advice = prose.gate_lines(gate)
    before = [
        *(f"**{_clipped(_escaped(outcome))}**", ""),
        *_bullets("", evidence),
        *(advice, ""),  # it holds none of the user's text, and its commands are code
    ]
    after = [
        *_bullets("", prose.sentences([*summary.lead, *summary.reused()])),
        *_bullets("Warnings", prose.sentences(summary.cautions)),
        *_folded("The run", _particulars(summary)),
    ]
    compared = gate_table.of(gate)
    table = _table(compared.header, compared.rows)
    room = _MOST_BYTES - _size([*before, *after]) - _LONGEST_TEXT
    fitting = sum(size <= room for size in itertools.accumulate(_size([line]) for line in table))
    shown = max(fitting - 2, 0)
    legend = _escaped(compared.legend(shown))
    return [*before, *table[: shown + 2], "", legend, "", *after]


def _of_run(summary: Summary) -> list[str]:
    answers = [_bullets(asked, prose.sentences(own)) for asked, own in summary.answers.items()]
    return [
        *_findings("In short", summary.lead),
        *_bullets(questions.REUSED, prose.sentences(summary.reused())),
        *_scores(summary),
        *_bullets(questions.FAILED, prose.sentences(summary.failures)),
        *_bullets("Warnings", prose.sentences(summary.cautions)),
        *_folded(
            "All answers, noise and the run",
            [
                *(line for answer in answers for line in answer),
                *_bullets("Noise", prose.sentences(summary.noise)),
                *_particulars(summary),
            ],
        ),
    ]


def render(summary: Summary) -> str:
    gate = summary.gate
    return "\n".join(["## onnxbench", "", *(_of_gate(summary, gate) if gate else _of_run(summary))])
