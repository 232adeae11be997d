"""report.html: one offline file."""

from __future__ import annotations

import base64
from pathlib import Path

import jinja2

from onnxbench.analysis import wording
from onnxbench.process import streams
from onnxbench.report import cells, columns, prose, provenance, scoreboard
from onnxbench.report.summary import Summary


def _plain(value: object) -> object:
    """Every text but the template's own markup."""
    return value if hasattr(value, "__html__") else streams.plain(str(value))


def write(summary: Summary, folder: Path) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        finalize=_plain,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["added"] = columns.added
    images = [
        (benchmark, base64.b64encode((folder / "figures" / f"{name}.png").read_bytes()).decode())
        for name, (benchmark, _) in summary.plots.items()
    ]
    helpers = {"cells": cells, "prose": prose, "provenance": provenance, "wording": wording}
    text = templates.get_template("report.html").render(
        summary=summary,
        images=images,
        board=scoreboard.of(summary),
        **helpers,
    )
    (folder / "report.html").write_text(text, encoding="utf-8", errors="backslashreplace")
