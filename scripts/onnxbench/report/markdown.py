"""summary.md, to paste into a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterable

from onnxbench.analysis import questions
from onnxbench.analysis.gate import Outcome
from onnxbench.analysis.rows import Row
from onnxbench.process import streams
from onnxbench.records import CONTROL
from onnxbench.report import prose, provenance, scoreboard
from onnxbench.report.summary import Summary

_MOST_SENTENCES = 12


def _escaped(text: str) -> str:
    """An underscore within a word is plain text already."""
    text = streams.plain(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*\[\]|$~#@]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", text)


def _bullets(title: str, sentences: Iterable[str]) -> list[str]:
    listed = [f"- {_escaped(sentence)}" for sentence in sentences]
    if len(listed) > _MOST_SENTENCES:
        listed[_MOST_SENTENCES:] = [f"- and {len(listed) - _MOST_SENTENCES} more, in report.html"]
    return [f"**{title}**", "", *listed, ""] if listed else []


def _row(texts: Iterable[str]) -> str:
    return f"| {' | '.join(map(_escaped, texts))} |"


def _folded(title: str, lines: list[str]) -> list[str]:
    return [f"<details><summary>{title}</summary>", "", *lines, "</details>", ""]


def _scores(summary: Summary) -> list[str]:
    board = scoreboard.of(summary)
    header = ["benchmark", "baseline", *board.implementations]
    rows = [
        [line.title, line.against]
        + ["; ".join(score.text for score in line.of(name)) for name in board.implementations]
        for line in board.lines
    ]
    table = [_row(header), "|" + "---|" * len(header), *map(_row, rows), ""]
    return [*table, _escaped(board.legend), ""] if rows else []


def _particulars(summary: Summary) -> list[str]:
    versions = dict.fromkeys(
        f"{record['implementation']} {record['version']}"
        for record in summary.run.records.values()
        if record.get("version") and record["implementation"] != CONTROL
    )
    return [
        *_bullets("Flags", (f"{flag}: {text}" for flag, text in summary.doubts.items())),
        _escaped(f"{provenance.machine(summary.run)}. {', '.join(versions)}"),
        *(
            "",
            "To repeat the run:",
            "",
            f"    {streams.plain(summary.run.manifest['command'])}",
            "",
        ),
    ]


def _of_gate(summary: Summary, gate: Outcome[Row]) -> list[str]:
    """Short enough for a comment on a pull request."""
    return [
        f"**{_escaped(prose.gate_outcome(gate))}**",
        "",
        *_bullets(questions.REUSED, prose.sentences(summary.reused())),
        *_bullets("Regressions", prose.regressions(gate)),
        *_bullets("Moved, without failing the gate", prose.moved(gate)),
        *_bullets("Not judged", prose.unjudged(gate)),
        *_folded(
            "The run",
            [
                *_bullets("Warnings", prose.sentences(summary.warnings)),
                *_bullets(questions.GUESSED, prose.sentences(summary.guesses)),
                *_particulars(summary),
            ],
        ),
    ]


def _of_run(summary: Summary) -> list[str]:
    answers = [_bullets(asked, prose.sentences(own)) for asked, own in summary.answers.items()]
    return [
        *_bullets("In short", prose.sentences(summary.lead)),
        *_bullets(questions.REUSED, prose.sentences(summary.reused())),
        *_scores(summary),
        *_bullets(questions.FAILED, prose.sentences(summary.failures)),
        *_bullets(questions.GUESSED, prose.sentences(summary.guesses)),
        *_bullets("Warnings", prose.sentences(summary.warnings)),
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
