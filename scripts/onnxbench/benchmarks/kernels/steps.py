"""The jobs that prepare a case: its model, and its inputs with the reference outputs."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable

from onnxbench.benchmarks.kernels import expected, model, operands, seen, work
from onnxbench.benchmarks.kernels.case import Node
from onnxbench.benchmarks.kernels.work import Work
from onnxbench.contracts.model import Recipe
from onnxbench.contracts.reference import Reference
from onnxbench.graph.signature import Array
from onnxbench.worker import values


def _arrays(node: Node, recipe: Recipe, names: Iterable[str]) -> dict[str, Array]:
    if "seen" in recipe:
        return seen.load(recipe["seen"]["path"], node, names)
    return operands.Rules(node, recipe.get("elements", 0)).arrays(names, recipe["seed"])


def build(path: str, recipe: Recipe) -> None:
    node = Node.from_text(recipe["operator"])
    constants = (name for name, operand in node.named_inputs().items() if operand.constant)
    model.write(node, _arrays(node, recipe, constants), path)


def make(spec: Recipe) -> Reference:
    node, elements, folder = Node.from_text(spec["operator"]), spec["elements"], spec["folder"]
    arrays = _arrays(node, spec, node.named_inputs())
    feeds = {name: arrays[name] for name, o in node.named_inputs().items() if not o.constant}
    # Adapters take bfloat16 as the words that hold its bits.
    stored = {n: a.view("uint16") if a.dtype.name == "bfloat16" else a for n, a in feeds.items()}
    values.save(f"{folder}/inputs", {"feeds": stored, "steps": []})
    shapes, missing = [output.sized(elements) for output in node.outputs], {}
    try:
        outputs, by = expected.outputs(node, arrays)
    except expected.NoReference as reason:
        by, missing = "none", {"outputs": str(reason)}
    else:
        values.save(f"{folder}/outputs", outputs)
        shapes = [list(output.shape) for output in outputs]
    written = sum(
        dataclasses.replace(output, shape=[*shape]).nbytes(0)
        for shape, output in zip(shapes, node.outputs, strict=True)
    )
    product, tolerance = work.product(node, shapes[0]), expected.tolerance(node, arrays)
    fed = {name: node.named_inputs()[name] for name in feeds}
    summary: Work = {
        "shapes": {name: operand.sized(elements) for name, operand in fed.items()},
        "guessed": {},
        "integers": "usual",
        "built_in": True,
        "reference": by,
        "tolerance": tolerance,
        "moved_bytes": work.moved_bytes(node, elements, written),
        "flop": product.flop if product else 0,
        "product": list(product or ()),
    }
    return {
        "folder": folder,
        "signature": {
            "inputs": [
                {"name": name, "dtype": o.dtype, "declared": o.shape, "shape": o.sized(elements)}
                for name, o in fed.items()
            ],
            "outputs": [
                {"name": name, "dtype": output.dtype}
                for name, output in zip(node.output_names(), node.outputs, strict=True)
            ],
        },
        "by": by,
        "tolerance": tolerance,
        "random_outputs": [],
        "missing": missing,
        "summary": summary,
    }
