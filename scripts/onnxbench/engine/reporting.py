"""Write each part of the report into a results folder, with the help of the run's benchmarks."""

from __future__ import annotations

import contextlib
import importlib
import multiprocessing
import shutil
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from onnxbench import catalogue, records
from onnxbench.engine import rendered
from onnxbench.process import lifetime
from onnxbench.report import columns, csv_table, json_summary, markdown, style
from onnxbench.report.outputs import Files
from onnxbench.report.summary import Summary
from onnxbench.runs import archive, loader
from onnxbench.store import layout, real_settings, receipts


def of_folder(folder: Path) -> Summary:
    """Summarize the run that has just ended, with the code of the user's own benchmarks."""
    run = loader.read(folder, trusted=True).run
    with contextlib.chdir(folder.parent):
        return catalogue.summary(run, own_code=True)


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
    own = (settings.get("path") for settings in real_settings.of(summary.run.manifest).values())
    with catalogue.blaming(*own):
        receipts.note(folder, *_PARTS[part](summary, folder, name))
    if part == "summary":
        receipts.remove_others(folder, set(_files(summary, folder)))


def _parts(summary: Summary) -> Iterator[tuple[str, str]]:
    yield from (("summary", ""), ("workbook", ""))
    yield from (("table", name) for name in summary.tables)
    yield from (("figure", name) for name in summary.plots)
    yield "page", ""  # after the figures, which it holds


def write_all(summary: Summary, folder: Path) -> None:
    """Write every part of the run that has just ended, in this process."""
    for part, name in _parts(summary):
        write(part, summary, folder, name)


_inherited: list[tuple[Summary, Path]] = []
"""What the forked processes of `render` work on. A summary cannot be pickled."""


def _render(part: str, name: str) -> None:
    summary, folder = _inherited[-1]
    _PARTS[part](summary, folder, name)


def render(summary: Summary, cores: int) -> None:
    """Make all parts but the summary ahead of their rules, which then only move them.

    If a part fails, none is kept. Each rule then makes its own, and the one at fault says why.
    """
    shutil.rmtree(rendered.ROOT, ignore_errors=True)
    folder = rendered.ROOT / "unfinished"
    folder.mkdir(parents=True)
    importlib.import_module("matplotlib.figure")  # once, for all processes
    _inherited.append((summary, folder))
    with contextlib.suppress(Exception):
        _, *parts, page = _parts(summary)
        forking = multiprocessing.get_context("fork")
        with ProcessPoolExecutor(min(cores, len(parts)), forking, lifetime.end_with_parent) as pool:
            made = [pool.submit(_render, *each) for each in parts]
        for each in made:
            each.result()
        _render(*page)
        folder.rename(rendered.folder())
    rendered.DONE.touch()


def _fill_in(summary: Summary, folder: Path) -> None:
    """Without the code of a user's benchmark, we could only write less than its run did.

    So only what is missing is written. It gets no receipt, so the next run writes it in full.
    """
    files = _files(summary, folder)
    reports = files[: len(layout.REPORTS)]
    are_whole = all(map(Path.exists, reports)) and receipts.hold(folder, reports)
    if not are_whole:
        receipts.remove(folder, *reports, keep_copies=True)
    for part, name in _parts(summary):
        own = [folder / rendered.FILES[part].format(name)] if name else []
        if not (own[0].exists() if own else are_whole):
            receipts.claim(folder, own or [path for path in reports if not path.exists()])
            _PARTS[part](summary, folder, name)


def everything(summary: Summary, folder: Path) -> None:
    """Write all parts of a stored run. This deletes nothing."""
    if any(plan.settings.get("path") for plan in summary.run.outline.benchmarks.values()):
        _fill_in(summary, folder)
        return
    receipts.claim(folder, _files(summary, folder))
    for part, name in _parts(summary):
        receipts.note(folder, *_PARTS[part](summary, folder, name))
