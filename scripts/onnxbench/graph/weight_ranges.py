"""Where in a model's files the weights lie, and which of them no run can leave unread."""

from __future__ import annotations

import mmap
import os
from collections.abc import Iterable

from onnxbench.graph import modelfile

_PRODUCTS = {
    *("MatMul", "MatMulInteger", "MatMulNBits", "QLinearMatMul", "FusedMatMul", "Gemm", "QGemm"),
    *("Conv", "ConvInteger", "ConvTranspose", "QLinearConv", "GRU", "LSTM", "RNN"),
}
_CONVERSIONS = {"Cast", "DequantizeLinear", "Identity", "Reshape", "Transpose"}


def of(tensors: Iterable[modelfile.Tensor]) -> dict[str, list[list[int]]]:
    """Return the tensors' [start, stop] by data file, and under "" for the model file.

    Ranges that lie within a page of each other are joined.
    """
    found = []
    for tensor in tensors:
        if tensor.external is not None:
            location, offset, length = tensor.external_range()
            found.append((os.path.normpath(location), offset, offset + length))
        elif tensor.span:
            found.append(("", *tensor.span))
    joined: dict[str, list[list[int]]] = {}
    for location, start, stop in sorted(each for each in found if each[2] > each[1]):
        ranges = joined.setdefault(location, [])
        if ranges and start - ranges[-1][1] < mmap.PAGESIZE:
            ranges[-1][1] = max(ranges[-1][1], stop)
        else:
            ranges.append([start, stop])
    return joined


def multiplied(path: str) -> set[str]:
    """Return the names of the values that a product or a convolution reads in every run.

    A runtime may never read the rest of an embedding table, a branch, or a node that leads nowhere.
    """
    nodes, outputs = modelfile.main_graph(path)
    producers = {name: (op, inputs) for op, inputs, made in nodes for name in made}
    pending = [(name, False) for name in outputs]
    seen = set(pending)
    while pending:
        name, is_multiplied = pending.pop()
        op, inputs = producers.get(name, ("", []))
        is_read = op in _PRODUCTS or (is_multiplied and op in _CONVERSIONS)
        unseen = {(each, is_read) for each in inputs if each} - seen
        seen |= unseen
        pending += unseen
    return {name for name, is_multiplied in seen if is_multiplied}
