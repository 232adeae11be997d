"""What the job that makes a model is told."""

from __future__ import annotations

from typing import TypedDict

from onnxbench.contracts.case import Worker
from onnxbench.contracts.model import Recipe


class ModelJob(TypedDict, total=False):
    action: str
    """`build`, `export`, `materialize`, `copy` or `use`."""
    path: str
    needs: list[str]
    builder: str
    """The module, or the file, whose `build(path, recipe)` writes the model."""
    recipe: Recipe
    worker: Worker
    source: str
    data_files: list[str]
    seed: int
    layout: str
