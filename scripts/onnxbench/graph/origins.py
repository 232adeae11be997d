"""Follow an output back to the nodes that made its values, and their axes forward to it."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from onnxbench.graph.flat import MERGERS, MOVERS, FlatNode, Graph

_REDUCERS = {"ReduceMean", "ReduceMax"}
REARRANGERS = MOVERS | MERGERS | {"Resize", "Upsample", "MaxPool", "Compress", "Clip", "Relu"}
"""Operators whose output keeps the scale of their data."""
ARITHMETIC = {"Add", "Sub", "Mul", "Div", "Max", "Min", "Sum", "Mean"}
POINTWISE = (REARRANGERS | ARITHMETIC | _REDUCERS) | {
    *("Sigmoid", "Tanh", "Exp", "Log", "Neg", "LeakyRelu", "Round", "Floor", "Ceil", "Dropout"),
    *("QuantizeLinear", "BatchNormalization", "AveragePool", "GlobalAveragePool", "ZipMap"),
    *("QLinearAdd", "QLinearMul", "QLinearSigmoid", "QLinearGlobalAveragePool", "Normalizer"),
}
"""Operators that do not mix one channel with another."""
_RENUMBER_AXES = {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Gather", "GatherND", *_REDUCERS}


@dataclass(frozen=True)
class Source:
    """A value that an output is made from."""

    name: str
    node: FlatNode | None
    """The node that makes the value, or None for an input of the model."""
    path: tuple[FlatNode, ...]
    """The nodes between it and the output, in the order of running."""
    is_origin: bool
    """Whether the search ended here."""

    @property
    def op(self) -> str:
        return self.node.op if self.node else ""

    def passes(self, ops: Collection[str]) -> bool:
        return any(node.op in ops for node in self.path)

    def axis_in_output(self, axis: int, size: int | None, shape: list[int | None]) -> int | None:
        """Find where an axis of this value is in the output: after a reshape, by its size."""
        if self.passes(_RENUMBER_AXES):
            first = int(len(shape) > 1)  # the batch may have that size by chance
            found = [each for each in range(first, len(shape)) if size and shape[each] == size]
            return found[0] if len(found) == 1 else None
        for node in self.path:
            if node.op == "Transpose" and shape:
                order = node.attribute("perm") or list(reversed(range(len(shape))))
                axis = order.index(axis % len(order))
        return axis % len(shape) if -len(shape) <= axis < len(shape) else None


def data_inputs(graph: Graph, node: FlatNode) -> list[str]:
    """Return the inputs whose values reach a node's output, without those that are constant."""
    if node.op == "Where":
        return [name for name in node.inputs[1:] if graph.sources[name]] or node.inputs[:1]
    names = node.inputs if node.op in ARITHMETIC or node.op == "Concat" else node.inputs[:1]
    return [name for name in names if graph.sources[name]]


def sources(graph: Graph, output: str, through: Collection[str] = POINTWISE) -> list[Source]:
    """Return the values behind an output, nearest first, going back through these operators."""
    found: list[Source] = []
    pending: list[tuple[str, tuple[FlatNode, ...]]] = [(output, ())]
    seen = {output}
    for name, path in pending:
        node = graph.producers.get(name)
        if node is None or node.op not in through:
            found.append(Source(name, node, path, is_origin=True))
            continue
        found.append(Source(name, node, path, is_origin=False))
        earlier = [each for each in data_inputs(graph, node) if each not in seen]
        seen.update(earlier)
        pending += [(each, (node, *path)) for each in earlier]
    return found


def origins(graph: Graph, output: str, through: Collection[str] = POINTWISE) -> list[Source]:
    """Return the values among `sources` at which the search ended."""
    return [source for source in sources(graph, output, through) if source.is_origin]
