"""OpenVINO on the CPU, in float32 so that it does the same work as its rivals."""

from __future__ import annotations

from onnxbench.adapters import Request

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Session:
    def __init__(self, compiled: Any) -> None:
        self.compiled = compiled
        self.request = compiled.create_infer_request()
        # It drops inputs that nothing reads.
        self.names = {name for port in compiled.inputs for name in port.get_names()}

    def run(self, feeds: dict[str, Any]) -> list[Any]:
        used = {name: value for name, value in feeds.items() if name in self.names}
        return list(self.request.infer(used, share_inputs=True).to_tuple())

    def settings(self, feeds: dict[str, Any]) -> dict[str, Any]:
        return {
            "threads": int(self.compiled.get_property("INFERENCE_NUM_THREADS")),
            "precision": self.compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name(),
            "devices": list(self.compiled.get_property("EXECUTION_DEVICES")),
        }


class Adapter:
    modules = ("openvino",)
    threaded = ("run",)

    def __init__(self, options: dict[str, Any]) -> None:
        import openvino

        self.openvino = openvino

    def open(self, path: str, request: Request) -> Session:
        core = self.openvino.Core()
        config = {"INFERENCE_NUM_THREADS": request.threads, "INFERENCE_PRECISION_HINT": "f32"}
        return Session(core.compile_model(core.read_model(path), "CPU", config))
