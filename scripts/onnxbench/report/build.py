"""Write each part of the report into a results folder."""

from __future__ import annotations

from pathlib import Path

from onnxbench import records
from onnxbench.report import pages


def _summary(folder: Path) -> None:
    from onnxbench.analysis.summary import summarize
    from onnxbench.report import csv_table, markdown, sources

    source = sources.read(folder)
    summary = summarize(source.manifest, source.records)
    csv_table.write(summary, folder / "summary.csv")
    (folder / "summary.md").write_text(markdown.render(summary), encoding="utf-8")
    (folder / "config.yaml").write_text(sources.config_text(summary), encoding="utf-8")
    records.write_json(folder / "summary.json", summary)
    current = pages.of(summary)
    for path in (folder / "figures").glob("*.png"):
        if path.stem not in current and pages.is_ours(path.stem):
            path.unlink()


def part(name: str, folder: Path, figure: str = "") -> None:
    """`summary` comes first, then `workbook` and each `figure`, then `page`."""
    if name == "summary":
        _summary(folder)
        return
    summary = records.read_json(folder / "summary.json")
    if name == "workbook":
        from onnxbench.report import workbook

        workbook.write(summary, folder / "summary.xlsx")
    elif name == "figure":
        from onnxbench.report import figures

        figures.draw(summary, figure, folder / "figures" / f"{figure}.png")
    else:
        from onnxbench.report import page

        page.write(summary, folder)


def everything(folder: Path) -> None:
    part("summary", folder)
    part("workbook", folder)
    for figure in pages.of(records.read_json(folder / "summary.json")):
        part("figure", folder, figure)
    part("page", folder)
