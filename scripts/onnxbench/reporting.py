"""Write each part of the report into a results folder, with the help of the run's benchmarks."""

from __future__ import annotations

from pathlib import Path

from onnxbench import records
from onnxbench.contracts.summary import Summary
from onnxbench.report import receipts

_PATHS = {
    "workbook": "summary.xlsx",
    "table": "{}.csv",
    "figure": "figures/{}.png",
    "page": "report.html",
}


def _remove_leftovers(summary: Summary, folder: Path) -> None:
    from onnxbench import catalogue

    current = {folder / "figures" / f"{name}.png" for name in summary["figures"]}
    current |= {folder / f"{name}.csv" for name in ("summary", *summary["tables"])}
    receipts.remove_others(folder, current)
    for name in catalogue.built_in():  # figures may be older than their receipts
        for pattern in (f"{name}.png", f"{name}-[0-9]*.png"):
            for path in set((folder / "figures").glob(pattern)) - current:
                path.unlink()


def _summary(folder: Path, own_code: bool) -> None:
    from onnxbench import catalogue
    from onnxbench.analysis import summary as analysis
    from onnxbench.report import csv_table, markdown, sources

    source = sources.read(folder)
    manifest, benchmarks = source.manifest, catalogue.of_run(source.manifest, own_code)
    with catalogue.blaming(*(each.settings.path for each in benchmarks.values())):
        summary = analysis.summarize(manifest, source.records, benchmarks)
        collected = analysis.collect(manifest, source.records)
        for name, results in analysis.results_by_benchmark(manifest, collected).items():
            benchmarks[name].save_files(results, folder)
    csv_table.write(summary, folder / "summary.csv")
    (folder / "summary.md").write_text(markdown.render(summary), encoding="utf-8")
    (folder / "config.yaml").write_text(sources.config_text(summary["config"]), encoding="utf-8")
    records.write_json(folder / "summary.json", summary)
    _remove_leftovers(summary, folder)
    receipts.note(folder, *(folder / f"summary.{suffix}" for suffix in ("csv", "md", "json")))


def _figure(summary: Summary, path: Path, name: str, own_code: bool) -> None:
    from onnxbench import catalogue
    from onnxbench.report import style

    benchmark = catalogue.of_run(summary, own_code)[summary["figures"][name]]
    with catalogue.blaming(benchmark.settings.path):
        style.save(benchmark.any_figure(name, summary), path)


def part(kind: str, folder: Path, name: str = "", own_code: bool = False) -> None:
    """`summary` comes first, then `workbook` and each `table` and `figure`, then `page`.

    Only with `own_code` is the code of a user's benchmark run.
    """
    if kind == "summary":
        _summary(folder, own_code)
        return
    summary: Summary = records.read_json(folder / "summary.json")
    path = folder / _PATHS[kind].format(name)
    if kind == "workbook":
        from onnxbench.report import workbook

        workbook.write(summary, path)
    elif kind == "table":
        from onnxbench.report import csv_table

        csv_table.write_table(summary["tables"][name], path)
    elif kind == "figure":
        _figure(summary, path, name, own_code)
    else:
        from onnxbench.report import page

        page.write(summary, folder)
    receipts.note(folder, path)


def everything(folder: Path) -> None:
    part("summary", folder)
    part("workbook", folder)
    summary: Summary = records.read_json(folder / "summary.json")
    for name in summary["tables"]:
        part("table", folder, name)
    for name in summary["figures"]:
        part("figure", folder, name)
    part("page", folder)
