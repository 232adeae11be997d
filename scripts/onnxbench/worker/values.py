"""Store inputs and outputs (arrays, lists, maps) so that any Python and NumPy can read them."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import IO, Any

import numpy as np

Allocate = Callable[[int, Any], Any]


def encode(value: Any, blob: IO[bytes], written: dict[int, Any]) -> Any:
    if isinstance(value, (list, tuple)):
        return {"list": [encode(item, blob, written) for item in value]}
    if isinstance(value, dict):
        return {"map": [[key, encode(item, blob, written)] for key, item in value.items()]}
    if not isinstance(value, (np.ndarray, np.generic)):
        return {"plain": value}
    if id(value) in written:
        return written[id(value)]
    array = np.asarray(value)
    if array.dtype.kind in "OUS":
        texts = [x.decode() if isinstance(x, bytes) else str(x) for x in array.flat]
        return {"strings": texts, "shape": array.shape}
    if array.dtype.kind not in "biufc":
        array = array.astype(np.float32)  # a type that only an extension knows
    entry = {"dtype": array.dtype.name, "shape": array.shape, "offset": blob.tell()}
    blob.write(np.ascontiguousarray(array).data)
    written[id(value)] = entry
    return entry


def decode(entry: Any, blob: Any, read: dict[str, Any], empty: Allocate) -> Any:
    if "list" in entry:
        return [decode(item, blob, read, empty) for item in entry["list"]]
    if "map" in entry:
        return {key: decode(item, blob, read, empty) for key, item in entry["map"]}
    if "plain" in entry:
        return entry["plain"]
    if "strings" in entry:
        return np.array(entry["strings"], dtype=object).reshape(entry["shape"])
    if str(entry) not in read:
        blob.seek(entry["offset"])
        count = int(np.prod(entry["shape"], dtype=np.int64))
        array = empty(count, entry["dtype"])
        if blob.readinto(array) != array.nbytes:
            raise ValueError(f"{blob.name} is shorter than its index says")
        read[str(entry)] = array.reshape(entry["shape"])
    return read[str(entry)]


def save(stem: str, value: Any) -> None:
    """Write `stem.json` and `stem.bin`. An array that occurs twice is stored, and loaded, once."""
    with open(f"{stem}.bin", "wb") as blob, open(f"{stem}.json", "w") as index:
        json.dump(encode(value, blob, {}), index)


def load(stem: str, empty: Allocate = np.empty) -> Any:
    """Read a stored value. `empty` makes each flat array, from its length and its type."""
    with open(f"{stem}.bin", "rb") as blob, open(f"{stem}.json") as index:
        return decode(json.load(index), blob, {}, empty)


def take(stem: str) -> Any:
    """Load a value that was stored only to be handed over, and delete its files."""
    value = load(stem)
    for suffix in ("bin", "json"):
        os.remove(f"{stem}.{suffix}")
    return value


def from_words(words: Any) -> Any:
    """Convert bfloat16 bit patterns to float32. An array that is not uint16 stays as it is."""
    if getattr(words, "dtype", None) != np.uint16:
        return words
    return np.asarray(words.astype(np.uint32) << np.uint32(16)).view(np.float32)


def to_words(floats: Any) -> Any:
    """Return the bit patterns of the nearest bfloat16 values. Words stay as they are."""
    if floats.dtype == np.uint16:
        return floats
    bits = floats.astype(np.float32).view(np.uint32).astype(np.uint64)
    return np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)
