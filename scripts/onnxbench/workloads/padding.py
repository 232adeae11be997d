"""Find which positions of the outputs are padding, by changing what the inputs are padded with.

A name does not tell whether 1 means real or padded, and a shape does not tell 384 tokens from 384
features. But other content in the padding changes the outputs' padding, and nothing else.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from onnxbench.contracts.reference import Mask, Padding
from onnxbench.graph.flat import Graph
from onnxbench.graph.signature import Array, Value
from onnxbench.inputs import roles
from onnxbench.worker import padding

_MOST_PROBES = 6
_NONE = 1e-3
_MOST_LEAK = 0.5
"""How far real positions may move, against padded ones. Dynamic quantization moves them all."""
_NAMED_MASK = re.compile(r"mask|pad|valid|keep|real|ignore|len")


@dataclass(frozen=True)
class Probe:
    """One reading of an input as a mask, with the inputs that put it to the test."""

    mask: Mask
    real: Array
    changed: dict[str, Array]
    """The other inputs, with new content at the positions that this reading calls padding."""
    is_likely: bool
    """Whether the input's name or use says that it is a mask."""


def _placements(real: Array, shape: tuple[int, ...]) -> Iterator[tuple[list[int], Array]]:
    """Yield each way in which the mask's axes can be a tensor's, with where that is real."""
    axes = range(len(shape))
    for placed in (*itertools.permutations(axes, 2), *itertools.permutations(axes, 1)):
        if (spread := padding.spread(real, list(placed), shape)) is not None:
            yield list(placed), spread


def _pads_an_end(real: Array) -> bool:
    """Whether each item is padded on one side or both, along the second axis or the first."""
    if real.all() or not real.any():
        return False
    starts = (np.diff(each.astype(np.int8), prepend=0) == 1 for each in (real, real.T))
    return any(each.shape[1] > 1 and (each.sum(1) <= 1).all() for each in starts)


def _is_tokens(graph: Graph, value: Value) -> bool:
    return bool(roles.table_rows(graph, value.name)) and not roles.is_mask(graph, value)


def _padded_length(lengths: Array, others: dict[str, Array]) -> int:
    """Return the size of the shortest axis of another input that these can be the lengths of."""
    fitting = (
        length
        for fed in others.values()
        for batch, length in itertools.permutations(fed.shape, 2)
        if batch == len(lengths) and length >= lengths.max()
    )
    return min(fitting, default=0)


def _readings(graph: Graph, value: Value, fed: Array) -> Iterator[Mask]:
    """Yield the ways in which an input may tell real positions from padding, the usual first."""
    name = value.name.lower()
    if _is_tokens(graph, value):
        is_masked = any(reach.node.op == "Softmax" for reach in roles.reaches(graph, value.name))
        for marker in roles.sought(graph, value.name) if is_masked else ():  # the padding's id
            yield {"input": value.name, "marker": marker, "marks_real": False}
    elif value.is_integer and fed.ndim == 1 and fed.max() > 1:
        yield {"input": value.name}
    elif fed.ndim and fed.size // len(fed) in (1, *fed.shape[1:]):
        levels = np.unique(fed.astype(np.float64))
        if len(levels) == 2 and 0 in levels:
            is_additive = bool(levels[0] < 0)
            zero_is_real = is_additive or bool(re.search("pad|ignore", name))
            yield {"input": value.name, "marker": 0, "marks_real": zero_is_real}
            if not is_additive and "attention_mask" not in name:
                yield {"input": value.name, "marker": 0, "marks_real": not zero_is_real}


def _with_other_padding(real: Array, others: dict[str, Array]) -> dict[str, Array]:
    """Take the new content from each input's own values, which the model is sure to accept."""
    random, changed = np.random.default_rng(0), {}
    for name, fed in others.items():
        for _, spread in itertools.islice(_placements(real, fed.shape), 1):
            levels = np.unique(fed)
            if len(levels) > 1:
                changed[name] = np.where(spread, fed, random.choice(levels, fed.shape))
    return changed


def probes(graph: Graph, inputs: list[Value], feeds: dict[str, object]) -> list[Probe]:
    """Return a probe for each reading by which these inputs are padded."""
    arrays = {n: fed for n, fed in feeds.items() if isinstance(fed, np.ndarray) and fed.size}
    found = []
    for value in (each for each in inputs if each.name in arrays):
        if value.dtype in ("object", "bfloat16") or "complex" in value.dtype:
            continue
        fed = arrays[value.name]
        others = {name: each for name, each in arrays.items() if name != value.name}
        for mask in _readings(graph, value, fed):
            length = 0 if "marker" in mask else _padded_length(fed, others)
            if not _pads_an_end(real := padding.real_positions(mask, fed, length)):
                continue
            if (changed := _with_other_padding(real, others)) or _is_tokens(graph, value):
                is_likely = roles.is_mask(graph, value) or _NAMED_MASK.search(value.name.lower())
                found.append(Probe(mask, real, changed, bool(is_likely)))
    return sorted(found, key=lambda probe: not probe.is_likely)[:_MOST_PROBES]


def _change(before: Array, after: Array) -> Array:
    if before.dtype.kind not in "fiu":
        return np.asarray(before != after, float)
    with np.errstate(all="ignore"):
        change = np.nan_to_num(np.abs(after.astype(float) - before), posinf=0)
    return np.asarray(change.clip(max=1e30))


def _size(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values)))) if values.size else 0.0


def _judge(
    probe: Probe, before: dict[str, Array], after: dict[str, Array]
) -> tuple[float, dict[str, Padding]]:
    """Return how far the probe moved what it calls real, and the outputs that it shows padded."""
    disturbance, padded = 0.0, dict[str, Padding]()
    for name, values in before.items():
        if not probe.changed:  # the tokens are their own mask, so only the shape can tell
            if values.ndim > 2 and values.shape[:2] == probe.real.shape:
                padded[name] = {"mask": probe.mask, "axes": [0, 1]}
            continue
        if name not in after or after[name].shape != values.shape:
            continue
        change = _change(values, after[name])
        leaks = [
            (_size(change[real]) / moved, axes, _size(change[real]))
            for axes, real in _placements(probe.real, values.shape)
            if (moved := _size(change[~real]))
        ]
        leak, axes, elsewhere = min(leaks, key=lambda each: each[0], default=(1, [], _size(change)))
        if leak < (_MOST_LEAK if probe.is_likely else _NONE):
            padded[name] = {"mask": probe.mask, "axes": axes}
        typical = _size(_change(np.zeros_like(values), values)) or 1
        disturbance = max(disturbance, elsewhere / typical)
    return (disturbance if disturbance > _NONE else 0.0), padded


def find(
    before: dict[str, Array], probed: list[tuple[Probe, dict[str, Array]]]
) -> dict[str, Padding]:
    """Return the padding of each output that has any, from the outputs of each probe."""
    found: dict[str, Padding] = {}
    for name in dict.fromkeys(probe.mask["input"] for probe, _ in probed):
        own = [(probe, after) for probe, after in probed if probe.mask["input"] == name]
        readings = [_judge(probe, before, after) for probe, after in own]
        # If either reading does, the model treats each position by itself, and may have no mask.
        if own[0][0].is_likely or [each[0] for each in readings] != [0, 0]:
            found = min(readings, key=lambda each: each[0])[1] | found
    return found
