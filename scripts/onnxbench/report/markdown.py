"""summary.md, to paste into a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterable

from onnxbench.contracts.summary import Summary
from onnxbench.records import CONTROL
from onnxbench.report import cells, provenance

_MOST_SENTENCES = 12


def _escaped(text: str) -> str:
    """An underscore within a word is plain text already."""
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*\[\]|$~#@]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", text)


def _bullets(title: str, sentences: Iterable[str]) -> list[str]:
    listed = [f"- {_escaped(sentence)}" for sentence in sentences]
    if len(listed) > _MOST_SENTENCES:
        listed[_MOST_SENTENCES:] = [f"- and {len(listed) - _MOST_SENTENCES} more, in report.html"]
    return [f"**{title}**", "", *listed, ""] if listed else []


def _row(texts: Iterable[str]) -> str:
    return f"| {' | '.join(map(_escaped, texts))} |"


def render(summary: Summary) -> str:
    versions = dict.fromkeys(
        f"{each['implementation']} {each['version']}"
        for each in summary["libraries"]
        if each["implementation"] != CONTROL
    )
    lines = [
        "## onnxbench",
        "",
        _escaped(f"{provenance.machine(summary)}. {', '.join(versions)}"),
        "",
    ]
    lines += _bullets("Gate", cells.gate_lines(summary["gate"]) if summary["gate"] else ())
    lines += _bullets("Warnings", summary["warnings"])
    for answer in summary["answers"]:
        lines += _bullets(answer["question"], answer["sentences"])
    lines += ["<details><summary>Tables, noise and flags</summary>", ""]
    for title, rows in cells.short_tables(summary):
        rule = "|" + "---|" * len(cells.HEADER)
        lines += [f"**{title}**", "", _row(cells.HEADER), rule, *map(_row, rows), ""]
    lines += _bullets("Noise", summary["noise"])
    lines += _bullets("Input sizes", provenance.guesses(summary))
    lines += _bullets("Flags", (f"{flag}: {text}" for flag, text in summary["advice"].items()))
    command = "    " + summary["command"].replace("\n", "\n    ")
    return "\n".join([*lines, "</details>", "", "To repeat the run:", "", command, ""])
