"""onnx: an eager loader with no thread control."""

from __future__ import annotations

import os

from onnxbench.graph import protos

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

_EXTERNAL_FROM_BYTES = 1024


class Adapter:
    modules = ("onnx", "google.protobuf")

    def __init__(self, options: Mapping[str, object]) -> None:
        import onnx

        self.onnx = onnx

    def load(self, path: str, threads: int) -> Any:
        return self.onnx.load(path, format="protobuf")

    def weights(self, model: Any) -> Iterator[tuple[str, bytes]]:
        return protos.weights(model, self.onnx.numpy_helper.to_array)

    def save(self, model: Any, path: str, layout: str, threads: int, shard_bytes: int) -> None:
        if layout != "single-file":
            self._assign_files(model, os.path.basename(path), layout, shard_bytes)
        self.onnx.save(model, path)

    def serialize(self, model: Any, threads: int) -> bytes:
        data: bytes = model.SerializeToString()
        return data

    def parse(self, data: bytes, threads: int) -> Any:
        return self.onnx.ModelProto.FromString(data)

    def _assign_files(self, model: Any, name: str, layout: str, shard_bytes: int) -> None:
        shard = filled = 0
        for tensor in protos.tensors(model):
            if not tensor.HasField("raw_data"):
                continue
            # From the shape, since `len(tensor.raw_data)` would copy the tensor.
            size = self.onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
            for extent in tensor.dims:
                size *= extent
            if size < _EXTERNAL_FROM_BYTES:
                continue
            if layout == "multi-file" and filled and filled + size > shard_bytes:
                shard, filled = shard + 1, 0
            filled += size
            self.onnx.external_data_helper.set_external_data(tensor, f"{name}.data{shard}")
