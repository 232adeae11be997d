"""The copy of a model that is profiled: the same work, with names that cannot be mistaken.

A runtime names a fused kernel after one of its nodes or tensors, and users' names are missing,
repeated, or part of one another. So each gets a name that holds the node's number.
"""

from __future__ import annotations

import os
import shutil
from collections import ChainMap
from collections.abc import Mapping
from typing import TYPE_CHECKING

import onnx

from onnxbench import records
from onnxbench.benchmarks.profile import graph as table
from onnxbench.graph import editing, walk
from onnxbench.measure.outcome import JobError
from onnxbench.store import digests

if TYPE_CHECKING:
    from onnxbench.benchmarks.profile.graph import StagedNode

_SOURCES = ("weights", "shapes", "data")


class Renamed:
    """Renames a model in place, and keeps the table of its nodes. Inputs and outputs stay."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.nodes: list[StagedNode] = []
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
        scope.update((name, (name, "weights")) for name in walk.weight_names(graph))

        def staged(name: str) -> str:
            return scope[name][0] if name in scope else name

        numbers = []
        for node in walk.in_order(graph):
            read = walk.reads(node)
            source = _source(node, [scope[name][1] for name in read if name in scope])
            inner = [n for body in walk.subgraphs(node) for n in self._rename(body, scope, set())]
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
    editing.rename_values(graph, originals)
    for node in walk.nodes(graph.node):
        node.name = originals.get(node.name, node.name)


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
    model = editing.read(path)
    Renamed(model)
    editing.write(model, path)
