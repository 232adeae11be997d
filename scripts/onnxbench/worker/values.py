"""Store inputs and outputs (arrays, lists, maps) so that any Python and NumPy can read them."""

from __future__ import annotations

import json
from typing import IO, Any

import numpy as np


def _encode(value: Any, blob: IO[bytes]) -> dict[str, Any]:
    if isinstance(value, (list, tuple)):
        return {"list": [_encode(item, blob) for item in value]}
    if isinstance(value, dict):
        return {"map": [[key, _encode(item, blob)] for key, item in value.items()]}
    if not isinstance(value, (np.ndarray, np.generic)):
        return {"plain": value}
    array = np.asarray(value)
    if array.dtype.kind in "OUS":
        texts = [x.decode() if isinstance(x, bytes) else str(x) for x in array.flat]
        return {"strings": texts, "shape": array.shape}
    if array.dtype.kind not in "biufc":
        array = array.astype(np.float32)  # bfloat16 and the like, which only an extension knows
    entry = {"dtype": array.dtype.name, "shape": array.shape, "offset": blob.tell()}
    blob.write(np.ascontiguousarray(array).data)
    return entry


def _decode(entry: dict[str, Any], blob: IO[bytes]) -> Any:
    if "list" in entry:
        return [_decode(item, blob) for item in entry["list"]]
    if "map" in entry:
        return {key: _decode(item, blob) for key, item in entry["map"]}
    if "plain" in entry:
        return entry["plain"]
    if "strings" in entry:
        return np.array(entry["strings"], dtype=object).reshape(entry["shape"])
    blob.seek(entry["offset"])
    count = int(np.prod(entry["shape"], dtype=np.int64))
    return np.fromfile(blob, entry["dtype"], count).reshape(entry["shape"])


def save(stem: str, value: Any) -> None:
    """Write `stem.json` and `stem.bin`."""
    with open(f"{stem}.bin", "wb") as blob, open(f"{stem}.json", "w") as index:
        json.dump(_encode(value, blob), index)


def load(stem: str) -> Any:
    with open(f"{stem}.bin", "rb") as blob, open(f"{stem}.json") as index:
        return _decode(json.load(index), blob)
