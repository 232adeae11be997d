"""What all figures share: colours, error bars, and the frame with its title and provenance.

Planning loads the modules that draw, so they import matplotlib only inside their functions.
"""

from __future__ import annotations

import contextlib
import itertools
import logging
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnxbench.analysis import intervals
from onnxbench.process import streams
from onnxbench.records import CONTROL, FLOOR
from onnxbench.runs.run import Run
from onnxbench.runs.series import Series

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SETTINGS: Any = {
    "text.parse_math": False,  # `$x$` in a model's name is not mathematics
    "font.size": 10,
    "axes.titlesize": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "legend.fontsize": 9.5,
}
WIDTH, _DPI = 13.0, 110
_FIXED = {
    "onnxruntime": "#0072b2",
    "tract": "#e69f00",
    "onnx": "#009e73",
    "onnx_ir": "#cc79a7",
    "onnx_light": "#d55e00",
    "onnx_light_cpu": "#882255",
    "numpy": "#44aa99",
    "openvino": "#332288",
    FLOOR: "#777777",
    CONTROL: "#a6cee3",
}
_OTHERS = ("#6a3d9a", "#b15928", "#999933", "#e31a1c", "#117733", "#f781bf", "#000000", "#17becf")


def _fonts_for(text: str) -> list[str]:
    """Return installed font families that together have each character of `text`."""
    from matplotlib import font_manager

    usual = font_manager.get_font(font_manager.findfont("DejaVu Sans"))
    missing = set(map(ord, text)) - usual.get_charmap().keys()
    families = ["DejaVu Sans"]
    installed = font_manager.findSystemFonts() if missing else []
    for path in sorted(installed, key=lambda p: ("Sans" not in p, "Regular" not in p, p)):
        with contextlib.suppress(OSError, RuntimeError):  # a font that FreeType cannot scale
            if missing and (has := missing & font_manager.get_font(path).get_charmap().keys()):
                font_manager.fontManager.addfont(path)
                families.append(font_manager.get_font(path).family_name)
                missing -= has
    return families


def colours(*runs: Run) -> dict[str, str]:
    """Return the colour of each implementation, which is the same in every figure."""
    others = sorted(
        {name for run in runs for name in run.manifest["implementations"]} - set(_FIXED)
    )
    return {**_FIXED, **dict(zip(others, itertools.cycle(_OTHERS), strict=False))}


def reach(series: Series) -> tuple[float, float]:
    """Return how far the error bar goes below and above the median."""
    values = list(series.values.values())
    low, high = intervals.median_interval(values)
    return series.median - (low or min(values)), (high or max(values)) - series.median


def shortened(text: str, most: int = 44) -> str:
    text = streams.plain(text)
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"


def nothing(axes: Any, text: str = "nothing was measured") -> None:
    axes.text(0.5, 0.5, text, ha="center", va="center", color="#777777", transform=axes.transAxes)
    axes.set_axis_off()


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(streams.plain(text), width, break_on_hyphens=False)


def framed(
    title: str | Sequence[str], heights: list[float], notes: list[str], about: str = ""
) -> tuple[Figure, list[Any]]:
    """Return a figure, and a part of it for each height.

    The title states the findings, one to a line. `about` stands above it, and names the question.
    """
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update(_SETTINGS)
    findings = [title] if isinstance(title, str) else title
    header = "\n".join(wrapped(each, 118) for each in findings)
    footer = "\n".join(wrapped(note, 178) for note in notes)
    header_height = 0.24 * (header.count("\n") + 1) + (0.4 if about else 0.16)
    footer_height = 0.16 * (footer.count("\n") + 1) + 0.12
    heights = [header_height, *heights, footer_height]
    figure = Figure((WIDTH, sum(heights)), layout="constrained")
    figure.set_label("\n".join(map(streams.plain, findings)))
    rows: Any = figure.subfigures(len(heights), height_ratios=heights)
    head, *parts, foot = rows
    head.text(0.005, 1 - 0.07 / header_height, shortened(about, 160), color="#555555", va="top")
    bold = {"fontsize": 12.5, "weight": "bold", "linespacing": 1.35}
    head.text(0.005, 1 - (0.3 if about else 0.07) / header_height, header, va="top", **bold)
    foot.text(0.005, 1 - 0.06 / footer_height, footer, fontsize=9, color="#555555", va="top")
    return figure, parts


def heading(part: Any, text: str) -> None:
    """Name what one part of a figure shows."""
    part.suptitle(shortened(text, 135), x=0.005, ha="left", weight="bold", size=10.5)


def save(figure: Figure, path: Path) -> None:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.text import Text
    from matplotlib.ticker import LogFormatter, LogFormatterMathtext, ScalarFormatter

    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)  # fonts with no bold face
    texts = figure.findobj(Text)
    families = _fonts_for("".join(text.get_text() for text in texts).replace("\n", ""))
    for text in texts:
        text.set_fontfamily(families)
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_formatter(), LogFormatterMathtext):  # which is switched off
            axis.set_major_formatter("{x:g}")
        is_large = axis.get_view_interval()[1] >= 1000
        if is_large and isinstance(axis.get_major_formatter(), ScalarFormatter):
            axis.set_major_formatter("{x:,.10g}")
        if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
            axis.set_minor_formatter(LogFormatter())
    path.parent.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # no installed font has it
        FigureCanvasAgg(figure)
        figure.set_dpi(_DPI)
        if engine := figure.get_layout_engine():  # or `savefig` would draw everything twice
            engine.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(path, dpi=_DPI, metadata={"Title": str(figure.get_label()) or path.stem})
