"""`model.json`: what a sample knows of its model. And what the job that makes one is told."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypedDict

from onnxbench.contracts.case import Worker

Recipe = Mapping[str, Any]
"""What a builder is given. Each builder has keys of its own."""


class ModelFacts(TypedDict, total=False):
    sha256: str
    bytes: int
    weight_bytes: int
    data_files: list[str]
    weights: list[list[str]]
    """The name and the CRC-32 of each weight."""
    nodes: int
    has_large_initializers: bool
    unavailable: str
    """Why there is no model. The other fields are then absent."""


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
