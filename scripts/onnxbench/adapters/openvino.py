"""OpenVINO. By default it computes in float32 on the CPU, to do the same work as its rivals."""

from __future__ import annotations

from onnxbench.adapters import Request, Unavailable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    from onnxbench.adapters.protocols import Effective, Feeds

    class Options(TypedDict, total=False):
        device: str
        precision: str
        hint: str


_NO_WORK = ("Input", "Output", "Const", "Parameter", "Result")


class Session:
    """One infer request on a compiled model."""

    def __init__(self, openvino: Any, core: Any, compiled: Any, request: Request) -> None:
        self.openvino, self.core, self.compiled, self.request = openvino, core, compiled, request
        self.infer_request = compiled.create_infer_request()
        # It drops inputs that nothing reads.
        self.names = {name for port in compiled.inputs for name in port.get_names()}
        self.word_inputs = self.names.intersection(request.bfloat16_inputs())
        self.word_outputs = request.bfloat16_outputs()

    def run(self, feeds: Feeds) -> list[Any]:
        used = {name: value for name, value in feeds.items() if name in self.names}
        for name in self.word_inputs:
            words = used[name]
            used[name] = self.openvino.Tensor(words, list(words.shape), self.openvino.Type.bf16)
        outputs = list(self.infer_request.infer(used, share_inputs=True).to_tuple())
        for index in self.word_outputs:  # it labels their bits float16
            outputs[index] = outputs[index].view("uint16")
        return outputs

    def client(self) -> Session:
        return Session(self.openvino, self.core, self.compiled, self.request)

    def layers(self) -> list[dict[str, str]]:
        """What OpenVINO tells of each layer of the optimized graph that computes something."""
        described = [
            {"name": layer.get_friendly_name()}
            | {key: value.astype(str) for key, value in layer.get_rt_info().items()}
            for layer in self.compiled.get_runtime_model().get_ordered_ops()
        ]
        return [layer for layer in described if layer["layerType"] not in _NO_WORK]

    def settings(self, feeds: Feeds) -> Effective:
        read = self.compiled.get_property
        devices = read("EXECUTION_DEVICES")
        found = {
            "precision": read("INFERENCE_PRECISION_HINT").get_type_name(),
            "hint": str(read("PERFORMANCE_HINT")).rpartition(".")[2].lower(),
            "streams": int(read("NUM_STREAMS")),
            "devices": [devices] if isinstance(devices, str) else list(devices),
        }
        device = found["devices"][0]
        if device == "CPU":
            found["threads"] = int(read("INFERENCE_NUM_THREADS"))
        else:
            found["device"] = self.core.get_property(device, "FULL_DEVICE_NAME")
            for key in self.core.get_property(device, "SUPPORTED_PROPERTIES"):
                if key.endswith("DRIVER_VERSION"):
                    found["driver"] = str(self.core.get_property(device, key))
        if self.request.operator:
            kinds = [layer["layerType"] for layer in self.layers()]
            found["executed"] = ["Cast" if kind == "Convert" else kind for kind in kinds]
        return found


class Adapter:
    modules = ("openvino",)
    threaded = ("run",)
    bfloat16 = True
    options = {
        "device": str,
        "precision": ("f32", "f16", "bf16", "default"),
        "hint": ("latency", "throughput"),
    }

    def __init__(self, options: Options) -> None:
        import openvino

        self.openvino = openvino
        self.device = options.get("device", "CPU").upper()
        self.config: dict[str, object] = {
            "PERFORMANCE_HINT": options.get("hint", "latency").upper()
        }
        if (precision := options.get("precision", "f32")) != "default":
            self.config["INFERENCE_PRECISION_HINT"] = precision

    @staticmethod
    def check_options(options: Options) -> None:
        import re

        if not re.fullmatch(r"(CPU|GPU|NPU)(\.\d+)?", options.get("device", "CPU").upper()):
            # AUTO and the like move between devices, so that a figure would belong to none.
            raise ValueError("`device` must be CPU, GPU or NPU, or a numbered one such as GPU.1")

    def _compile(self, path: str, request: Request, config: dict[str, object]) -> Session:
        core = self.openvino.Core()
        if self.device.startswith("CPU"):
            config = {**config, "INFERENCE_NUM_THREADS": request.threads}
        elif not any(name.startswith(self.device) for name in core.available_devices):
            present = ", ".join(core.available_devices)
            raise Unavailable(f"OpenVINO finds no {self.device} here, only {present}")
        compiled = core.compile_model(core.read_model(path), self.device, config)
        return Session(self.openvino, core, compiled, request)

    def open(self, path: str, request: Request) -> Session:
        return self._compile(path, request, self.config)
