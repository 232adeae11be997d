"""Walk a ModelProto. onnx and onnx-light share the field names that this uses."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_TENSOR, _GRAPH, _TENSORS, _GRAPHS = 4, 5, 9, 10


def _each(repeated: Any) -> Iterator[Any]:
    # By index: onnx-light's iterators fail on nodes that have subgraphs.
    return (repeated[index] for index in range(len(repeated)))


def _below(nodes: Any) -> Iterator[Any]:
    for node in _each(nodes):
        for attribute in _each(node.attribute):
            kind = int(attribute.type)
            if kind == _TENSOR:
                yield attribute.t
            elif kind == _TENSORS:
                yield from _each(attribute.tensors)
            elif kind in (_GRAPH, _GRAPHS):
                for graph in [attribute.g] if kind == _GRAPH else _each(attribute.graphs):
                    yield from _each(graph.initializer)
                    yield from _below(graph.node)


def tensors(model: Any) -> Iterator[Any]:
    """Initializers and attribute tensors, in subgraphs and functions too."""
    yield from _each(model.graph.initializer)
    yield from _below(model.graph.node)
    for function in _each(model.functions):
        yield from _below(function.node)


def weights(model: Any, to_array: Any) -> Iterator[tuple[str, bytes]]:
    """The bytes that each tensor holds in memory. Data left on disk is not fetched."""
    for tensor in tensors(model):
        data = bytes(tensor.raw_data)
        if not data and (len(tensor.float_data) or len(tensor.double_data)):
            data = to_array(tensor).tobytes()
        yield str(tensor.name), data
