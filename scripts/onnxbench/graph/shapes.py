"""The shapes inside a graph, by onnx's shape inference."""

from __future__ import annotations

import math
import multiprocessing
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

import onnx

from onnxbench.graph.flat import Graph
from onnxbench.graph.signature import Dimension
from onnxbench.graph.walk import graphs
from onnxbench.process.lifetime import end_with_parent

Shapes = Mapping[str, Sequence[Dimension]]
FedShapes = dict[str, list[int]]
EXTENTS = range(1, 1025)
_MOST_NODES_TO_SEARCH = 2000
_ERRORS = (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, RuntimeError)
_Result = TypeVar("_Result")


def _apart(function: Callable[..., _Result], *arguments: object) -> _Result | None:
    """Call a function in a fork, since a malformed graph can crash shape inference.

    Only a fork is sure to find this package.
    """
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), end_with_parent) as pool:
            return pool.submit(function, *arguments).result()
    except BrokenProcessPool:
        return None


def _declare(model: onnx.ModelProto, inputs: Shapes) -> None:
    """Give the inputs these shapes, and forget what the exporter saw when it traced the model."""
    model.graph.ClearField("output")
    for graph in graphs(model.graph):
        graph.ClearField("value_info")
        for value in graph.output:
            if value.type.HasField("tensor_type"):
                value.type.tensor_type.ClearField("shape")
    for value in model.graph.input:
        if value.name in inputs:
            element = value.type.tensor_type.elem_type
            value.type.CopyFrom(onnx.helper.make_tensor_type_proto(element, inputs[value.name]))


def target_of(expanded: str) -> str:
    """Return the name under which `infer` gives the target shape of the Expand with this output."""
    return f"{expanded}@target"


def _infer(model: onnx.ModelProto, inputs: Shapes) -> Shapes:
    _declare(model, inputs)
    for graph in list(graphs(model.graph)):
        graph.node.extend(
            [
                onnx.helper.make_node("ConstantOfShape", node.input[1:], [target_of(output)])
                for node in graph.node
                if node.op_type == "Expand"
                for output in node.output
            ]
        )
    try:
        inferred = onnx.shape_inference.infer_shapes(model, data_prop=True)
    except (*_ERRORS, ValueError):
        return {}
    return {
        value.name: [
            each.dim_value if each.HasField("dim_value") else each.dim_param or None
            for each in value.type.tensor_type.shape.dim
        ]
        for graph in graphs(inferred.graph)
        for value in (*graph.input, *graph.value_info, *graph.output)
        if value.type.tensor_type.HasField("shape")
    }


def infer(graph: Graph, inputs: Shapes) -> Shapes:
    """Return the shape of every value of known rank. Names in `inputs` are carried along."""
    return {**(_apart(_infer, graph.model, inputs) or {}), **graph.weights, **inputs}


def size_at(shapes: Shapes, name: str, axis: int) -> int | None:
    shape = shapes.get(name, ())
    size = shape[axis] if -len(shape) <= axis < len(shape) else None
    return size if isinstance(size, int) else None


def _fits(model: onnx.ModelProto, inputs: FedShapes) -> bool:
    _declare(model, inputs)
    try:
        onnx.shape_inference.infer_shapes(model, strict_mode=True, data_prop=True)
    except (*_ERRORS, ValueError):
        return False
    return True


def _log_size(shapes: FedShapes) -> float:
    return math.log1p(sum(map(math.prod, shapes.values())))


def _search(model: onnx.ModelProto, failed: FedShapes, tries: dict[int, FedShapes]) -> int | None:
    if _fits(model, failed):
        return None  # inference does not see what was wrong
    ordered = sorted(tries, key=lambda n: abs(_log_size(tries[n]) - _log_size(failed)))
    nearest = next((n for n in ordered if _fits(model, tries[n])), None)
    if nearest is None:
        return None
    # A stride lets a run of neighbours fit. The roundest is the likeliest to be meant.
    near = (n for n in tries if abs(n - nearest) < min(nearest // 4 + 1, 32))
    return max((n for n in near if _fits(model, tries[n])), key=lambda n: n & -n)


def fitting_extent(graph: Graph, failed: FedShapes, tries: dict[int, FedShapes]) -> int | None:
    """Return the key of the shapes that the weights allow and that are nearest the failed ones."""
    if len(graph.nodes) > _MOST_NODES_TO_SEARCH:
        return None
    return _apart(_search, graph.model, failed, tries)
