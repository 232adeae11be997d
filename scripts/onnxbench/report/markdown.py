"""summary.md, to paste into a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterable

from onnxbench.analysis import questions
from onnxbench.contracts.summary import GateOutcome, Summary
from onnxbench.process import streams
from onnxbench.records import CONTROL
from onnxbench.report import cells, provenance, scoreboard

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
        f"{each['implementation']} {each['version']}"
        for each in summary["libraries"]
        if each["implementation"] != CONTROL
    )
    return [
        *_bullets("Flags", (f"{flag}: {text}" for flag, text in cells.doubts(summary).items())),
        _escaped(f"{provenance.machine(summary)}. {', '.join(versions)}"),
        *("", "To repeat the run:", "", f"    {streams.plain(summary['command'])}", ""),
    ]


def _of_gate(summary: Summary, gate: GateOutcome) -> list[str]:
    """Short enough for a comment on a pull request."""
    return [
        f"**{_escaped(gate['outcome'])}**",
        "",
        *_bullets("Regressions", gate["regressions"]),
        *_bullets("Moved, without failing the gate", gate.get("moved", ())),
        *_bullets("Not judged", gate["unjudged"]),
        *_folded(
            "The run",
            [
                *_bullets("Warnings", summary["warnings"]),
                *_bullets(questions.GUESSED, provenance.guesses(summary)),
                *_particulars(summary),
            ],
        ),
    ]


def _of_run(summary: Summary) -> list[str]:
    answers = [a for a in summary["answers"] if a["question"] not in questions.CAUTIONS]
    return [
        *_bullets(*cells.lead(summary)),
        *_scores(summary),
        *_bullets(questions.FAILED, summary["failures"]),
        *_bullets(questions.GUESSED, provenance.guesses(summary)),
        *_bullets("Warnings", summary["warnings"]),
        *_folded(
            "All answers, noise and the run",
            [
                *(line for a in answers for line in _bullets(a["question"], a["sentences"])),
                *_bullets("Noise", summary["noise"]),
                *_particulars(summary),
            ],
        ),
    ]


def render(summary: Summary) -> str:
    gate = summary["gate"]
    return "\n".join(["## onnxbench", "", *(_of_gate(summary, gate) if gate else _of_run(summary))])
