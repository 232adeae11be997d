"""`model.json`: what a sample knows of its model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from typing_extensions import TypedDict

Recipe = Mapping[str, Any]
"""What a builder is given. Each builder has keys of its own."""


class ModelFacts(TypedDict, total=False):
    sha256: str
    bytes: int
    weight_bytes: int
    data_files: list[str]
    weights: list[list[str]]
    """The name and the CRC-32 of each weight."""
    weight_ranges: dict[str, list[list[int]]]
    """The [start, stop] of the weights' bytes in each data file, and under "" in the model file."""
    multiplied_ranges: dict[str, list[list[int]]]
    """The ranges, as in `weight_ranges`, of the weights that every run reads in full."""
    nodes: int
    has_large_initializers: bool
    unavailable: str
    """Why there is no model. The other fields are then absent."""
