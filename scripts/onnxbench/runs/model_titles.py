"""What a model is called on screen. The `workload` column keeps the name that the run gave it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePosixPath

from onnxbench.contracts.manifest import Settings

_SYNTHETIC = {
    "gemm_chain": "synthetic Gemm model",
    "qwen3_float16": "synthetic float16 Qwen3",
    "qwen3_float32": "synthetic float32 Qwen3",
    "qwen3_onnx_light": "Qwen3 as onnx-light exports it",
}
_ON_THE_HUB = re.compile(r"hf://(?:(?:models|datasets|spaces)/)?[^/]+/([^/@]+)[^/]*/")
_IN_ITS_CACHE = re.compile(r"/models--[^/]+?--([^/]+)/snapshots/")


def _title(name: str, origin: Settings) -> str:
    if not isinstance(path := origin.get("path"), str):
        return _SYNTHETIC.get(name, name)
    found, stem = _ON_THE_HUB.match(path) or _IN_ITS_CACHE.search(path), PurePosixPath(path).stem
    if not found or name.rpartition("/")[2] != stem:  # the user chose the name
        return name
    return found[1] if stem == "model" else f"{found[1]}/{stem}"


def of(models: Mapping[str, Settings]) -> dict[str, str]:
    """Return the title of each model, given its origin. Two models never share a title."""
    titles = {name: _title(name, origin) for name, origin in models.items()}
    uses = Counter(titles.values())
    return {name: title if uses[title] == 1 else name for name, title in titles.items()}
