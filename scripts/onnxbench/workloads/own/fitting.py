"""Search for the one free extent that a graph's weights allow, by shape inference alone."""

from __future__ import annotations

import math
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import onnx

from onnxbench.lifetime import end_with_parent

Shapes = dict[str, list[int]]
EXTENTS = range(1, 1025)
_MOST_NODES = 2000


def _fits(model: onnx.ModelProto, shapes: Shapes) -> bool:
    for value in model.graph.input:
        if value.name in shapes:
            element = value.type.tensor_type.elem_type
            value.type.CopyFrom(onnx.helper.make_tensor_type_proto(element, shapes[value.name]))
    try:
        onnx.shape_inference.infer_shapes(model, strict_mode=True, data_prop=True)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, RuntimeError):
        return False
    return True


def _log_size(shapes: Shapes) -> float:
    return math.log1p(sum(map(math.prod, shapes.values())))


def _search(model: onnx.ModelProto, failed: Shapes, by_extent: dict[int, Shapes]) -> int | None:
    model.graph.ClearField("value_info")
    model.graph.ClearField("output")
    if _fits(model, failed):
        return None  # inference does not see what was wrong

    ordered = sorted(by_extent, key=lambda n: abs(_log_size(by_extent[n]) - _log_size(failed)))
    nearest = next((n for n in ordered if _fits(model, by_extent[n])), None)
    if nearest is None:
        return None
    # A stride lets a run of neighbours fit. The roundest is the likeliest to be meant.
    near = (n for n in by_extent if abs(n - nearest) < min(nearest // 4 + 1, 32))
    return max((n for n in near if _fits(model, by_extent[n])), key=lambda n: n & -n)


def extent(model: onnx.ModelProto, failed: Shapes, by_extent: dict[int, Shapes]) -> int | None:
    """The key of the shapes that fit and are nearest to those that failed, if any."""
    if len(model.graph.node) > _MOST_NODES:
        return None
    try:
        # A malformed graph can crash shape inference. Only a fork is sure to find this package.
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), end_with_parent) as pool:
            return pool.submit(_search, model, failed, by_extent).result()
    except BrokenProcessPool:
        return None
