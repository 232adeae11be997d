"""onnx's reference evaluator, computing in float32. It makes reference outputs; it is not timed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from onnxbench.adapters import Request, words
from onnxbench.graph import protos

if TYPE_CHECKING:
    from onnxbench.adapters.protocols import Feeds


def _widen(model: Any) -> None:
    """Turn float16 into float32, which NumPy computes a hundred times faster."""
    from onnx import TensorProto, numpy_helper

    for tensor in protos.tensors(model):
        if tensor.data_type == TensorProto.FLOAT16:
            wide = numpy_helper.to_array(tensor).astype("float32")
            tensor.CopyFrom(numpy_helper.from_array(wide, tensor.name))
    for node in model.graph.node:
        for attribute in node.attribute:
            if node.op_type == "Cast" and attribute.i == TensorProto.FLOAT16:
                attribute.i = TensorProto.FLOAT


class Session:
    def __init__(self, evaluator: Any, request: Request) -> None:
        self.evaluator = evaluator
        self.run = words.around(self._run, request)

    def _run(self, feeds: Feeds) -> list[Any]:
        wide = {
            name: value.astype("float32") if getattr(value, "dtype", None) == "float16" else value
            for name, value in feeds.items()
        }
        return list(self.evaluator.run(None, wide))


class Adapter:
    modules = ("onnx",)
    benchmarks = ()
    bfloat16 = True

    def __init__(self, options: Mapping[str, object]) -> None:
        import onnx.reference

        self.onnx = onnx

    def open(self, path: str, request: Request) -> Session:
        model = self.onnx.load(path, format="protobuf")
        _widen(model)
        return Session(self.onnx.reference.ReferenceEvaluator(model), request)
