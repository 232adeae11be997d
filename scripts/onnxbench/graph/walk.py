"""Go through the nodes and subgraphs of a graph that onnx has parsed. Nothing here changes it."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator

from onnx import GraphProto, NodeProto


def subgraphs(node: NodeProto) -> list[GraphProto]:
    return [g for a in node.attribute for g in ([a.g] if a.HasField("g") else a.graphs)]


def graphs(top: GraphProto) -> Iterator[GraphProto]:
    """Yield a graph and all the graphs that are nested in it."""
    yield top
    for node in top.node:
        for inner in subgraphs(node):
            yield from graphs(inner)


def nodes(outer: Iterable[NodeProto]) -> Iterator[NodeProto]:
    """Yield these nodes, each followed by the nodes that are nested in it."""
    for node in outer:
        yield node
        for inner in subgraphs(node):
            yield from nodes(inner.node)


def weight_names(graph: GraphProto) -> set[str]:
    return {t.name for t in graph.initializer} | {t.values.name for t in graph.sparse_initializer}


def own_names(graph: GraphProto) -> set[str]:
    """Return the values that a graph defines: its inputs, its weights and its nodes' outputs."""
    made = {name for node in graph.node for name in node.output if name}
    return made | weight_names(graph) | {value.name for value in graph.input}


def reads(node: NodeProto) -> list[str]:
    """Return a node's inputs, and the values that its subgraphs take from outside."""
    names = list(node.input)
    for graph in subgraphs(node):
        own = own_names(graph)
        names += [name for inner in graph.node for name in reads(inner) if name not in own]
        names += [value.name for value in graph.output if value.name not in own]
    return [name for name in names if name]


def in_order(graph: GraphProto) -> list[NodeProto]:
    """Return the nodes in topological order, and otherwise in the order of the file."""
    listed = list(graph.node)
    producers = {name: index for index, node in enumerate(listed) for name in node.output}
    waiting = [{producers[name] for name in reads(node) if name in producers} for node in listed]
    readers: list[list[int]] = [[] for _ in listed]
    for index, sources in enumerate(waiting):
        for source in sources:
            readers[source].append(index)
    ready, ordered = [index for index, sources in enumerate(waiting) if not sources], []
    while ready:
        index = heapq.heappop(ready)
        ordered.append(listed[index])
        for reader in readers[index]:
            waiting[reader].remove(index)
            if not waiting[reader]:
                heapq.heappush(ready, reader)
    return ordered
