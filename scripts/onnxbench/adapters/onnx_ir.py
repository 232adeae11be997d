"""onnx-ir: loads external weights lazily, and writes them with several threads."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

_PAGE_BYTES = 4096


class Adapter:
    modules = ("onnx_ir", "onnx", "google.protobuf")
    threaded = ("save_external",)

    def __init__(self, options: Mapping[str, object]) -> None:
        import onnx
        import onnx_ir

        self.onnx = onnx
        self.ir: Any = onnx_ir

    def load(self, path: str, threads: int) -> Any:
        return self.ir.load(path, format="protobuf")

    def _holders(self, model: Any) -> Iterator[tuple[Any, Any]]:
        """Yield (initializer, None) and (node or function, tensor attribute) for every tensor."""
        kinds = self.ir.AttributeType
        owners, graphs = list(model.functions.values()), [model.graph]
        owners += [node for function in model.functions.values() for node in function]
        while graphs or owners:
            if graphs:
                graph = graphs.pop()
                yield from ((value, None) for value in graph.initializers.values())
                owners += graph
                continue
            owner = owners.pop()
            for attribute in list(owner.attributes.values()):
                if attribute.is_ref() or attribute.value is None:
                    continue
                if attribute.type in (kinds.TENSOR, kinds.TENSORS):
                    yield owner, attribute
                elif attribute.type in (kinds.GRAPH, kinds.GRAPHS):
                    graphs += (
                        [attribute.value] if attribute.type == kinds.GRAPH else attribute.value
                    )

    def _tensors(self, model: Any) -> Iterator[tuple[str, Any]]:
        for holder, attribute in self._holders(model):
            if attribute is None:
                yield holder.name, holder.const_value
            else:
                single = attribute.type == self.ir.AttributeType.TENSOR
                for tensor in [attribute.value] if single else attribute.value:
                    yield tensor.name or "", tensor

    def _is_packed_on_disk(self, tensor: Any) -> bool:
        return isinstance(tensor, self.ir.ExternalTensor) and tensor.dtype.bitwidth < 8

    def _as_stored(self, tensor: Any) -> Any:
        """View an external 2-, 4- or 6-bit tensor as plain bytes, which are not unpacked."""
        if not self._is_packed_on_disk(tensor):
            return tensor
        if "as_bytes" not in tensor.meta:  # kept, so that its mapping lives as long as the model
            tensor.meta["as_bytes"] = self.ir.ExternalTensor(
                tensor.location,
                tensor.offset,
                tensor.length,
                self.ir.DataType.UINT8,
                shape=self.ir.Shape([tensor.nbytes]),
                name=tensor.name,
                base_dir=tensor.base_dir,
            )
        return tensor.meta["as_bytes"]

    def touch(self, model: Any) -> bool:
        lazy = False
        for _, tensor in self._tensors(model):
            if isinstance(tensor, self.ir.ExternalTensor) and tensor.size:
                self._as_stored(tensor).numpy().reshape(-1).view("uint8")[::_PAGE_BYTES].max()
                lazy = True
        return lazy

    def weights(self, model: Any) -> Iterator[tuple[str, bytes]]:
        for name, tensor in self._tensors(model):
            if tensor.dtype != self.ir.DataType.STRING and tensor.size:
                yield name, self._as_stored(tensor).tobytes()

    def _read_packed(self, tensor: Any) -> Any:
        if not self._is_packed_on_disk(tensor):
            return tensor
        return self.ir.PackedTensor(
            self._as_stored(tensor).numpy().copy(),
            tensor.dtype,
            shape=tensor.shape,
            name=tensor.name,
            doc_string=tensor.doc_string,
            metadata_props=tensor.metadata_props,
        )

    def read_fully(self, model: Any, path: str, threads: int) -> Any:
        # `load_to_model` would unpack such weights, and the timed save would pack them again.
        for holder, attribute in self._holders(model):
            if attribute is None:
                holder.const_value = self._read_packed(holder.const_value)
            elif self._is_packed_on_disk(attribute.value):
                packed = self._read_packed(attribute.value)
                holder.attributes[attribute.name] = self.ir.AttrTensor(attribute.name, packed)
        return self.ir.external_data.load_to_model(model)

    def save(self, model: Any, path: str, layout: str, threads: int, shard_bytes: int) -> None:
        if layout == "single-file":
            self.ir.save(model, path)
            return
        self.ir.save(
            model,
            path,
            external_data=os.path.basename(path) + ".data",
            size_threshold_bytes=1024,
            convert_attributes=True,
            max_shard_size_bytes=shard_bytes if layout == "multi-file" else None,
            max_workers=threads,
        )

    def serialize(self, model: Any, threads: int) -> bytes:
        data: bytes = self.ir.to_proto(model).SerializeToString()
        return data

    def parse(self, data: bytes, threads: int) -> Any:
        return self.ir.from_proto(self.onnx.ModelProto.FromString(data))
