"""Work out what each output is, from the graph and from the reference's outputs."""

from __future__ import annotations

from typing import Any

import numpy as np

from onnxbench.contracts.reference import Meaning, Padding, Parts, Reference
from onnxbench.graph import answers, grids, selections
from onnxbench.graph.folding import Evaluator
from onnxbench.graph.signature import Value
from onnxbench.inputs.maker import Maker
from onnxbench.worker import pieces
from onnxbench.workloads import parts


def _shape(output: Value, held: Any) -> list[int | None] | None:
    """Return a tensor's shape: as it was computed, or else as far as it is declared."""
    if isinstance(held, np.ndarray):
        return list(held.shape)
    if held is not None or output.kind != "tensor" or output.declared is None:
        return None
    return [size if isinstance(size, int) else None for size in output.declared]


def _of_maps(maker: Maker, output: Value) -> Meaning:
    """Describe a list of maps, which is compared as the matrix that ZipMap made it from."""
    node = maker.graph.origin(output.name)
    if node is None or node.op != "ZipMap":
        return {}
    texts = [key.decode(errors="replace") for key in node.attribute("classlabels_strings", [])]
    return {"class_axis": 1, "keys": texts or list(node.attribute("classlabels_int64s", []))}


def _parts(
    maker: Maker, evaluator: Evaluator, output: Value, held: Any, meaning: Meaning
) -> Parts | None:
    items = held if isinstance(held, list) else [held]
    if not items or not all(isinstance(a, np.ndarray) and a.dtype.kind in "fiu" for a in items):
        return None
    if isinstance(held, list):
        return parts.of_sequence(held)
    fed = {value.symbol(axis) for value in maker.inputs for axis in value.free_axes()}
    uniform = {axis for axis in output.free_axes() if output.symbol(axis) in fed}
    uniform |= set(meaning["padding"]["axes"]) if "padding" in meaning else set()
    if "detections" in meaning:
        uniform.add(meaning["detections"]["axis"])
    if "class_axis" in meaning and (held.ndim > 2 or answers.is_named_scores(output)):
        uniform.add(meaning["class_axis"])
    values = pieces.dequantized(held, meaning)
    return parts.of_tensor(evaluator, output.name, values, uniform, "detections" in meaning)


def work_out(
    maker: Maker, path: str, described: Reference, held: dict[str, Any], padded: dict[str, Padding]
) -> dict[str, Meaning]:
    """Return each output's meaning. `held` has the reference's outputs, if it could run."""
    fed = {
        e["name"]: e["shape"] for e in described["signature"]["inputs"] if e["shape"] is not None
    }
    evaluator = Evaluator(maker.graph, fed, {})
    links = maker.decoder.links if maker.decoder else []
    caches = {maker.outputs[link.output].name: link.input.name for link in links}
    shapes = {
        output.name: shape
        for output in maker.outputs
        if output.name not in caches
        and (shape := _shape(output, held.get(output.name))) is not None
    }
    listings = selections.find(evaluator, maker.inputs, maker.outputs, shapes)
    found: dict[str, Meaning] = {}
    for output in maker.outputs:
        name, shape = output.name, shapes.get(output.name, [])
        meaning = found[name] = grids.of(evaluator, output, shape, path) | _of_maps(maker, output)
        if name in padded:
            meaning["padding"] = padded[name]
        if name in listings:
            meaning["detections"] = listings[name]
        if name in caches:
            meaning["cache"] = caches[name]
        elif "grid" not in meaning and answers.is_labels(evaluator, output):
            meaning["is_labels"] = True
        else:
            if name not in listings and (output.is_float or "grid" in meaning):
                meaning |= answers.scores(evaluator, output, shape, decodes=bool(links))
            if split := _parts(maker, evaluator, output, held.get(name), meaning):
                meaning["parts"] = split
                if split["axis"] == meaning.get("class_axis", -1):
                    del meaning["class_axis"]  # boxes would outvote the classes
    return found
