"""Seeded values for the inputs that are data."""

from __future__ import annotations

import math
import re

import numpy as np
from numpy.typing import ArrayLike

from onnxbench.graph.flat import Graph
from onnxbench.graph.signature import Value
from onnxbench.inputs import roles, steering

_WORDS = ["alpha", "beta", "gamma", "delta"]
_FACTORS = re.compile(r"speed|scale|temperature|penalty")
NAMED_POSITION = re.compile(r"position|pos_id", re.IGNORECASE)
NAMED_TYPE = re.compile(r"type_id|token_type|segment", re.IGNORECASE)


def within(
    bounds: list[float], value: Value, shape: list[int], random: np.random.Generator
) -> ArrayLike:
    if value.is_float:
        return random.uniform(bounds[0], bounds[1], shape)
    return random.integers(math.ceil(bounds[0]), math.floor(bounds[1]) + 1, shape)


def _integers(
    graph: Graph, value: Value, shape: list[int], random: np.random.Generator, past: int
) -> ArrayLike:
    rows = roles.table_rows(graph, value.name)
    if NAMED_TYPE.search(value.name):
        return 0
    if NAMED_POSITION.search(value.name) and shape:
        return (past + np.arange(shape[-1])) % (rows or 2**31)
    if known := roles.vocabulary(graph, value.name, strings=False):
        return random.choice(known, shape)
    if rows or value.dtype in ("uint8", "int8"):
        count = min(rows or 256, np.iinfo(value.dtype).max)
        # An id that the graph looks for, such as the padding's, would shorten the work.
        drawn, special = random.integers(0, count, shape), roles.sought(graph, value.name)
        ordinary = next((n for n in range(count) if n not in special), 0)
        return np.where(np.isin(drawn, special), ordinary, drawn)
    if steering.NAMED_RATE.search(value.name):
        return 16000
    return random.integers(0, 2, shape) if math.prod(shape) > 4 else 1


def draw(
    graph: Graph, value: Value, shape: list[int], random: np.random.Generator, past: int
) -> ArrayLike:
    """Values that broadcast to `shape`. `past` is the number of tokens that a decoder has seen."""
    if value.dtype == "object":
        return random.choice(roles.vocabulary(graph, value.name, strings=True) or _WORDS, shape)
    if value.dtype == "bool":
        if steering.NAMED_TRAINING.search(value.name):
            return False
        return random.random(shape) < 0.5 if math.prod(shape) > 1 else True
    if not value.is_float:
        return _integers(graph, value, shape, random, past)
    if math.prod(shape) <= 5 and _FACTORS.search(value.name.lower()):
        return 1
    return random.uniform(0.01, 1, shape)  # positive, which Log, Sqrt and Div accept
