"""Seeded values for the inputs that are data."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from onnxbench.graph.flat import FlatNode
from onnxbench.graph.folding import Evaluator
from onnxbench.graph.signature import Array, Value
from onnxbench.inputs import domains, places, roles, steering

_WORDS = ["alpha", "beta", "gamma", "delta"]
_FACTORS = re.compile(r"speed|scale|temperature|penalty")
NAMED_POSITION = re.compile(r"position|pos_id", re.IGNORECASE)
NAMED_TYPE = re.compile(r"type_id|token_type|segment", re.IGNORECASE)


def _uniform(
    bounds: Sequence[float], value: Value, shape: list[int], random: np.random.Generator
) -> Array:
    if value.is_float:
        return np.asarray(random.uniform(bounds[0], bounds[1], shape))
    low, high = math.ceil(bounds[0]), math.floor(bounds[1])
    wide = np.dtype("uint64" if value.dtype == "uint64" else "int64")
    return np.asarray(random.integers(low, high, shape, wide, endpoint=True))


def within(
    evaluator: Evaluator,
    bounds: list[float],
    value: Value,
    shape: list[int],
    random: np.random.Generator,
) -> ArrayLike:
    """Draw values in the user's range. Boxes keep their corners in order."""
    boxes = places.regions(evaluator, value, shape, random, bounds)
    return _uniform(bounds, value, shape, random) if boxes is None else boxes


def _placed(
    evaluator: Evaluator, value: Value, shape: list[int], random: np.random.Generator, past: int
) -> Array | None:
    if value.is_integer:
        return places.indices(evaluator, value, shape, random, past)
    return places.regions(evaluator, value, shape, random, None)


def _in_domain(
    evaluator: Evaluator,
    use: tuple[FlatNode, int],
    value: Value,
    shape: list[int],
    random: np.random.Generator,
) -> Array:
    drawn = _uniform(domains.bounds(*use, value), value, shape, random)
    return domains.made_checkable(evaluator, use[0], value, drawn, random)


def for_one_node(
    evaluator: Evaluator, value: Value, shape: list[int], random: np.random.Generator
) -> Array:
    """Draw values that span all that the operator is defined on, as no later node limits them."""
    if (placed := _placed(evaluator, value, shape, random, 0)) is not None:
        return placed
    return _in_domain(evaluator, evaluator.graph.readers[value.name][0], value, shape, random)


def _unnamed(
    evaluator: Evaluator, value: Value, shape: list[int], random: np.random.Generator, past: int
) -> ArrayLike:
    """Draw numbers for an input that is described only by the nodes that read it."""
    if (placed := _placed(evaluator, value, shape, random, past)) is not None:
        return placed
    is_setting = math.prod(shape) <= 4 and not value.is_float
    for use in () if is_setting else evaluator.graph.uses(value.name):
        if domains.is_strict(*use, value):
            return _in_domain(evaluator, use, value, shape, random)
    if value.is_float:
        return random.uniform(0.01, 1, shape)  # positive, which Log, Sqrt and Div accept
    return 1 if is_setting else random.integers(0, 2, shape)


def _integers(
    evaluator: Evaluator, value: Value, shape: list[int], random: np.random.Generator, past: int
) -> ArrayLike:
    graph = evaluator.graph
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
    return _unnamed(evaluator, value, shape, random, past)


def draw(
    evaluator: Evaluator, value: Value, shape: list[int], random: np.random.Generator, past: int
) -> ArrayLike:
    """Draw values that broadcast to `shape`. `past` is the number of tokens a decoder has seen."""
    if value.dtype == "object":
        known = roles.vocabulary(evaluator.graph, value.name, strings=True)
        return random.choice(known or _WORDS, shape)
    if value.dtype == "bool":
        if steering.NAMED_TRAINING.search(value.name):
            return False
        return random.random(shape) < 0.5 if math.prod(shape) > 1 else True
    if not value.is_float:
        return _integers(evaluator, value, shape, random, past)
    if math.prod(shape) <= 5 and _FACTORS.search(value.name.lower()):
        return 1
    return _unnamed(evaluator, value, shape, random, past)
