"""The file with the values that a node got inside the user's model. It is a working file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from onnxbench.benchmarks.kernels.case import Node
from onnxbench.graph.signature import Array


def save(path: str, arrays: Mapping[str, Array]) -> None:
    """Save arrays as their bits, since NumPy cannot store bfloat16 or a 4-bit type."""
    words = {name: array.view(f"u{array.itemsize}") for name, array in arrays.items()}
    np.savez(path, allow_pickle=False, **words)


def load(path: str, node: Node, names: Iterable[str]) -> dict[str, Array]:
    with np.load(path) as words:
        return {name: words[name].view(node.named_inputs()[name].dtype) for name in names}
