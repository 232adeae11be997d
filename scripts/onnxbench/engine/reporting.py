"""Write each part of the report into a results folder, with the help of the run's benchmarks."""

from __future__ import annotations

from pathlib import Path

from onnxbench import catalogue, records
from onnxbench.report import columns, csv_table, json_summary, markdown, style
from onnxbench.report.outputs import Files
from onnxbench.report.summary import Summary
from onnxbench.runs import archive, loader
from onnxbench.store import layout, receipts


def of_folder(folder: Path) -> Summary:
    """Summarize the run that has just ended, with the code of the user's own benchmarks."""
    return catalogue.summary(loader.read(folder, trusted=True).run, own_code=True)


def _files(summary: Summary, folder: Path) -> list[Path]:
    """Every report, table and figure of this run."""
    paths = [folder / Path(path).name for path in layout.REPORTS]
    paths += [folder / f"{name}.csv" for name in summary.tables]
    return paths + [folder / "figures" / f"{name}.png" for name in summary.plots]


def _summary(summary: Summary, folder: Path, _: str) -> list[Path]:
    for benchmark, output in summary.outputs:
        if isinstance(output, Files):
            output.save(summary.results(benchmark), folder)
    names = [*columns.SUMMARY, *columns.added_names(summary.rows)]
    csv_table.write(names, map(columns.of_row, summary.rows), folder / "summary.csv")
    (folder / "summary.md").write_text(markdown.render(summary), "utf-8", "backslashreplace")
    config = archive.config_text(summary.run.manifest["config"])
    (folder / "config.yaml").write_text(config, encoding="utf-8")
    records.write_json(folder / "summary.json", json_summary.document(summary))
    return [folder / name for name in ("summary.csv", "summary.md", "summary.json", "config.yaml")]


def _workbook(summary: Summary, folder: Path, _: str) -> list[Path]:
    from onnxbench.report import workbook

    workbook.write(summary, folder / "summary.xlsx")
    return [folder / "summary.xlsx"]


def _table(summary: Summary, folder: Path, name: str) -> list[Path]:
    table = summary.tables[name]
    csv_table.write(table.columns, table.rows, folder / f"{name}.csv")
    return [folder / f"{name}.csv"]


def _figure(summary: Summary, folder: Path, name: str) -> list[Path]:
    benchmark, plot = summary.plots[name]
    style.save(plot.draw(summary.results(benchmark)), folder / "figures" / f"{name}.png")
    return [folder / "figures" / f"{name}.png"]


def _page(summary: Summary, folder: Path, _: str) -> list[Path]:
    from onnxbench.report import page

    page.write(summary, folder)
    return [folder / "report.html"]


_PARTS = {
    "summary": _summary,
    "workbook": _workbook,
    "table": _table,
    "figure": _figure,
    "page": _page,
}


def write(part: str, summary: Summary, folder: Path, name: str = "") -> None:
    """Write one part, as a run's job. `name` is that of a table or a figure."""
    _write(part, summary, folder, name)
    if part == "summary":
        receipts.remove_others(folder, set(_files(summary, folder)))


def _write(part: str, summary: Summary, folder: Path, name: str = "") -> None:
    own = (plan.settings.get("path") for plan in summary.run.outline.benchmarks.values())
    with catalogue.blaming(*own):
        receipts.note(folder, *_PARTS[part](summary, folder, name))


def everything(summary: Summary, folder: Path) -> None:
    """Write all parts again. What only the code of a user's benchmark can write stays as it is."""
    receipts.claim(folder, _files(summary, folder))
    _write("summary", summary, folder)
    _write("workbook", summary, folder)
    for name in summary.tables:
        _write("table", summary, folder, name)
    for name in summary.plots:
        _write("figure", summary, folder, name)
    _write("page", summary, folder)  # after the figures, which it holds
