"""The switch that keeps a run from fetching anything from outside the package index."""

from __future__ import annotations

import os

from onnxbench.config import spelling
from onnxbench.errors import Refused


def are_off() -> bool:
    try:
        return spelling.truth(os.environ.get("ONNXBENCH_NO_DOWNLOADS", "").strip() or False)
    except ValueError as error:
        raise Refused(f"ONNXBENCH_NO_DOWNLOADS: {error}") from None
