"""Fill a weightless model: floats normal x 0.02, other types zero. Data that is there is kept."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator

import numpy as np
import onnx

from onnxbench.graph import modelfile, protos
from onnxbench.workloads.storage import store_externally

_DATA_FIELDS = {"raw", "float", "int32", "int64", "uint64", "double", "string"}
_BLOCK = 1 << 22


def _generate(tensor: onnx.TensorProto, random: np.random.Generator) -> Iterator[bytes]:
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
    is_float = onnx.TensorProto.DataType.Name(tensor.data_type).startswith(
        ("FLOAT", "BFLOAT", "DOUBLE")
    )
    for start in range(0, math.prod(tensor.dims), _BLOCK):
        count = min(_BLOCK, math.prod(tensor.dims) - start)
        values = random.standard_normal(count, np.float32) * 0.02 if is_float else np.zeros(count)
        yield onnx.numpy_helper.from_array(values.astype(dtype)).raw_data  # packs sub-byte types


def _payload(tensor: onnx.TensorProto, folder: str) -> Iterator[bytes] | None:
    """Return an external tensor's bytes, or None unless they are all there."""
    entries = {entry.key: entry.value for entry in tensor.external_data}
    path, offset = os.path.join(folder, entries.get("location", "")), int(entries.get("offset", 0))
    length = int(entries.get("length", 0)) or modelfile.nbytes(tensor.data_type, tensor.dims)
    if os.path.isfile(path) and os.path.getsize(path) >= offset + length:
        return modelfile.read_range(path, offset, length)
    return None


def _holds_data(tensor: onnx.TensorProto) -> bool:
    return any(
        field.name.removesuffix("_data") in _DATA_FIELDS and len(value)
        for field, value in tensor.ListFields()
    )


def materialize(source: str, path: str, seed: int, layout: str) -> None:
    """Write `source` to `path` with its weights filled, as `single-file` or `2-file`."""
    model = onnx.load(source, format="protobuf", load_external_data=False)
    for index, tensor in enumerate(protos.tensors(model)):
        is_external = tensor.data_location == onnx.TensorProto.EXTERNAL
        if not is_external and (_holds_data(tensor) or not math.prod(tensor.dims)):
            continue
        if tensor.data_type == onnx.TensorProto.STRING:
            tensor.string_data.extend([b""] * math.prod(tensor.dims))
            continue
        blocks = _payload(tensor, os.path.dirname(source)) if is_external else None
        blocks = blocks or _generate(tensor, np.random.default_rng([seed, index]))
        if layout == "single-file" or not (is_external or math.prod(tensor.dims) > 1024):
            tensor.raw_data = b"".join(blocks)
            tensor.ClearField("external_data")
            tensor.ClearField("data_location")
        else:
            store_externally(tensor, blocks, os.path.dirname(path), "model.onnx.data")
    with open(path, "wb") as file:
        file.write(model.SerializeToString())
