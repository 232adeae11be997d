"""What all figures share: colours, error bars, and the frame with its title and provenance.

Planning loads the modules that draw, so they import matplotlib only inside their functions.
"""

from __future__ import annotations

import contextlib
import itertools
import logging
import textwrap
import warnings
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
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "legend.fontsize": 8,
}
WIDTH = 13.0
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
    """An implementation has one colour in every figure."""
    others = sorted(
        {name for run in runs for name in run.manifest["implementations"]} - set(_FIXED)
    )
    return {**_FIXED, **dict(zip(others, itertools.cycle(_OTHERS), strict=False))}


def reach(series: Series) -> tuple[float, float]:
    """How far the error bar goes below and above the median."""
    values = list(series.values.values())
    low, high = intervals.median_interval(values)
    return series.median - (low or min(values)), (high or max(values)) - series.median


def shortened(text: str, most: int = 44) -> str:
    text = streams.plain(text)
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"


def nothing(axes: Any, text: str = "nothing was measured") -> None:
    axes.text(0.5, 0.5, text, ha="center", va="center", color="#777777", transform=axes.transAxes)
    axes.set_axis_off()


def framed(title: str, heights: list[float], notes: list[str]) -> tuple[Figure, list[Any]]:
    """A figure, and a part of it for each height."""
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update(_SETTINGS)
    footer = "\n".join(line for note in notes for line in textwrap.wrap(streams.plain(note), 190))
    footer_height = 0.15 * (footer.count("\n") + 1) + 0.1
    figure = Figure((WIDTH, sum(heights) + footer_height + 0.4), layout="constrained")
    rows: Any = figure.subfigures(len(heights) + 2, height_ratios=[0.4, *heights, footer_height])
    head, *parts, foot = rows
    head.text(0.005, 0.5, streams.plain(title), fontsize=13, weight="bold", va="center")
    foot.text(0.005, 0.95, footer, fontsize=8, color="#555555", va="top")
    return figure, parts


def save(figure: Figure, path: Path) -> None:
    from matplotlib.text import Text
    from matplotlib.ticker import LogFormatter, LogFormatterMathtext

    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)  # fonts with no bold face
    texts = figure.findobj(Text)
    families = _fonts_for("".join(text.get_text() for text in texts).replace("\n", ""))
    for text in texts:
        text.set_fontfamily(families)
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_formatter(), LogFormatterMathtext):  # which is switched off
            axis.set_major_formatter("{x:g}")
        if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
            axis.set_minor_formatter(LogFormatter())
    path.parent.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # no installed font has it
        figure.savefig(path, dpi=110)
