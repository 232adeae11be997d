"""Which positions of a batch are real, and which are padding."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from onnxbench.contracts.reference import Mask, Padding


def real_positions(mask: Mask, fed: Any, length: int) -> Any:
    """Return a matrix that is true at the real positions. `length` is that of the padded axis."""
    if "marker" not in mask:
        return np.arange(length) < fed.reshape(-1, 1)
    real = (fed == mask["marker"]) == mask["marks_real"]
    return real.reshape(len(real) if real.ndim > 1 else 1, -1)


def spread(real: Any, axes: list[int], shape: tuple[int, ...]) -> Any:
    """Lay that matrix over these axes of a tensor. Return None if their sizes do not fit."""
    if len(axes) == 1:
        real = real.reshape(-1)
    if max(axes) >= len(shape) or tuple(shape[axis] for axis in axes) != real.shape:
        return None
    widened = real.reshape(real.shape + (1,) * (len(shape) - real.ndim))
    return np.broadcast_to(np.moveaxis(widened, range(len(axes)), axes), shape)


def real_values(padding: Padding, feeds: dict[str, Any], shape: tuple[int, ...]) -> Any:
    """Return where an output of this shape is real, or None if all of it is."""
    fed, axes = feeds.get(padding["mask"]["input"]), padding["axes"]
    if fed is None or not fed.size or max(axes) >= len(shape):
        return None
    length = shape[axes[-1]] // (len(fed) if len(axes) == 1 and fed.ndim else 1)
    real = real_positions(padding["mask"], fed, length)
    return None if real.all() else spread(real, axes, shape)
