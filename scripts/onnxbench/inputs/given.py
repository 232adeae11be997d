"""What the user supplies: real inputs from files, and values from the command line."""

from __future__ import annotations

import json
import math
import re
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from onnxbench.errors import Refused, unknown
from onnxbench.graph.signature import Array, Value
from onnxbench.inputs.files import INPUT_FORMS, MAX_INPUT_BYTES, input_files

Given = dict[str, Array | list[Array]]
_NUMBERED = re.compile(r"(?:input|arr)_(\d+)")


def convert(array: Array, value: Value) -> Array:
    """Convert an array to the input's type. Raises ValueError if its values would not survive."""
    is_text = array.dtype.kind in "OUS"
    if value.dtype == "bfloat16" and array.dtype.str[1:] in ("u2", "V2"):
        return array.view(value.dtype)  # the bit patterns, which is how NumPy saves them
    loses_part = array.dtype.kind == "c" and "complex" not in value.dtype
    if is_text != (value.dtype == "object") or loses_part or array.dtype.names:
        raise ValueError(f"has type {array.dtype}; the model takes {value.dtype}")
    with np.errstate(all="ignore"):
        converted = (array.astype(str) if is_text else array).astype(value.dtype)
        if is_text:
            return converted
        lost = (
            np.isfinite(array) & ~np.isfinite(converted) if value.is_float else converted != array
        )
    if lost.any():
        raise ValueError(f"holds {array[lost][0]}, which does not fit its type, {value.dtype}")
    return converted


def _as_array(held: object) -> Array:
    try:
        array = np.asarray(held)
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError(f"is not an array with rows of equal length ({cause(error)})") from None
    items = array.flat if array.dtype.hasobject else ()
    if odd := [item for item in items if not isinstance(item, str | bytes)]:
        worst = min(odd, key=lambda item: isinstance(item, int | float) and abs(item) < 2**63)
        raise ValueError(f"holds {repr(worst)[:40]} in an array of objects, which is not a tensor")
    return array


def _checked(held: object, value: Value, adds_batch: bool) -> Array:
    array, declared = _as_array(held), value.declared
    lacks_axis = declared and len(declared) == array.ndim + 1
    if adds_batch and lacks_axis and ((declared or [])[0] == 1 or 0 in value.free_axes()):
        array = array[np.newaxis]
    if declared and (
        len(declared) != array.ndim
        or any(isinstance(d, int) and d != n for d, n in zip(declared, array.shape, strict=True))
    ):
        raise ValueError(f"has shape {array.shape}; the model takes {declared}")
    return convert(array, value)


def _unpacked_bytes(file: Path) -> int:
    if not zipfile.is_zipfile(file):
        return file.stat().st_size
    with zipfile.ZipFile(file) as archive:
        return sum(member.file_size for member in archive.infolist())


def _name(stated: str, required: list[Value], names: list[str]) -> str:
    """Return the input that a name means.

    `input_1` and `arr_1` mean the second input, unless the model has one of that name.
    """
    numbered = _NUMBERED.fullmatch(stated)
    if stated in names or not numbered or int(numbered[1]) >= len(required):
        return stated
    return required[int(numbered[1])].name


def _entries(
    file: Path, required: list[Value], names: list[str]
) -> Iterator[tuple[str, Array | list[Array]]]:
    if file.suffix == ".pb":
        placed = _name(file.stem, required, [])
        if any(value.name == placed and value.kind == "sequence" for value in required):
            items = onnx.SequenceProto.FromString(file.read_bytes()).tensor_values
            yield placed, [onnx.numpy_helper.to_array(item) for item in items]
            return
        tensor = onnx.TensorProto.FromString(file.read_bytes())
        array = onnx.numpy_helper.to_array(tensor, str(file.parent))
        yield tensor.name if tensor.name in names else placed, array
    elif file.suffix == ".npy":
        yield _name(file.stem, required, names), np.load(file)
    else:
        with zipfile.ZipFile(file), np.load(file) as content:
            for key in content.files:
                yield _name(key, required, names), np.asarray(content[key])


def _by_name(required: list[Value], optional: list[Value]) -> dict[str, Value]:
    return {v.name: v for v in (*required, *optional) if v.kind in ("tensor", "sequence")}


def arrays(path: str, required: list[Value], optional: list[Value]) -> Given:
    """Return the arrays in the files of one request, as they are."""
    found: Given = {}
    total_bytes = 0
    for file in map(Path, input_files(path)):
        try:
            total_bytes += _unpacked_bytes(file)
            if total_bytes <= MAX_INPUT_BYTES:
                found.update(_entries(file, required, list(_by_name(required, optional))))
        except Exception as error:  # zipfile, zlib, NumPy and protobuf each have their own
            kind = {".npy": "an .npy file", ".pb": "a tensor"}.get(file.suffix, "an .npz file")
            raise Refused(
                f"{file} cannot be read as {kind} ({cause(error)}). Give {INPUT_FORMS}."
            ) from None
    if total_bytes > MAX_INPUT_BYTES:
        raise Refused(f"{path} holds over 4 GiB, the limit on inputs. Use smaller ones.")
    if len(required) == 1 and list(found) == [Path(path).stem]:
        return {required[0].name: found[Path(path).stem]}
    return found


def cause(error: BaseException) -> str:
    return " ".join(str(error).split())[:200] or type(error).__name__


def fitted(
    place: str,
    found: Mapping[str, Any],
    required: list[Value],
    optional: list[Value],
    adds_batch: bool = False,
) -> Given:
    """Check one request against the model's inputs, and convert it to their types.

    With `adds_batch`, an input that lacks only the first axis is taken as a batch of one.
    """
    by_name, converted = _by_name(required, optional), Given()
    for name, held in found.items():
        if name not in by_name:
            raise Refused(f"{place}: {unknown('input', name, list(by_name))}")
        try:
            value = by_name[name]
            if value.kind != "sequence":
                converted[name] = _checked(held, value, adds_batch)
            elif np.iterable(held):
                converted[name] = [_checked(item, value, False) for item in held]
            else:
                raise ValueError("is a single value; the model takes a sequence of tensors")
        except ValueError as error:
            raise Refused(f"{place}: '{name}' {error}.") from None
    return converted


def read(path: str, required: list[Value], optional: list[Value]) -> Given:
    """Return the user's own inputs, checked against the model's and converted to its types."""
    return fitted(path, arrays(path, required, optional), required, optional)


def parse(text: str | list[str], value: Value) -> Array:
    """Parse a `--value`: one number for all elements, or several with commas between them."""
    items = [text] if isinstance(text, str) else text
    try:
        if value.kind != "tensor":
            raise ValueError("is not a tensor")
        if value.dtype == "object":
            return np.array(items, object)
        words = [w.strip("[] ") for item in items for w in item.lower().split(",")]
        try:
            numbers = [
                json.loads(w) if re.fullmatch(r"true|false|-?[1-9]\d{0,17}", w) else float(w)
                for w in words
            ]
        except ValueError:
            raise ValueError(f"takes numbers, true or false, not '{','.join(items)}'") from None
        return convert(np.array(numbers), value)
    except ValueError as error:
        raise Refused(f"--value: '{value.name}' {error}.") from None


def spread(items: Array, shape: list[int], name: str) -> Array:
    """Fill a shape from one item for each element, for each place of the last axis, or for all."""
    if items.size == math.prod(shape):
        return items.reshape(shape)
    if items.size not in (1, *shape[-1:]):
        raise Refused(
            f"--value: '{name}' has shape {shape}, which {items.size} values do not fill."
        )
    return np.broadcast_to(items.reshape(-1), shape).copy()


def spelt(array: Array) -> str:
    """Return the shortest text from which `parse` and `spread` make this array again."""
    items = array.reshape(-1)
    for count in (1, *array.shape[-1:]):
        if items.size and (items.reshape(-1, count) == items[:count]).all():
            items = items[:count]
            break
    if array.dtype == object:
        return ",".join(map(str, items))
    return ",".join(str(item).lower().removesuffix(".0") for item in items)
