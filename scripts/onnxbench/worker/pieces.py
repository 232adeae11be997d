"""Turn two values of one output into the pieces that can be compared, by what the output means.

The checks (agreement.py) and the error of a variant (deviation.py) both compare these pieces.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from onnxbench.worker import fills, padding

if TYPE_CHECKING:
    from onnxbench.contracts.reference import Meaning, Parts


class Mismatch(Exception):
    """The outputs are wrong."""


@dataclass(frozen=True)
class Piece:
    """Two flat arrays of one scale, without padding."""

    part: int
    ours: Any
    theirs: Any

    def without_fills(self, rtol: float | None = None) -> Piece:
        """Zero each fill that both have. Where ours lacks one, it keeps what it falls short by.

        Any fill will do, unless `rtol` asks for the very same. An infinity is then left as it is.
        """
        found = fills.find(self.theirs)
        if found is None or self.ours.dtype.kind == "c":
            return self
        ours, theirs = (
            each.astype(np.promote_types(each.dtype, np.float32))
            for each in (self.ours, self.theirs)
        )
        where = found.where
        if rtol is None:
            ours[where] = np.maximum(found.edge - np.sign(theirs[where]) * ours[where], 0)
        else:
            with np.errstate(over="ignore"):
                where = where & np.isfinite(theirs) & np.isclose(ours, theirs, rtol, 0)
            ours[where] = 0
        theirs[where] = 0
        return Piece(self.part, ours, theirs)


def is_maps(value: Any) -> bool:
    return isinstance(value, (list, tuple)) and bool(value) and isinstance(value[0], dict)


def table(name: str, maps: Any, keys: list[Any]) -> Any:
    """Return a list of maps, such as ZipMap gives, as a matrix with a column for each key."""
    if not all(isinstance(row, dict) and set(row) == set(keys) for row in maps):
        raise Mismatch(f"output '{name}' is not a map with the expected keys")
    return np.array([[row[key] for key in keys] for row in maps])


def dequantized(value: Any, meaning: Meaning) -> Any:
    """Return the quantities that a quantized tensor stands for. Any other value stays as it is."""
    grid = meaning.get("grid")
    if not grid or getattr(value, "dtype", np.dtype(object)).kind not in "iu":
        return value
    count, axis = len(grid["scales"]), grid["axis"]
    if count > 1 and value.shape[axis : axis + 1] != (count,):
        return value  # its shape is wrong, and will be reported
    along = [-1, *[1] * (value.ndim - axis - 1)] if value.ndim else []
    scales = np.array(grid["scales"], np.float32).reshape(along)
    zeros = np.array(grid["zero_points"], np.float32).reshape(along)
    return np.asarray((value - zeros) * scales)


def part_numbers(parts: Parts | None, axis: int | None, size: int) -> Any:
    """Return the part of each place along an axis, or None if that axis has no parts."""
    if not parts or parts["axis"] != axis or sum(run[0] for run in parts["runs"]) != size:
        return None
    return np.repeat([run[1] for run in parts["runs"]], [run[0] for run in parts["runs"]])


def tensors(name: str, ours: Any, theirs: Any, meaning: Meaning) -> Iterator[tuple[int, Any, Any]]:
    """Yield the tensors of an output in pairs, each after the number of its part of a sequence.

    Raises Mismatch if the two are not built alike. An optional output without a value has none.
    """
    if isinstance(theirs, dict):
        ours, theirs = [ours], [theirs]
    if is_maps(theirs):
        keys = meaning.get("keys") or list(theirs[0])
        theirs = table(name, theirs, keys)
        ours = table(name, ours, keys) if is_maps(ours) else ours
    if isinstance(theirs, list):
        if not isinstance(ours, (list, tuple)) or len(ours) != len(theirs):
            raise Mismatch(f"output '{name}' is not a sequence of {len(theirs)} items")
        numbers = part_numbers(meaning.get("parts"), None, len(theirs))
        for index, item in enumerate(theirs):
            for part, *pair in tensors(name, ours[index], item, meaning):
                yield part if numbers is None else int(numbers[index]), pair[0], pair[1]
    elif theirs is not None:
        if ours is None:
            raise Mismatch(f"output '{name}' has no value")
        try:
            ours, theirs = np.asarray(ours), np.asarray(theirs)
        except ValueError:
            raise Mismatch(f"output '{name}' is a sequence, not a tensor") from None
        if ours.shape != theirs.shape:
            raise Mismatch(f"output '{name}' has shape {ours.shape}, not {theirs.shape}")
        if ours.size and is_text(ours) != is_text(theirs):
            raise Mismatch(f"output '{name}' has type {ours.dtype}, not {theirs.dtype}")
        yield 0, ours, theirs


def is_text(array: Any) -> bool:
    return array.dtype.kind in "OUS"


def real_values(meaning: Meaning, feeds: dict[str, Any], shape: tuple[int, ...]) -> Any:
    """Return where a tensor is no padding, or None if it has none."""
    return padding.real_values(meaning["padding"], feeds, shape) if "padding" in meaning else None


def split(ours: Any, theirs: Any, meaning: Meaning, real: Any) -> Iterator[Piece]:
    """Yield each part of two tensors of one shape, at the positions that are `real`."""
    parts = meaning.get("parts")
    axis = parts["axis"] if parts else None
    numbers = None
    if axis is not None and axis < theirs.ndim:
        numbers = part_numbers(parts, axis, theirs.shape[axis])
    if numbers is None:
        yield Piece(0, *(a.reshape(-1) if real is None else a[real] for a in (ours, theirs)))
        return
    for part in np.unique(numbers):
        arrays = [each.compress(numbers == part, axis) for each in (ours, theirs)]
        kept = slice(None) if real is None else real.compress(numbers == part, axis).reshape(-1)
        yield Piece(int(part), *(each.reshape(-1)[kept] for each in arrays))


def answers(ours: Any, theirs: Any, meaning: Meaning, real: Any) -> Piece | None:
    """Return the classes that two tensors of scores choose, or None if they are no scores."""
    counts = ~np.isnan(theirs) if theirs.dtype.kind == "f" else np.ones(theirs.shape, bool)
    if real is not None:
        counts &= real
    if "threshold" in meaning:
        return Piece(0, *(each[counts] > meaning["threshold"] for each in (ours, theirs)))
    axis = meaning.get("class_axis")
    if axis is None or axis >= theirs.ndim or theirs.shape[axis] < 2:
        return None
    if not counts.all():
        ours, theirs = (np.where(counts, each, -np.inf) for each in (ours, theirs))
    if found := fills.find(theirs):
        counts &= ~found.where | (theirs > 0)  # where every class is masked, there is no answer
    asked = counts.any(axis)
    return Piece(0, *(np.asarray(each.argmax(axis))[asked] for each in (ours, theirs)))
