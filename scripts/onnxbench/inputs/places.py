"""Seeded values for the inputs that point into another tensor: indices, positions and boxes."""

from __future__ import annotations

import math

import numpy as np

from onnxbench.graph.flat import CONVERSIONS, FlatNode
from onnxbench.graph.folding import Evaluator
from onnxbench.graph.signature import Array, Value
from onnxbench.inputs import roles

# (Operator, position of the indices) -> the position of the tensor whose first axis they index.
_TABLES = {
    ("RoiAlign", 2): 0,
    ("CropAndResize", 2): 0,
    ("RotaryEmbedding", 3): 1,
    ("RotaryEmbedding", 1): 2,
    ("GroupQueryAttention", 9): 7,
    **{(f"{q}EmbedLayerNormalization", p): 2 + 2 * p for q in ("", "Q") for p in (0, 1)},
    ("EmbedLayerNormalization", 8): 3,
}


def _axis(node: FlatNode) -> int:
    """Return the axis of a node's first input along which the node picks or writes."""
    if node.op.endswith("Loss"):
        return 1
    usual = -2 if node.op == "TensorScatter" else 0
    return int(node.attribute("axis", node.attribute("gather_axis", usual)))


def _choices(evaluator: Evaluator, node: FlatNode, position: int) -> int | None:
    """Return how many places an index can point to."""
    if (node.op, position) in _TABLES:
        return evaluator.size(node.input(_TABLES[node.op, position]), 0)
    if node.op == "OneHot":
        depth = evaluator.value(node.input(1))
        return None if depth is None else int(depth.max())
    size = evaluator.size(node.input(0), _axis(node))
    if size and node.op == "TensorScatter":
        return size + 1 - (evaluator.size(node.input(1), _axis(node)) or size)
    return size


def _distinct(count: int, choices: int, random: np.random.Generator) -> Array:
    """Draw places that repeat only if they must, as two writes to a place have no defined order."""
    return np.resize(random.choice(choices, min(count, choices), replace=False), count)


def _scattered(axis: int, choices: int, shape: list[int], random: np.random.Generator) -> Array:
    """Draw indices in which each line along the axis is one set of distinct places, shifted."""
    line, across = [1] * len(shape), list(shape)
    line[axis], across[axis] = shape[axis], 1
    places = _distinct(shape[axis], choices, random).reshape(line)
    return np.asarray((places + random.integers(0, choices, across)) % choices)


def _coordinates(
    evaluator: Evaluator, node: FlatNode, shape: list[int], random: np.random.Generator
) -> Array | None:
    first = node.attribute("batch_dims", 0)
    sizes = [evaluator.size(node.input(0), first + axis) or 0 for axis in range(shape[-1])]
    if not all(sizes):
        return None
    flat = _distinct(math.prod(shape[:-1]), math.prod(sizes), random)
    return np.stack(np.unravel_index(flat, sizes), axis=-1).reshape(shape)


def _boxes(
    evaluator: Evaluator,
    node: FlatNode,
    shape: list[int],
    random: np.random.Generator,
    bounds: list[float] | None,
) -> Array | None:
    """Draw boxes as two corners in the image, the lower first. A box spans a third of a side."""
    corners = random.random([*shape[:-1], 2, 2])
    if bounds:
        corners = bounds[0] + corners * (bounds[1] - bounds[0])
    elif node.op in ("RoiAlign", "MaxRoiPool"):
        sides = [evaluator.size(node.input(0), axis) or 0 for axis in (3, 2)]
        if not all(sides):
            return None
        corners *= (np.array(sides) - 1) / (node.attribute("spatial_scale") or 1)
    low, high = corners.min(axis=-2), corners.max(axis=-2)
    columns = [(low + high) / 2, high - low] if node.attribute("center_point_box") else [low, high]
    if shape[-1] == 5:  # MaxRoiPool's first column is the image's place in the batch
        images = evaluator.size(node.input(0), 0) or 1
        columns.insert(0, random.integers(0, images, [*shape[:-1], 1]))
    return np.concatenate(columns, axis=-1)


def _direct_uses(evaluator: Evaluator, value: Value) -> list[tuple[FlatNode, int, str]]:
    """The nodes that get an input in its own shape, with what it is to each."""
    uses = evaluator.graph.uses(value.name, lambda node, _: node.op in CONVERSIONS)
    return [(node, position, roles.of_data(node, position)) for node, position in uses]


def regions(
    evaluator: Evaluator,
    value: Value,
    shape: list[int],
    random: np.random.Generator,
    bounds: list[float] | None,
) -> Array | None:
    """Return boxes or a sampling grid, or None if the input is neither."""
    for node, _, role in _direct_uses(evaluator, value):
        if role == "boxes" and shape[-1:] in ([4], [5]):
            return _boxes(evaluator, node, shape, random, bounds)
        if role == "grid" and not bounds:
            return np.asarray(random.uniform(-1, 1, shape))
    return None


def indices(
    evaluator: Evaluator, value: Value, shape: list[int], random: np.random.Generator, past: int
) -> Array | None:
    """Return indices that span what they point into, or None if that is not known."""
    for node, position, role in _direct_uses(evaluator, value) if shape and all(shape) else ():
        if role == "coordinates":
            return _coordinates(evaluator, node, shape, random)
        if role == "count":
            cached = evaluator.size(node.input(3), 2) if "Attention" in node.op else None
            count = (past or cached or 0) + np.arange(shape[-1])
            return np.asarray(count % (_choices(evaluator, node, position) or 2**31))
        if role == "destination" and (choices := _choices(evaluator, node, position)):
            return _scattered(_axis(node) % len(shape), choices, shape, random)
    sizes = [
        _choices(evaluator, node, position)
        for node, position in evaluator.graph.uses(value.name)
        if roles.of_data(node, position) == "index"
    ]
    if least := min(filter(None, sizes), default=0):
        return np.asarray(random.integers(0, min(least, np.iinfo(value.dtype).max), shape))
    return None
