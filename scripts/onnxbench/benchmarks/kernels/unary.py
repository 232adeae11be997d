"""Exp or Log on a float32 vector, for `doctor`."""

from __future__ import annotations

from onnxbench.benchmarks.kernels import model, steps
from onnxbench.benchmarks.kernels.case import exp_or_log
from onnxbench.contracts.model import Recipe
from onnxbench.contracts.reference import Reference


def build(path: str, recipe: Recipe) -> None:
    model.write(exp_or_log(recipe["operator"]).node, 0, path)


def make(spec: Recipe) -> Reference:
    node = exp_or_log(spec["operator"]).node
    return steps.write_reference(node, spec["seed"], spec["size"], spec["folder"])
