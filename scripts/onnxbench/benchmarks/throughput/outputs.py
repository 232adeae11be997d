"""Check outputs that are made under load, at next to no cost in time or memory.

A client takes a checksum of an output. Only an output with a new checksum is kept, on the disk,
and those are held against the reference once the load is over.
"""

from __future__ import annotations

import os
import pickle
import time
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

_CHECKSUM_SHARE = 0.004
"""Of the time. A checksum is costed with warm caches, so it may really take twice that."""
_KEEPING_SHARE = 0.01


def _checksum(value: Any) -> object:
    if isinstance(value, (list, tuple)):
        return tuple(map(_checksum, value))
    if isinstance(value, dict):
        return tuple((key, _checksum(item)) for key, item in value.items())
    if not hasattr(value, "__array__"):
        return repr(value)
    array = np.asarray(value)
    if array.dtype.hasobject:
        return repr(array.tolist())
    return array.shape, array.dtype, zlib.crc32(array.ravel().view(np.uint8).data)


class Kept:
    """The distinct outputs that clients have shown, as files in a folder."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.paths: dict[object, str] = {}
        self.pause_ns = 0

    def cost(self, outputs: object) -> None:
        """Find out, on a quiet machine, how often outputs like these may be shown."""
        timings_ns = []
        for _ in range(3):
            start = time.perf_counter_ns()
            _checksum(outputs)
            timings_ns.append(time.perf_counter_ns() - start)
        self.pause_ns = int(min(timings_ns) / _CHECKSUM_SHARE)

    def show(self, outputs: object) -> int:
        """Keep these if they are new. Returns the nanoseconds to let pass before the next."""
        checksum = _checksum(outputs)
        if checksum in self.paths:
            return self.pause_ns
        start = time.perf_counter_ns()
        path = f"{self.folder}/{os.urandom(8).hex()}"
        if self.paths.setdefault(checksum, path) == path:
            with open(path, "wb") as file:
                pickle.dump(outputs, file, 5)
        return self.pause_ns + int((time.perf_counter_ns() - start) / _KEEPING_SHARE)

    def outputs(self) -> Iterator[Any]:
        for path in self.paths.values():
            with open(path, "rb") as file:
                yield pickle.load(file)
