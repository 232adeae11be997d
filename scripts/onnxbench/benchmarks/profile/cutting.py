"""Save one region as a model of its own, with its real weights and inputs, for a bug report."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import onnx

from onnxbench import records
from onnxbench.benchmarks.profile import graph, staging
from onnxbench.benchmarks.profile.survey import NotComputed, Survey, compute
from onnxbench.graph import editing, walk

if TYPE_CHECKING:
    from onnxbench.benchmarks.profile.graph import StagedNode


def _with_weights(nodes: list[StagedNode], chosen: set[int]) -> set[int]:
    """These nodes of the main graph, and those that compute their weights."""
    producer = {name: number for number, node in enumerate(nodes) for name in node["outputs"]}
    pending, found = list(chosen), set(chosen)
    for number in pending:
        for source in {producer[name] for name in nodes[number]["inputs"] if name in producer}:
            if nodes[source]["source"] == "weights" and source not in found:
                found.add(source)
                pending.append(source)
    return found


def save(survey: Survey, numbers: Iterable[int], folder: Path) -> None:
    """Write `model.onnx` and `inputs.npz`. A region in a subgraph brings its whole If or Loop."""
    nodes: list[StagedNode] = records.read_json(f"{survey['folder']}/nodes.json")["nodes"]
    region = {graph.outermost(nodes, number) for number in numbers}
    kept = _with_weights(nodes, region)
    whole = editing.read(survey["staged"])
    stored = walk.weight_names(whole.graph)
    read = dict.fromkeys(name for number in sorted(kept) for name in nodes[number]["inputs"])
    made = {name for number in kept for name in nodes[number]["outputs"]}
    needed = [name for name in read if name not in made and name not in stored]
    elsewhere = {
        name
        for n, node in enumerate(nodes)
        if n not in kept and node["parent"] is None
        for name in node["inputs"]
    }
    elsewhere.update(value.name for value in whole.graph.output)
    results = [name for number in sorted(region) for name in nodes[number]["outputs"]]
    results = [name for name in results if name in elsewhere] or results[-1:]
    values = compute(survey, whole, [*needed, *results])
    if not all(isinstance(value, np.ndarray) for value in values.values()):
        raise NotComputed("it takes or gives something other than a tensor")

    # What follows from the inputs' shapes is a constant, now that those are fixed.
    of_shapes = {name for node in nodes if node["source"] == "shapes" for name in node["outputs"]}
    inputs = [name for name in needed if name not in of_shapes] or needed
    by_number = {graph.mentioned(node.name)[0]: node for node in whole.graph.node}
    model = editing.cut(
        whole,
        [by_number[number] for number in sorted(kept)],
        inputs={name: values[name] for name in inputs},
        outputs={name: values[name] for name in results},
        constants={name: values[name] for name in needed if name not in inputs},
    )
    plain_names = {name: f"region_input_{index}" for index, name in enumerate(inputs)}
    originals = records.read_json(f"{survey['folder']}/originals.json")
    staging.restore(model.graph, originals | plain_names)
    onnx.load_external_data_for_model(model, os.path.dirname(survey["staged"]))
    editing.write(model, str(folder / "model.onnx"))
    np.savez(folder / "inputs.npz", **{plain_names[name]: values[name] for name in inputs})
