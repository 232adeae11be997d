"""report.html: one offline file."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
from PIL import Image

from onnxbench.analysis import flags, titles, wording
from onnxbench.analysis.rows import Results
from onnxbench.process import streams
from onnxbench.report import cells, charts, columns, gate_table, prose, provenance, style
from onnxbench.report.summary import Summary


@dataclass(frozen=True)
class Picture:
    title: Sequence[str]
    data: str
    """The PNG file, in base64."""


@dataclass(frozen=True)
class Section:
    results: Results
    charts: Sequence[charts.Chart]
    shown: Sequence[Picture]
    folded: Sequence[Picture]


def _plain(value: object) -> object:
    """Write out the control characters in every text but the template's own markup."""
    return value if hasattr(value, "__html__") else streams.plain(str(value))


def _picture(path: Path) -> Picture:
    with Image.open(path) as image:
        title = str(image.info.get("Title", path.stem)).split("\n")
    return Picture(title, base64.b64encode(path.read_bytes()).decode())


def _section(summary: Summary, benchmark: str, folder: Path) -> Section:
    """A plot of the benchmark's own question is folded away where the charts answer that."""
    results = summary.results(benchmark)
    own, shown, folded = charts.of(results), [], []
    for name, (owner, _) in summary.plots.items():
        if owner == benchmark:
            is_further_page = name.rpartition("-")[2].isdigit()
            picture = _picture(folder / "figures" / f"{name}.png")
            if is_further_page or (own and name == benchmark):
                folded.append(picture)
            else:
                shown.append(picture)
    return Section(results, own, shown, folded)


def _benchmarks(summary: Summary) -> list[str]:
    """Return the benchmarks that measured something, in the order of the leading findings."""
    leading = (row for finding in summary.lead for row in finding.rows)
    return list(dict.fromkeys(row.plan.name for row in (*leading, *summary.rows) if row.values))


def _heading(summary: Summary) -> str:
    measured = [row for row in summary.rows if row.is_rival and row.values]
    names = provenance.libraries(summary.run, measured)
    workloads = list(dict.fromkeys(row.subject.name for row in measured))
    on = wording.listing(workloads) if len(workloads) < 3 else f"{len(workloads)} workloads"
    return f"{wording.listing(names, most=5)} on {on}" if measured else "Nothing was measured"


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
    helpers = (cells, charts, flags, gate_table, prose, provenance, titles, wording)
    templates.globals.update({each.__name__.rpartition(".")[2]: each for each in helpers})
    text = templates.get_template("report.html").render(
        summary=summary,
        heading=_heading(summary),
        sections=[_section(summary, name, folder) for name in _benchmarks(summary)],
        colours=style.colours(summary.run),
    )
    (folder / "report.html").write_text(text, encoding="utf-8", errors="backslashreplace")
