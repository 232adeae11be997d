"""Where a graph needs two axes to agree, or an axis to match a weight or an attribute."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from onnxbench.graph.flat import COMPARISONS, CONVERSIONS, RECURRENT, FlatNode, Graph
from onnxbench.graph.shapes import Shapes, size_at, target_of

Axis = tuple[str, int]
"""A value's name, and one of its axes."""

BROADCASTERS = COMPARISONS | {
    *("Add", "Sub", "Mul", "Div", "Pow", "Mod", "Min", "Max", "Sum", "Mean", "Where", "PRelu"),
    *("And", "Or", "Xor", "BiasGelu", "FastGelu"),
}
_CONVOLUTIONS = {"Conv": 1, "FusedConv": 1, "ConvInteger": 1, "QLinearConv": 3}
_PRODUCTS = {"MatMul": 1, "MatMulInteger": 1, "DynamicQuantizeMatMul": 1, "QLinearMatMul": 3}
# Operator -> an axis of its first input, and the axis of its second that must match it.
_WEIGHTED = {
    "ConvTranspose": (1, 0),
    "BatchNormalization": (1, 0),
    "InstanceNormalization": (1, 0),
    "LayerNormalization": (-1, -1),
    "RMSNormalization": (-1, -1),
    "SimplifiedLayerNormalization": (-1, -1),
    "SkipLayerNormalization": (-1, -1),
    "GridSample": (0, 0),
}
# (Domain, operator) -> for each cache input, the output that it becomes.
CACHES = {
    ("com.microsoft", "GroupQueryAttention"): {3: 1, 4: 2},
    ("com.microsoft", "MultiHeadAttention"): {6: 1, 7: 2},
    ("com.microsoft", "Attention"): {4: 1},
    ("", "Attention"): {4: 1, 5: 2},
}


@dataclass(frozen=True)
class Join:
    axis: Axis
    other: Axis | int
    broadcast: bool = False
    """Whether a size of 1 would do on either side."""
    leading: bool = False
    """Whether this is the first axis of a broadcast's result, where the batch is."""


def _broadcast(names: list[str], shapes: Shapes, skipped: int = 0) -> Iterator[Join]:
    ranks = {name: len(shapes[name]) for name in names if name in shapes}
    for one, other in itertools.combinations(list(ranks)[:8], 2):
        for back in range(1 + skipped, min(ranks[one], ranks[other]) + 1):
            yield Join((one, -back), (other, -back), True, back == max(ranks.values()))


def _recurrent(node: FlatNode) -> Iterator[Join]:
    frames, batch_first = node.input(0), node.attribute("layout", 0)
    batch = (frames, 1 - batch_first)
    yield Join((frames, 2), (node.input(1), 1 if node.domain else 2))
    yield Join((node.input(4), 0), batch)
    for state in (node.input(5), node.input(6)):
        yield Join(
            (state, batch_first), 2 if node.attribute("direction") == b"bidirectional" else 1
        )
        yield Join((state, 1 - batch_first), batch)
        yield Join((state, 2), node.attribute("hidden_size") or (node.input(2), 2))


def _width(graph: Graph, shapes: Shapes, name: str) -> int | None:
    """Return the size of a value's last axis.

    Shape inference stops at contrib operators, so the weights are consulted too.
    """
    for _ in range(8):
        node = graph.producers.get(name)
        if (width := size_at(shapes, name, -1)) or not node:
            return width
        if node.op == "MatMulNBits":
            return int(node.attribute("N", 0))
        if node.op not in {*_PRODUCTS, *CONVERSIONS, "Add", "Mul", "RotaryEmbedding"}:
            break
        name = node.input(_PRODUCTS.get(node.op, 0))
    return None


def _attention(node: FlatNode, graph: Graph, shapes: Shapes) -> Iterator[Join]:
    query, key = node.input(0), node.input(1)
    heads = node.attribute("num_heads") or node.attribute("q_num_heads") or 0
    cached = node.attribute("kv_num_heads", heads)
    if node.domain and node.op == "Attention":  # its second input projects to all three
        yield Join((query, -1), (key, 0))
        width, parts = size_at(shapes, key, -1), 3 * heads
    else:
        width, parts = _width(graph, shapes, query), heads if key else heads + 2 * cached
    pasts = list(map(node.input, CACHES[node.domain, node.op]))
    if node.domain:
        mask = node.input({"Attention": 3, "MultiHeadAttention": 4}.get(node.op, 5))
        yield Join((mask, 0), (query, 0))
        if len(shapes.get(mask, ())) == 2 and node.op != "GroupQueryAttention" and not any(pasts):
            yield Join((mask, 1), (query if node.op == "Attention" else key, 1))
    for past in pasts:
        yield Join((past, -4), (query, 0))
        yield Join((past, -3), cached or (key, 1))
        yield Join((past, -1), (width or 0) // (parts or 1))


def _einsum(node: FlatNode) -> Iterator[Join]:
    terms = node.attribute("equation", b"").decode(errors="replace").replace(" ", "")
    first: dict[str, Axis] = {}
    for name, term in zip(node.inputs, terms.partition("->")[0].split(","), strict=False):
        head, _, tail = term.partition("...")
        for axis, letter in (*enumerate(head), *enumerate(tail, -len(tail))):
            yield Join((name, axis), first.setdefault(letter, (name, axis)), broadcast=True)


def _reshaped(node: FlatNode, graph: Graph, shapes: Shapes) -> Iterator[Join]:
    """Yield the joins where a constant shape cannot hold the data's last axis or image sides."""
    data, target = node.input(0), graph.items(node.input(1))
    shape = [size_at(shapes, data, axis) or 0 for axis in range(len(shapes.get(data, ())))]
    copied = (size or (shape[axis:] or [1])[0] for axis, size in enumerate(target))
    count, have = abs(math.prod(copied)), math.prod(shape)
    if (
        not (target and shape and count and have)
        or count == have
        or (-1 in target and not have % count)
    ):
        return
    sides = 2 if len(shape) == 4 else 1
    side = round((count / math.prod(shape[:-sides])) ** (1 / sides))
    if math.prod(shape[:-sides]) * side**sides == count:
        yield from (Join((data, -back), side) for back in range(1, sides + 1))


def _of(node: FlatNode, graph: Graph, shapes: Shapes) -> Iterator[Join]:
    first, rank = node.input(0), len(shapes.get(node.input(0), ()))
    if node.op in BROADCASTERS:
        yield from _broadcast(node.inputs, shapes)
    elif node.op == "Expand":
        yield from _broadcast([first, *map(target_of, node.outputs)], shapes)
    elif node.op == "Concat":
        for axis in (a for a in range(rank) if a != node.attribute("axis", 0) % rank):
            yield from (Join((first, axis), (other, axis)) for other in node.inputs[1:])
    elif node.op in _PRODUCTS:
        other = node.input(_PRODUCTS[node.op])
        yield Join((first, -1), (other, -min(len(shapes.get(other, ())), 2)))
        yield from _broadcast([first, other], shapes, skipped=2)
    elif node.op == "Gemm":
        inner = node.attribute("transB", 0)
        yield Join((first, 1 - node.attribute("transA", 0)), (node.input(1), inner))
    elif node.op == "MatMulNBits":
        yield Join((first, -1), node.attribute("K", 0))
    elif node.op in _CONVOLUTIONS:
        channels = size_at(shapes, node.input(_CONVOLUTIONS[node.op]), 1) or 0
        yield Join((first, 1), channels * node.attribute("group", 1))
    elif node.op in _WEIGHTED:
        yield Join((first, _WEIGHTED[node.op][0]), (node.input(1), _WEIGHTED[node.op][1]))
    elif node.op in RECURRENT:
        yield from _recurrent(node)
    elif (node.domain, node.op) in CACHES:
        yield from _attention(node, graph, shapes)
    elif node.op == "Reshape":
        yield from _reshaped(node, graph, shapes)
    elif node.op == "Einsum":
        yield from _einsum(node)
    elif node.op in ("Resize", "Tile", "Pad"):
        count = len(node.attribute("axes", ())) or rank * (2 if node.op == "Pad" else 1)
        lists = node.inputs[2:] if node.op == "Resize" else node.inputs[1:2]
        yield from (Join((name, 0), count) for name in lists if not node.input(4))
    elif node.op in ("Scaler", "LinearClassifier", "LinearRegressor"):
        rows = len(node.attribute("intercepts", ())) or 1
        count = len(node.attribute("coefficients", ()) or node.attribute("scale", ())) // rows
        yield Join((first, -1), count, broadcast=True)


def find(graph: Graph, shapes: Shapes) -> list[Join]:
    """Return the graph's joins, in the order of its nodes."""
    return [join for node in graph.nodes for join in _of(node, graph, shapes)]
