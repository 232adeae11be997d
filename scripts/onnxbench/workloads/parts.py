"""Find the quantities of different scale in one output, where the large would hide the small."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from onnxbench.contracts.reference import Parts
from onnxbench.graph import origins
from onnxbench.graph.flat import FlatNode
from onnxbench.graph.folding import Evaluator
from onnxbench.graph.signature import Array
from onnxbench.worker import fills

# How many times larger one part must be than the next: if a Concat joins them, and if not.
_JOINED_GAP, _GAP = 4, 16
_FEW = 8


def _groups(scales: Array, gap: float) -> Array:
    """Number the scales from the smallest, starting a new group after each gap."""
    scales = np.maximum(scales, scales[scales > 0].min(initial=np.inf))  # zeros have no scale
    ordered = np.unique(scales)
    starts = ordered[1:][ordered[1:] >= gap * ordered[:-1]]
    return np.asarray(np.searchsorted(starts, scales, "right"))


def _real(values: Array) -> Array:
    """Return the values with zeros in place of fills and NaN."""
    found = fills.find(values)
    kept = np.where(found.where, 0, values) if found else values
    return np.nan_to_num(kept.astype(np.float32))


def _root_mean_square(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values, dtype=float)))) if values.size else 0.0


def _widths(evaluator: Evaluator, join: FlatNode) -> Iterator[int]:
    """Yield the size of each piece of a Concat along its axis, or 0 where that is unknown."""
    axis = join.attribute("axis")
    for name in join.inputs:
        inner = evaluator.graph.origin(name)
        size = evaluator.size(name, axis) or 0
        is_nested = inner and inner.op == "Concat" and inner.attribute("axis") == axis
        nested = list(_widths(evaluator, inner)) if inner and is_nested else []
        yield from nested if nested and all(nested) and sum(nested) == size else [size]


def _joins(
    evaluator: Evaluator, name: str, shape: list[int | None]
) -> Iterator[tuple[int, list[int]]]:
    """Yield the output's axis and the pieces' sizes for each Concat that the output comes from."""
    for source in origins.sources(evaluator.graph, name):
        mixers = (node for node in source.path if node.op in origins.ARITHMETIC)
        if source.op != "Concat" or source.node is None:
            continue
        if any(len(origins.data_inputs(evaluator.graph, node)) > 1 for node in mixers):
            continue
        widths = list(_widths(evaluator, source.node))
        axis = source.axis_in_output(source.node.attribute("axis"), sum(widths), shape)
        if axis is not None and all(widths) and sum(widths) == shape[axis]:
            yield axis, widths


def _by_join(values: Array, axis: int, widths: list[int], is_listing: bool) -> Array:
    """Return the part of each place along an axis on which pieces of these sizes were joined."""
    if is_listing:  # the fields of a detection
        return np.repeat(np.arange(len(widths)), widths)
    if min(widths) > _FEW and values.min(initial=0) >= 0 and values.max(initial=0) <= 1:
        return np.zeros(sum(widths), int)  # the scores of several levels, of which some are idle
    joined = np.split(values, np.cumsum(widths)[:-1], axis)
    return np.repeat(_groups(np.array(list(map(_root_mean_square, joined))), _JOINED_GAP), widths)


def _by_values(values: Array, axis: int) -> Array:
    """Return the part of each place along an axis, from the values alone.

    An embedding may have a few huge features, so a long axis is split only to set probabilities
    apart from larger quantities.
    """
    others = tuple(each for each in range(values.ndim) if each != axis)
    lowest, highest = values.min(others, initial=0), values.max(others, initial=0)
    scales = np.maximum(highest, -lowest)
    is_probability = (lowest >= 0) & (highest <= 1)
    has_few_samples = values.size < _FEW * len(scales)
    groups = _groups(np.where(is_probability | has_few_samples, scales.clip(1), scales), _GAP)
    if len(scales) <= _FEW or (is_probability[groups == 0].all() and scales[groups == 0].any()):
        return groups
    return np.zeros_like(groups)


def _as_parts(axis: int | None, numbers: Sequence[object]) -> Parts | None:
    distinct = {each: number for number, each in enumerate(dict.fromkeys(numbers))}
    runs = [[len(list(run)), distinct[each]] for each, run in itertools.groupby(numbers)]
    return {"axis": axis, "runs": runs} if len(distinct) > 1 else None


def of_tensor(
    evaluator: Evaluator, name: str, values: Array, uniform: Collection[int], is_listing: bool
) -> Parts | None:
    """Return an output's parts. Along the `uniform` axes, only a Concat is evidence of any."""
    values = _real(values)
    joined: dict[int, Array] = {}
    for axis, widths in _joins(evaluator, name, list(values.shape)):
        if (numbers := _by_join(values, axis, widths, is_listing)).any():
            joined.setdefault(axis, numbers)
    for axis in (*joined, *reversed(range(values.ndim > 1, values.ndim))):
        zeros = np.zeros(values.shape[axis], int)
        by_values = zeros if axis in uniform or not values.size else _by_values(values, axis)
        numbers = joined.get(axis, zeros) * len(zeros) + by_values
        if numbers.any():
            return _as_parts(axis, numbers.tolist())
    return None


def of_sequence(items: list[Array]) -> Parts | None:
    scales = np.array([_root_mean_square(_real(item)) for item in items])
    return _as_parts(None, _groups(scales, _JOINED_GAP).tolist())
