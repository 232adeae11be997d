"""report.html: one offline file."""

from __future__ import annotations

import base64
from pathlib import Path

import jinja2

from onnxbench.analysis import questions, wording
from onnxbench.contracts.summary import Summary
from onnxbench.process import streams
from onnxbench.report import cells, provenance, scoreboard


def _plain(value: object) -> object:
    """Every text but the template's own markup."""
    return streams.plain(value) if type(value) is str else value


def write(summary: Summary, folder: Path) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        finalize=_plain,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    images = [
        (benchmark, base64.b64encode((folder / "figures" / f"{name}.png").read_bytes()).decode())
        for name, benchmark in summary["figures"].items()
    ]
    helpers = {"cells": cells, "provenance": provenance, "wording": wording}
    text = templates.get_template("report.html").render(
        summary=summary,
        images=images,
        board=scoreboard.of(summary),
        answers=[each for each in summary["answers"] if each["question"] not in questions.CAUTIONS],
        **helpers,
    )
    (folder / "report.html").write_text(text, encoding="utf-8", errors="backslashreplace")
