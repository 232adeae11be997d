"""Walk a ModelProto. onnx and onnx-light share the field names that this uses."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_TENSOR, _GRAPH, _TENSORS, _GRAPHS, _SPARSE, _SPARSES = 4, 5, 9, 10, 11, 12


def _each(repeated: Any) -> Iterator[Any]:
    # By index: onnx-light's iterators fail on nodes that have subgraphs.
    return (repeated[index] for index in range(len(repeated)))


def _in_attributes(attributes: Any, sparse: bool) -> Iterator[Any]:
    for attribute in _each(attributes):
        kind = int(attribute.type)
        if kind == _TENSOR:
            yield attribute.t
        elif kind == _TENSORS:
            yield from _each(attribute.tensors)
        elif kind in (_GRAPH, _GRAPHS):
            for graph in [attribute.g] if kind == _GRAPH else _each(attribute.graphs):
                yield from _in_graph(graph, sparse)
        elif sparse and kind in (_SPARSE, _SPARSES):
            held = [attribute.sparse_tensor] if kind == _SPARSE else _each(attribute.sparse_tensors)
            yield from (part for each in held for part in (each.values, each.indices))


def _in_graph(graph: Any, sparse: bool) -> Iterator[Any]:
    yield from _each(graph.initializer)
    for each in _each(graph.sparse_initializer) if sparse else ():
        yield from (each.values, each.indices)
    for node in _each(graph.node):
        yield from _in_attributes(node.attribute, sparse)


def tensors(model: Any, every: bool = False) -> Iterator[Any]:
    """Yield the initializers and attribute tensors, in subgraphs and functions too.

    These are what onnx can store externally. `every` adds the defaults of functions' attributes,
    and the values and indices of sparse tensors.
    """
    yield from _in_graph(model.graph, every)
    for function in _each(model.functions):
        for node in _each(function.node):
            yield from _in_attributes(node.attribute, every)
        if every:
            yield from _in_attributes(function.attribute_proto, every)


def weights(model: Any, to_array: Any) -> Iterator[tuple[str, bytes]]:
    """Yield the bytes that each tensor holds in memory. Data left on disk is not fetched."""
    for tensor in tensors(model, every=True):
        data = bytes(tensor.raw_data)
        if not data and (len(tensor.float_data) or len(tensor.double_data)):
            data = to_array(tensor).tobytes()
        yield str(tensor.name), data
