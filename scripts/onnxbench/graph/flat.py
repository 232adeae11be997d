"""A model as one flat list of nodes, with its functions inlined and its subgraphs opened."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import onnx
from onnx import GraphProto, NodeProto, TensorProto, helper

from onnxbench.graph import editing, walk

# Nodes of our own. One hands a value into or out of a subgraph. One reads a loop's condition,
# and after that the inputs of its body.
HAND_OVER, WHILE = "HandOver", "While"
CONVERSIONS = {"Identity", "Cast", "CastLike", "DequantizeLinear", HAND_OVER}
# Operators whose output holds values of their first input, and those that draw on every input.
MOVERS = CONVERSIONS | {
    *("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Expand", "Slice", "Split"),
    *("Tile", "Gather", "GatherElements", "GatherND", "Pad"),
}
MERGERS = {"Concat", "Where"}
COMPARISONS = {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"}
RECURRENT = {"LSTM", "GRU", "RNN", "DynamicQuantizeLSTM"}
LOOKUPS = {"Gather", "GatherElements", "GatherBlockQuantized"}
_BLIND = {"Shape", "Size", "EyeLike", "RandomNormalLike", "RandomUniformLike", "If", "Loop", "Scan"}
_LAYERS = ("MatMul", "Gemm", "Conv", "Einsum", "Attention", *RECURRENT)


class FlatNode:
    def __init__(self, proto: NodeProto) -> None:
        self.proto, self.op = proto, proto.op_type
        self.domain = "" if proto.domain == "ai.onnx" else proto.domain
        self.inputs, self.outputs = list(proto.input), list(proto.output)

    def input(self, position: int) -> str:
        """Return the name of an input, or "" if it is left out."""
        return self.inputs[position] if position < len(self.inputs) else ""

    def attribute(self, name: str, default: Any = None) -> Any:
        found = (a for a in self.proto.attribute if a.name == name and not a.ref_attr_name)
        return next(map(helper.get_attribute_value, found), default)

    @property
    def is_layer(self) -> bool:
        """Whether the node mixes its inputs so much that its result is data, not a setting."""
        is_foreign = bool(self.domain) and self.op not in ("LabelEncoder", "CategoryMapper")
        return is_foreign or any(sign in self.op for sign in _LAYERS)

    def reads_values(self, position: int) -> bool:
        """Say whether the node's outputs depend on this input's values, beyond shape and type."""
        return self.op not in _BLIND and (self.op, position) != ("CastLike", 1)

    def moves(self, position: int) -> bool:
        """Say whether the node's output holds this input's values unchanged."""
        return self.op in MERGERS or (self.op in MOVERS and position == 0)


Use = tuple[FlatNode, int]
"""A node, and the position at which it reads a value."""


def _make_names_unique(top: GraphProto) -> None:
    """Rename values apart, since two subgraphs may use one name for different things."""
    for scope, graph in enumerate(list(walk.graphs(top))[1:]):
        editing.rename_values(graph, {name: f"{name}@{scope}" for name in walk.own_names(graph)})


def _handed(sources: Iterable[str], targets: Iterable[str]) -> Iterator[FlatNode]:
    for source, target in zip(sources, targets, strict=False):
        yield FlatNode(helper.make_node(HAND_OVER, [source], [target]))


def _flatten(graph: GraphProto) -> Iterator[FlatNode]:
    for node in map(FlatNode, graph.node):
        yield node
        for inner in walk.subgraphs(node.proto) if not node.domain else ():
            taken, given = [v.name for v in inner.input], [v.name for v in inner.output]
            counters = int(node.op == "Loop")
            yield from _handed(node.inputs[counters:], taken[counters:])
            yield from _flatten(inner)
            yield from _handed(given[counters:], node.outputs)
            if counters:
                yield from _handed(given, taken[1:])
                yield FlatNode(helper.make_node(WHILE, [*given[:1], *taken], []))


def _constant(node: FlatNode) -> TensorProto | None:
    for name in ("value_int", "value_ints", "value_float", "value_floats"):
        if (held := node.attribute(name)) is not None:
            kind = TensorProto.INT64 if "int" in name else TensorProto.FLOAT
            shape, items = ([len(held)], held) if isinstance(held, list) else ([], [held])
            return helper.make_tensor(name, kind, shape, items)
    tensor = node.attribute("value")
    return tensor if isinstance(tensor, TensorProto) else None


class Graph:
    """A model's flattened graph. In `model`, only the small tensors have their values."""

    def __init__(self, model: onnx.ModelProto, path: str) -> None:
        self.model = editing.inlined(model, path)
        _make_names_unique(self.model.graph)
        self.nodes = list(_flatten(self.model.graph))
        self.outputs = [value.name for value in self.model.graph.output]
        self.constants = {t.name: t for g in walk.graphs(self.model.graph) for t in g.initializer}
        self.weights = {name: list(tensor.dims) for name, tensor in self.constants.items()}
        """The shape of each constant, also behind a cast or a dequantization."""
        self.readers: dict[str, list[Use]] = defaultdict(list)
        self.producers: dict[str, FlatNode] = {}
        for node in self.nodes:
            for position, name in enumerate(node.inputs):
                self.readers[name] += [(node, position)] if name else []
            self.producers |= dict.fromkeys(filter(None, node.outputs), node)
            if node.op == "Constant" and node.outputs and (tensor := _constant(node)):
                self.constants[node.outputs[0]] = tensor
                self.weights[node.outputs[0]] = list(tensor.dims)
            elif node.op in CONVERSIONS - {HAND_OVER} and node.input(0) in self.weights:
                self.weights |= dict.fromkeys(node.outputs, self.weights[node.input(0)])

    def uses(
        self, name: str, through: Callable[[FlatNode, int], bool] = FlatNode.moves
    ) -> list[Use]:
        """Return each node that gets this value, nearest first, continuing as `through` says."""
        found, pending, seen = [], [name], {name}
        for current in pending:
            for node, position in self.readers.get(current, ()):
                found.append((node, position))
                if through(node, position):
                    pending += [output for output in node.outputs if output not in seen]
                    seen.update(node.outputs)
        return found

    def items(self, name: str) -> list[Any]:
        """Return the values of a small constant, or an empty list for anything else."""
        try:
            return list(onnx.numpy_helper.to_array(self.constants[name]).reshape(-1).tolist())
        except (KeyError, ValueError, TypeError, onnx.checker.ValidationError):
            return []

    def origin(self, name: str) -> FlatNode | None:
        """Return the node that made these values, before any node that only moved them."""
        seen = {name}
        while (node := self.producers.get(name)) and node.op in MOVERS:
            if (name := node.input(0)) in seen:
                break
            seen.add(name)
        return node

    @cached_property
    def sources(self) -> dict[str, frozenset[str]]:
        """For each value, the model's inputs on whose values or shapes it depends."""
        found = defaultdict(
            frozenset[str],
            {v.name: frozenset([v.name]) for v in self.model.graph.input},
        )
        for node in self.nodes:
            read = frozenset[str]().union(*(found[name] for name in node.inputs))
            for name in filter(None, node.outputs):
                found[name] |= read
        return found
