"""The copy of a model that is profiled: the same work, with names that cannot be mistaken.

A runtime names a fused kernel after one of its nodes or tensors, and users' names are missing,
repeated, or part of one another. So each gets a name that holds the node's number.
"""

from __future__ import annotations

import heapq
import os
import shutil
from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import onnx

from onnxbench import records
from onnxbench.benchmarks.profile import graph as table
from onnxbench.measure.outcome import JobError
from onnxbench.store import digests

if TYPE_CHECKING:
    from onnxbench.benchmarks.profile.graph import Node

_SOURCES = ("weights", "shapes", "data")


def subgraphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    for attribute in node.attribute:
        yield from [attribute.g] if attribute.HasField("g") else attribute.graphs


def weight_names(graph: onnx.GraphProto) -> set[str]:
    return {t.name for t in graph.initializer} | {t.values.name for t in graph.sparse_initializer}


def reads(node: onnx.NodeProto) -> list[str]:
    """Its inputs, and what its subgraphs take from outside."""
    names = list(node.input)
    for graph in subgraphs(node):
        own = weight_names(graph) | {value.name for value in graph.input}
        own.update(name for inner in graph.node for name in inner.output)
        names += [name for inner in graph.node for name in reads(inner) if name not in own]
        names += [value.name for value in graph.output if value.name not in own]
    return [name for name in names if name]


def in_order(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """Each node after those that it reads from, and otherwise as in the file."""
    nodes = list(graph.node)
    producers = {name: index for index, node in enumerate(nodes) for name in node.output}
    waiting = [{producers[name] for name in reads(node) if name in producers} for node in nodes]
    readers: list[list[int]] = [[] for _ in nodes]
    for index, sources in enumerate(waiting):
        for source in sources:
            readers[source].append(index)
    ready, ordered = [index for index, sources in enumerate(waiting) if not sources], []
    while ready:
        index = heapq.heappop(ready)
        ordered.append(nodes[index])
        for reader in readers[index]:
            waiting[reader].remove(index)
            if not waiting[reader]:
                heapq.heappush(ready, reader)
    return ordered


class Renamed:
    """Renames a model in place, and keeps the table of its nodes. Inputs and outputs stay."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.nodes: list[Node] = []
        self.originals: dict[str, str] = {}
        """The user's name for each staged name of a node or a tensor."""
        self._rename(model.graph, ChainMap(), {value.name for value in model.graph.output})
        # A kernel from a function's body is traced to its call by its tensors, if it has a name.
        for function in model.functions:
            for index, node in enumerate(function.node):
                node.name = node.name or f"{function.name}_node{index}"

    def _rename(
        self, graph: onnx.GraphProto, outer: ChainMap[str, tuple[str, str]], kept: set[str]
    ) -> list[int]:
        """`outer` has the staged name and the source of each tensor in scope."""
        scope = outer.new_child({value.name: (value.name, "data") for value in graph.input})
        scope.update((name, (name, "weights")) for name in weight_names(graph))

        def staged(name: str) -> str:
            return scope[name][0] if name in scope else name

        numbers = []
        for node in in_order(graph):
            read = reads(node)
            source = _source(node, [scope[name][1] for name in read if name in scope])
            inner = [n for body in subgraphs(node) for n in self._rename(body, scope, set())]
            number = len(self.nodes)
            numbers.append(number)
            for each in inner:
                self.nodes[each]["parent"] = number
            label = node.name or next(filter(None, node.output), node.op_type)
            self.originals[table.node_name(number, label)] = node.name
            node.name, inputs = table.node_name(number, label), list(map(staged, read))
            node.input[:] = list(map(staged, node.input))
            for position, name in enumerate(node.output):
                if name:
                    new = name if name in kept else table.tensor_name(number, position)
                    node.output[position], scope[name] = new, (new, source)
                    self.originals[new] = name
            self.nodes.append(
                {
                    "name": label,
                    "operator": node.op_type,
                    "parent": None,
                    "source": source,
                    "inputs": inputs,
                    "outputs": [name for name in node.output if name],
                    "shape": "",
                    "work": 0,
                }
            )
        for value in (*graph.output, *graph.value_info):
            value.name = staged(value.name)
        for annotation in graph.quantization_annotation:
            annotation.tensor_name = staged(annotation.tensor_name)
        return numbers


def _source(node: onnx.NodeProto, of_inputs: list[str]) -> str:
    if node.op_type.startswith(("Random", "Bernoulli", "Multinomial")):
        return "data"
    source = max(of_inputs, key=_SOURCES.index, default="weights")
    return "shapes" if node.op_type in ("Shape", "Size") and source == "data" else source


def restore(graph: onnx.GraphProto, originals: Mapping[str, str]) -> None:
    """Give the nodes and tensors of a staged graph the user's names again."""
    for node in graph.node:
        node.name = originals.get(node.name, node.name)
        for names in (node.input, node.output):
            names[:] = [originals.get(name, name) for name in names]
        for body in subgraphs(node):
            restore(body, originals)
    for value in (*graph.input, *graph.output, *graph.value_info):
        value.name = originals.get(value.name, value.name)
    for tensor in graph.initializer:
        tensor.name = originals.get(tensor.name, tensor.name)


def read(path: str) -> onnx.ModelProto:
    return onnx.load(path, format="protobuf", load_external_data=False)


def write(model: onnx.ModelProto, path: str) -> None:
    """As it is: `onnx.save` would write to the data files too."""
    with open(path, "wb") as file:
        file.write(model.SerializeToString())


def build(path: str, recipe: Mapping[str, str]) -> None:
    """Write the staged copy of the model `recipe["source"]`, with its data files beside it."""
    facts = records.read_json(recipe["facts"])
    copies = digests.model_files(path, facts["data_files"])
    originals = digests.model_files(recipe["source"], facts["data_files"])
    for original, copy in zip(originals, copies, strict=True):
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        shutil.copyfile(original, copy)
    if digests.of_model(copies) != facts["sha256"]:
        raise JobError(f"{recipe['source']} changed during the run; run again")
    model = read(path)
    Renamed(model)
    write(model, path)
