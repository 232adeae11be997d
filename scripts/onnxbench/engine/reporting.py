"""Write each part of the report into a results folder, with the help of the run's benchmarks."""

from __future__ import annotations

from pathlib import Path

from onnxbench import catalogue, records
from onnxbench.report import columns, csv_table, json_summary, markdown, style
from onnxbench.report.outputs import Files
from onnxbench.report.summary import Summary
from onnxbench.runs import archive, loader
from onnxbench.store import receipts


def of_folder(folder: Path) -> Summary:
    """Summarize the run that has just ended, with the code of the user's own benchmarks."""
    return catalogue.summary(loader.read(folder, trusted=True).run, own_code=True)


def _remove_leftovers(summary: Summary, folder: Path) -> None:
    current = {folder / "figures" / f"{name}.png" for name in summary.plots}
    current |= {folder / f"{name}.csv" for name in ("summary", *summary.tables)}
    receipts.remove_others(folder, current)
    for name in catalogue.built_in():  # figures may be older than their receipts
        for pattern in (f"{name}.png", f"{name}-[0-9]*.png"):
            for path in set((folder / "figures").glob(pattern)) - current:
                path.unlink()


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
    _remove_leftovers(summary, folder)
    return [folder / f"summary.{suffix}" for suffix in ("csv", "md", "json")]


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
    """`name` is that of a table or a figure. The page comes after the figures, which it holds."""
    own = (plan.settings.get("path") for plan in summary.run.outline.benchmarks.values())
    with catalogue.blaming(*own):
        receipts.note(folder, *_PARTS[part](summary, folder, name))


def everything(summary: Summary, folder: Path) -> None:
    write("summary", summary, folder)
    write("workbook", summary, folder)
    for name in summary.tables:
        write("table", summary, folder, name)
    for name in summary.plots:
        write("figure", summary, folder, name)
    write("page", summary, folder)
