"""Benchmarks of ONNX loaders and runtimes."""

from __future__ import annotations

from onnxbench.version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os

    from onnxbench.report.frames import Frames

__all__ = ["load"]
__version__ = VERSION


def load(path: str | os.PathLike[str]) -> Frames:
    """Open a results folder or an archive as pandas DataFrames. It writes nothing.

    Raises `onnxbench.errors.Refused` if `path` holds no whole run.
    """
    from pathlib import Path

    from onnxbench import catalogue
    from onnxbench.report import frames
    from onnxbench.runs import loader

    place = Path(path).expanduser()
    run = loader.read(place).run
    with loader.blaming(place):
        return frames.of(catalogue.summary(run))
