"""Write each part of the report into a results folder, with the help of the run's benchmarks."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from onnxbench import records
from onnxbench.contracts.summary import Summary
from onnxbench.process import streams
from onnxbench.store import receipts

if TYPE_CHECKING:
    from onnxbench.report.frames import Frames
    from onnxbench.runs.sources import Source

T = TypeVar("T")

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
    from onnxbench.report import csv_table, markdown
    from onnxbench.runs import sources

    source = sources.read(folder, trusted=True)
    manifest, benchmarks = source.manifest, catalogue.of_run(source.manifest, own_code)
    with catalogue.blaming(*(each.settings.path for each in benchmarks.values())):
        summary = analysis.summarize(manifest, source.records, benchmarks)
        collected = analysis.collect(manifest, source.records)
        for name, results in analysis.results_by_benchmark(manifest, collected).items():
            benchmarks[name].save_files(results, folder)
    csv_table.write(summary, folder / "summary.csv")
    (folder / "summary.md").write_text(markdown.render(summary), "utf-8", "backslashreplace")
    (folder / "config.yaml").write_text(sources.config_text(summary["config"]), encoding="utf-8")
    records.write_json(folder / "summary.json", summary)
    _remove_leftovers(summary, folder)
    receipts.note(folder, *(folder / f"summary.{suffix}" for suffix in ("csv", "md", "json")))


def _plain(held: T) -> T:
    """The same, with the newlines and escape codes of every text in it written out."""
    if isinstance(held, dict):
        return cast(T, {_plain(key): _plain(value) for key, value in held.items()})
    if isinstance(held, list):
        return cast(T, list(map(_plain, held)))
    return cast(T, streams.plain(held)) if isinstance(held, str) else held


def _figure(summary: Summary, path: Path, name: str, own_code: bool) -> None:
    from onnxbench import catalogue
    from onnxbench.report import style

    benchmark = catalogue.of_run(summary, own_code)[summary["figures"][name]]
    style.find_fonts_for(str([summary["rows"], summary["tables"], summary["benchmarks"]]))
    with catalogue.blaming(benchmark.settings.path):
        style.save(benchmark.any_figure(name, _plain(summary)), path)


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


def summary_of(source: Source) -> Summary:
    """Of a run that may come from anyone: no code that it names is run."""
    from onnxbench import catalogue
    from onnxbench.analysis.summary import summarize

    return summarize(source.manifest, source.records, catalogue.of_run(source.manifest))


def load(given: str | os.PathLike[str]) -> Frames:
    from onnxbench.report import frames
    from onnxbench.runs import sources

    path = Path(os.path.expanduser(given))
    source = sources.read(path)
    with sources.blaming(path):
        return frames.of(summary_of(source))
