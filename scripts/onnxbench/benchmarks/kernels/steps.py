"""The jobs that prepare a case: its model, and its inputs with the reference outputs."""

from __future__ import annotations

import math

from onnxbench.benchmarks.kernels import draws, expected, model, work
from onnxbench.benchmarks.kernels.case import BYTES, Node
from onnxbench.benchmarks.kernels.work import Work
from onnxbench.contracts.model import Recipe
from onnxbench.contracts.reference import Reference
from onnxbench.worker import values


def build(path: str, recipe: Recipe) -> None:
    model.write(Node.from_text(recipe["operator"]), recipe["seed"], path)


def make(spec: Recipe) -> Reference:
    node = Node.from_text(spec["operator"])
    return write_reference(node, spec["seed"], spec["elements"], spec["folder"])


def write_reference(node: Node, seed: int, elements: int, folder: str) -> Reference:
    feeds = draws.feeds(node, seed, elements)
    # Adapters take bfloat16 as the words that hold its bits.
    stored = {n: a.view("uint16") if a.dtype.name == "bfloat16" else a for n, a in feeds.items()}
    values.save(f"{folder}/inputs", {"feeds": stored, "steps": []})
    shapes, missing = [output.sized(elements) for output in node.outputs], {}
    try:
        outputs, by = expected.outputs(node, {**feeds, **draws.constants(node, seed)})
    except expected.NoReference as reason:
        by, missing = "none", {"outputs": str(reason)}
    else:
        values.save(f"{folder}/outputs", outputs)
        shapes = [list(output.shape) for output in outputs]
    written = sum(math.prod(s) * BYTES[o.dtype] for s, o in zip(shapes, node.outputs, strict=True))
    product, tolerance = work.product(node, shapes[0]), expected.tolerance(node)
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
