"""What a model takes and gives, read from its graph without its weights."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from onnxbench import modelfile
from onnxbench.errors import Refused

Dimension = int | str | None


@dataclass(frozen=True)
class Value:
    name: str
    kind: str
    """`tensor`, `sequence` (of tensors), `map`, or `other`."""
    dtype: str
    declared: list[Dimension] | None
    """None where even the rank is unknown. A free dimension is its name, or None."""

    def symbol(self, axis: int) -> str:
        """The name under which a free dimension can be set."""
        declared = self.declared[axis] if self.declared else None
        return declared if isinstance(declared, str) else f"{self.name}:{axis}"

    def free_axes(self) -> list[int]:
        return [axis for axis, d in enumerate(self.declared or ()) if not isinstance(d, int)]


def read(path: str) -> onnx.ModelProto:
    try:
        return onnx.ModelProto.FromString(modelfile.skeleton(path))
    except DecodeError:
        raise Refused(f"{path} is damaged or not an ONNX model. Export it again.") from None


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
    """Those that must be fed: an initializer that is also listed as an input keeps its value."""
    graph = model.graph
    held = {t.name for t in graph.initializer} | {s.values.name for s in graph.sparse_initializer}
    return [_value(v.name, v.type) for v in graph.input if v.name not in held]


def outputs(model: onnx.ModelProto) -> list[Value]:
    return [_value(v.name, v.type) for v in model.graph.output]
