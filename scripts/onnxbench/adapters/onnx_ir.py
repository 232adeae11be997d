"""onnx-ir: loads external weights lazily, and writes them with several threads."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_PAGE_BYTES = 4096


class Adapter:
    modules = ("onnx_ir", "onnx", "google.protobuf")
    threaded = ("save_external",)

    def __init__(self, options: dict[str, Any]) -> None:
        import onnx_ir

        self.ir: Any = onnx_ir

    def load(self, path: str, threads: int) -> Any:
        return self.ir.load(path, format="protobuf")

    def _tensors(self, model: Any) -> Iterator[tuple[str, Any]]:
        kinds = self.ir.AttributeType
        for root in (model.graph, *model.functions.values()):
            graphs = [root] if root is model.graph else []
            for node in self.ir.traversal.RecursiveGraphIterator(root):
                for attribute in node.attributes.values():
                    if attribute.is_ref():
                        continue
                    single = attribute.type in (kinds.TENSOR, kinds.GRAPH)
                    held = [attribute.value] if single else attribute.value
                    if attribute.type in (kinds.TENSOR, kinds.TENSORS):
                        yield from ((tensor.name or "", tensor) for tensor in held)
                    elif attribute.type in (kinds.GRAPH, kinds.GRAPHS):
                        graphs += held
            for graph in graphs:
                yield from ((name, v.const_value) for name, v in graph.initializers.items())

    def touch(self, model: Any) -> bool:
        lazy = False
        for _, tensor in self._tensors(model):
            if isinstance(tensor, self.ir.ExternalTensor) and tensor.size:
                tensor.numpy().reshape(-1).view("uint8")[::_PAGE_BYTES].max()
                lazy = True
        return lazy

    def weights(self, model: Any) -> Iterator[tuple[str, bytes]]:
        for name, tensor in self._tensors(model):
            if tensor.dtype != self.ir.DataType.STRING and tensor.size:
                yield name, tensor.tobytes()

    def read_fully(self, model: Any, path: str, threads: int) -> Any:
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
