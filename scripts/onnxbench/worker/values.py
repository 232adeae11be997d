"""Store inputs and outputs (arrays, lists, maps) so that any Python and NumPy can read them."""

from __future__ import annotations

import json
import os
from typing import IO, Any

import numpy as np


def _encode(value: Any, blob: IO[bytes], written: dict[int, Any]) -> Any:
    if isinstance(value, (list, tuple)):
        return {"list": [_encode(item, blob, written) for item in value]}
    if isinstance(value, dict):
        return {"map": [[key, _encode(item, blob, written)] for key, item in value.items()]}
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


def _decode(entry: Any, blob: IO[bytes], read: dict[str, Any]) -> Any:
    if "list" in entry:
        return [_decode(item, blob, read) for item in entry["list"]]
    if "map" in entry:
        return {key: _decode(item, blob, read) for key, item in entry["map"]}
    if "plain" in entry:
        return entry["plain"]
    if "strings" in entry:
        return np.array(entry["strings"], dtype=object).reshape(entry["shape"])
    if str(entry) not in read:
        blob.seek(entry["offset"])
        count = int(np.prod(entry["shape"], dtype=np.int64))
        read[str(entry)] = np.fromfile(blob, entry["dtype"], count).reshape(entry["shape"])
    return read[str(entry)]


def save(stem: str, value: Any) -> None:
    """Write `stem.json` and `stem.bin`. An array that occurs twice is stored, and loaded, once."""
    with open(f"{stem}.bin", "wb") as blob, open(f"{stem}.json", "w") as index:
        json.dump(_encode(value, blob, {}), index)


def load(stem: str) -> Any:
    with open(f"{stem}.bin", "rb") as blob, open(f"{stem}.json") as index:
        return _decode(json.load(index), blob, {})


def take(stem: str) -> Any:
    """Load a value that was stored only to be handed over, and delete its files."""
    value = load(stem)
    for suffix in ("bin", "json"):
        os.remove(f"{stem}.{suffix}")
    return value


def from_words(words: Any) -> Any:
    """bfloat16 bit patterns as float32. An array of any other type than uint16 stays as it is."""
    if getattr(words, "dtype", None) != np.uint16:
        return words
    return np.asarray(words.astype(np.uint32) << np.uint32(16)).view(np.float32)


def to_words(floats: Any) -> Any:
    """The bit patterns of the nearest bfloat16 values. Words stay as they are."""
    if floats.dtype == np.uint16:
        return floats
    bits = floats.astype(np.float32).view(np.uint32).astype(np.uint64)
    return np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)
