"""Pair each detection with its like in another list, whose order and length may differ."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from onnxbench.worker import pieces
from onnxbench.worker.sums import Sums

if TYPE_CHECKING:
    from onnxbench.contracts.reference import Meaning

Pairs = dict[str, tuple[Any, Any]]
"""Our value and their value of each output, by its name."""

_MOST_CANDIDATES = 2**24
# Two detections are the same if they lie within a tenth of the typical size, or within five times
# the usual distance of a pair.
_NEAR, _TIMES_THE_USUAL = 0.1, 5


class TooMany(Exception):
    """There are more detections than can be paired."""


def _columns(array: Any, meaning: Meaning) -> list[Any]:
    """Return a matrix for each part of an output, with a row for each detection."""
    axis, parts = meaning["detections"]["axis"], meaning.get("parts")
    split = [array]
    if parts and (along := parts["axis"]) is not None and along != axis and along < array.ndim:
        numbers = pieces.part_numbers(parts, along, array.shape[along])
        if numbers is not None:
            split = [array.compress(numbers == part, along) for part in np.unique(numbers)]
    return [np.moveaxis(each, axis, 0).reshape(array.shape[axis], -1) for each in split]


def _distances(pairs: Pairs, meanings: dict[str, Meaning]) -> tuple[Any, Any]:
    """Return how far each of ours lies from each of theirs, and whether their labels are equal."""
    squares, same_labels = np.float64(0), np.True_
    for name, pair in pairs.items():
        for ours, theirs in zip(*(_columns(each, meanings[name]) for each in pair)):  # noqa: B905
            if meanings[name].get("is_labels"):
                for column in range(theirs.shape[1]):
                    same_labels = same_labels & (ours[:, None, column] == theirs[:, column])
                continue
            ours, theirs = (
                np.nan_to_num(a.astype(float), posinf=0, neginf=0) for a in (ours, theirs)
            )
            our_sizes, their_sizes = (np.square(each).sum(1) for each in (ours, theirs))
            apart = our_sizes[:, None] + their_sizes - 2 * ours @ theirs.T
            squares = squares + apart.clip(0) / (their_sizes.mean() or 1)
    distances = np.sqrt(squares + ~same_labels)
    return distances, np.broadcast_to(same_labels, distances.shape)


def _partners(distances: Any) -> tuple[Any, Any]:
    """Pair the nearest first, and then drop the pairs that are too far apart to be the same."""
    is_free = [np.ones(count, bool) for count in distances.shape]
    found = {}
    for block in np.array_split(distances.argsort(None, "stable"), len(distances)):
        rows, columns = np.unravel_index(block, distances.shape)
        are_free = is_free[0][rows] & is_free[1][columns]
        for row, column in zip(rows[are_free], columns[are_free]):  # noqa: B905
            if is_free[0][row] and is_free[1][column]:
                is_free[0][row] = is_free[1][column] = False
                found[row, column] = distances[row, column]
    reach = max(_NEAR, _TIMES_THE_USUAL * float(np.median(list(found.values()))))
    kept = np.array([pair for pair, gap in found.items() if gap <= reach], int).reshape(-1, 2)
    return kept[:, 0], kept[:, 1]


def _counts(pairs: Pairs, meanings: dict[str, Meaning]) -> tuple[int, int] | None:
    """Return how many detections each side has, or None if its outputs do not agree on that."""
    found = set()
    for name, pair in pairs.items():
        axis = meanings[name]["detections"]["axis"]
        if not all(isinstance(each, np.ndarray) and each.ndim > axis for each in pair):
            return None
        if len({(a.shape[:axis], a.shape[axis + 1 :], pieces.is_text(a)) for a in pair}) > 1:
            return None
        found.add((pair[0].shape[axis], pair[1].shape[axis]))
    return found.pop() if len(found) == 1 else None


def _paired(
    pairs: Pairs, meanings: dict[str, Meaning], counts: tuple[int, int]
) -> tuple[Pairs, Sums]:
    sums = Sums(our_detections=counts[0], their_detections=counts[1], answers=max(counts))
    if all(np.array_equal(*pair) for pair in pairs.values()):
        sums.paired_detections = sums.same_answers = counts[0]
        return pairs, sums
    if counts[0] * counts[1] > _MOST_CANDIDATES:
        raise TooMany(f"output '{next(iter(pairs))}' lists {max(counts):,} items, too many to pair")
    ours = theirs = np.zeros(0, int)
    if min(counts):
        distances, same_labels = _distances(pairs, meanings)
        ours, theirs = _partners(distances)
        sums.paired_detections, sums.same_answers = len(ours), int(same_labels[ours, theirs].sum())
    taken = {}
    for name, pair in pairs.items():
        axis = meanings[name]["detections"]["axis"]
        taken[name] = pair[0].take(ours, axis), pair[1].take(theirs, axis)
    return taken, sums


def _items(pairs: Pairs, meanings: dict[str, Meaning]) -> list[Pairs]:
    """Return the outputs for each item of a batch, whose detections are paired among themselves."""
    listed = [meanings[name]["detections"] for name in pairs]
    sizes = {len(theirs) for _, theirs in pairs.values()}
    if len(sizes) > 1 or any(each["is_counted"] or not each["axis"] for each in listed):
        return [pairs]
    return [
        {name: (pair[0][item : item + 1], pair[1][item : item + 1]) for name, pair in pairs.items()}
        for item in range(sizes.pop())
    ] or [pairs]


def align(pairs: Pairs, meanings: dict[str, Meaning]) -> tuple[Pairs, dict[str, Sums]]:
    """Return the outputs with only their paired detections, in one order, and what was counted.

    The counts of a group of outputs are under the name of its first.
    """
    groups: dict[str, Pairs] = defaultdict(dict)
    for name, pair in pairs.items():
        if "detections" in meanings.get(name, {}):
            groups[meanings[name]["detections"]["group"]][name] = pair
    aligned, counted = dict(pairs), {}
    for group in groups.values():
        if not (counts := _counts(group, meanings)):
            continue  # their shapes will be reported
        items = [_paired(item, meanings, counts) for item in _items(group, meanings)]
        total = counted[next(iter(group))] = Sums()
        for _, sums in items:
            total.add(sums)
        for name, (ours, theirs) in group.items():
            total.not_finite += int(not _is_finite(ours) and _is_finite(theirs))
            axis = meanings[name]["detections"]["axis"]
            ours, theirs = (
                np.concatenate([i[name][side] for i, _ in items], axis) for side in (0, 1)
            )
            aligned[name] = ours, theirs
    return aligned, counted


def _is_finite(array: Any) -> bool:
    return array.dtype.kind != "f" or bool(np.isfinite(array).all())
