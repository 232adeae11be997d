"""What a model takes and gives, read from its graph without its weights."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from onnxbench.errors import Refused
from onnxbench.graph import modelfile, protos, walk

Dimension = int | str | None
Array = np.typing.NDArray[Any]
_SMALL_BYTES = 4096


@dataclass(frozen=True)
class Value:
    name: str
    kind: str
    """`tensor`, `sequence` (of tensors), `map`, or `other`."""
    dtype: str
    declared: list[Dimension] | None
    """The shape, or None if even the rank is unknown. A free dimension is its name, or None."""

    def symbol(self, axis: int) -> str:
        """Return the name under which a free dimension can be set."""
        declared = self.declared[axis] if self.declared else None
        return declared if isinstance(declared, str) else f"{self.name}:{axis}"

    def free_axes(self) -> list[int]:
        return [axis for axis, d in enumerate(self.declared or ()) if not isinstance(d, int)]

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype or "complex" in self.dtype

    @property
    def is_integer(self) -> bool:
        return "int" in self.dtype


def _fetch_if_small(tensor: onnx.TensorProto, folder: str, small_bytes: int) -> None:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    nbytes = modelfile.nbytes(tensor.data_type, tensor.dims)
    path = os.path.join(folder, entries.get("location", ""))
    if nbytes <= small_bytes and os.path.isfile(path):
        data = b"".join(modelfile.read_range(path, int(entries.get("offset") or 0), nbytes))
        tensor.raw_data, tensor.data_location = data, onnx.TensorProto.DEFAULT


def read(path: str, small_bytes: int = _SMALL_BYTES) -> onnx.ModelProto:
    """Read the model with the values of only its small tensors, which may be shapes or limits."""
    try:
        model = onnx.ModelProto.FromString(modelfile.skeleton(path, small_bytes))
    except DecodeError:
        raise Refused(f"{path} is damaged or not an ONNX model. Export it again.") from None
    for tensor in protos.tensors(model):
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            _fetch_if_small(tensor, os.path.dirname(path), small_bytes)
    return model


def _dimension(dimension: Any) -> Dimension:
    if dimension.HasField("dim_value"):
        return int(dimension.dim_value) if dimension.dim_value >= 0 else None
    name = str(dimension.dim_param).strip()
    if name.isdecimal():
        return None  # a name such as "1" binds nothing
    return None if name in ("", "?", "-1", "None", "*") else name


def _value(name: str, described: Any, kind: str = "tensor") -> Value:
    field = described.WhichOneof("value")
    if field == "optional_type":
        return _value(name, described.optional_type.elem_type, kind)
    if field == "sequence_type" and kind == "tensor":
        return _value(name, described.sequence_type.elem_type, "sequence")
    if field == "map_type" and kind == "tensor":
        return Value(name, "map", _value(name, described.map_type.value_type).dtype, [])
    tensor = described.tensor_type
    if field != "tensor_type" or tensor.elem_type not in onnx.helper.get_all_tensor_dtypes():
        return Value(name, "other", "", None)
    declared = [_dimension(d) for d in tensor.shape.dim] if tensor.HasField("shape") else None
    return Value(name, kind, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).name, declared)


def inputs(model: onnx.ModelProto) -> list[Value]:
    """Return the inputs that must be fed, which excludes any input that has an initializer."""
    held = walk.weight_names(model.graph)
    return [_value(v.name, v.type) for v in model.graph.input if v.name not in held]


def defaults(model: onnx.ModelProto) -> list[Value]:
    """Return the inputs that have an initializer, and so may be fed but need not be."""
    held = {tensor.name for tensor in model.graph.initializer}
    return [_value(v.name, v.type) for v in model.graph.input if v.name in held]


def outputs(model: onnx.ModelProto) -> list[Value]:
    return [_value(v.name, v.type) for v in model.graph.output]
