"""OpenVINO. By default it computes in float32 on the CPU, to do the same work as its rivals."""

from __future__ import annotations

import os

from onnxbench.adapters import Request, Unavailable, Unsupported, profiling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    from onnxbench.adapters.protocols import Effective, Feeds, Kernel, Profile

    class Options(TypedDict, total=False):
        device: str
        precision: str
        hint: str


_NO_WORK = ("Input", "Output", "Const", "Parameter", "Result")
_PRODUCTS = ("FullyConnected", "MatMul", "Gemm", "Convolution", "Deconvolution")
_RECORDED = (
    "EXECUTION_MODE_HINT",
    "DYNAMIC_QUANTIZATION_GROUP_SIZE",
    "KEY_CACHE_PRECISION",
    "VALUE_CACHE_PRECISION",
    "ENABLE_CPU_PINNING",
)


def _plain(value: Any) -> object:
    """Convert an OpenVINO property to a JSON value."""
    if hasattr(value, "get_type_name"):
        return value.get_type_name()
    return value if isinstance(value, int) else str(value).rpartition(".")[2].lower()


def _on_cpu(request: Request, chooses_streams: bool) -> dict[str, object]:
    """Give each client a stream, and all of them about as many threads as its rivals have.

    Those run on each client's own thread, and on a shared pool of one less than `threads`.
    """
    per_client = round((request.clients + request.threads - 1) / request.clients)
    config: dict[str, object] = {
        "INFERENCE_NUM_THREADS": request.clients * per_client,
        "ENABLE_HYPER_THREADING": True,
        "ENABLE_CPU_PINNING": False,
    }
    if not chooses_streams:
        config["NUM_STREAMS"] = request.clients
    return config


class Session:
    """One infer request on a compiled model."""

    def __init__(
        self, openvino: Any, core: Any, compiled: Any, path: str, request: Request
    ) -> None:
        self.path = path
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
        import numpy

        # Its binding sets up its NumPy types on first use, and deadlocks if two threads do at once.
        self.openvino.Tensor(numpy.zeros(1, "float32")).data.copy()
        return Session(self.openvino, self.core, self.compiled, self.path, self.request)

    def kernels(self) -> list[Kernel]:
        """Return the layers of the optimized graph that compute something, without times."""
        found: list[Kernel] = []
        for layer in self.compiled.get_runtime_model().get_ordered_ops():
            facts, name = layer.get_rt_info(), layer.get_friendly_name()
            operator = facts["layerType"].astype(str)
            sources = [port.get_node().get_friendly_name() for port in layer.input_values()]
            if operator not in _NO_WORK:
                kernel: Kernel = {
                    "names": [name, *facts["originalLayersNames"].astype(str).split(",")],
                    "operator": "Cast" if operator == "Convert" else operator,
                    "duration_ns": 0.0,
                    "product": operator in _PRODUCTS,
                    # A layer's name does not tell which of the model's tensors it gives.
                    "inputs": [f"from {source}" for source in sources],
                    "outputs": [f"from {name}"],
                }
                found.append(kernel)
        return found

    def means_ns(self) -> dict[str, float]:
        """Return each layer's mean time over all calls so far."""
        counters = self.infer_request.profiling_info
        return {each.node_name: each.real_time.total_seconds() * 1e9 for each in counters}

    def _refuse_ignored_inputs(self) -> None:
        """Raise `Unsupported` if a fed input has a default, which OpenVINO takes for a constant.

        Only the model's file shows which inputs have defaults.
        """
        from onnxbench.graph import modelfile

        if dropped := {each["name"] for each in self.request.inputs} - self.names:
            for tensor in modelfile.scan(self.path)[0]:
                if tensor.initializer and tensor.name in dropped:
                    raise Unsupported(f"OpenVINO cannot set '{tensor.name}', which has a default")

    def settings(self, feeds: Feeds) -> Effective:
        self._refuse_ignored_inputs()
        read = self.compiled.get_property
        devices = read("EXECUTION_DEVICES")
        supported = read("SUPPORTED_PROPERTIES")
        found: dict[str, Any] = {
            "precision": _plain(read("INFERENCE_PRECISION_HINT")),
            "hint": _plain(read("PERFORMANCE_HINT")),
            **{key.lower(): _plain(read(key)) for key in _RECORDED if key in supported},
            "streams": int(read("NUM_STREAMS")),
            "devices": [devices] if isinstance(devices, str) else list(devices),
        }
        device = found["devices"][0]
        if device == "CPU":
            found["threads_of_all_streams"] = total = int(read("INFERENCE_NUM_THREADS"))
            found["threads"] = min(total, self.request.threads)
        else:
            found["device"] = self.core.get_property(device, "FULL_DEVICE_NAME")
            for key in self.core.get_property(device, "SUPPORTED_PROPERTIES"):
                if key.endswith("DRIVER_VERSION"):
                    found["driver"] = str(self.core.get_property(device, key))
        if self.request.operator:
            found["executed"] = [kernel["operator"] for kernel in self.kernels()]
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
        # Even with its pinning off, its thread library resets a thread's affinity in each call.
        # This makes hwloc, through which it does so, leave all threads where they are.
        os.environ["HWLOC_THISSYSTEM"] = "0"
        import openvino

        self.openvino = openvino
        self.device = options.get("device", "CPU").upper()
        self.config: dict[str, object] = {
            "PERFORMANCE_HINT": options.get("hint", "latency").upper()
        }
        if (precision := options.get("precision", "f32")) != "default":
            self.config["INFERENCE_PRECISION_HINT"] = precision
            # Otherwise it quantizes activations and the KV cache to 8 bits, whatever the precision.
            self.config["EXECUTION_MODE_HINT"] = "ACCURACY"

    @staticmethod
    def check_options(options: Options) -> None:
        import re

        if not re.fullmatch(r"(CPU|GPU|NPU)(\.\d+)?", options.get("device", "CPU").upper()):
            # AUTO and the like move between devices, so that a figure would belong to none.
            raise ValueError("`device` must be CPU, GPU or NPU, or a numbered one such as GPU.1")

    @staticmethod
    def optimizes(options: object, requested: bool) -> bool:
        """Return True, because OpenVINO always optimizes a model as it compiles it."""
        return True

    def _compile(self, path: str, request: Request, config: dict[str, object]) -> Session:
        core = self.openvino.Core()
        if self.device.startswith("CPU"):
            config = {**config, **_on_cpu(request, config["PERFORMANCE_HINT"] == "THROUGHPUT")}
        elif not any(name.startswith(self.device) for name in core.available_devices):
            present = ", ".join(core.available_devices)
            raise Unavailable(f"OpenVINO finds no {self.device} here, only {present}")
        elif request.clients > 1:  # a device knows best how many streams it has room for
            hint = {
                "PERFORMANCE_HINT": "THROUGHPUT",
                "PERFORMANCE_HINT_NUM_REQUESTS": request.clients,
            }
            config = {**config, **hint}
        compiled = core.compile_model(core.read_model(path), self.device, config)
        return Session(self.openvino, core, compiled, path, request)

    def open(self, path: str, request: Request) -> Session:
        return self._compile(path, request, self.config)

    def profile(self, path: str, request: Request, feeds: Feeds, seconds: float) -> Profile:
        session = self._compile(path, request, {**self.config, "PERF_COUNT": True})
        early = profiling.WARM_UP_CALLS
        for _ in range(early):
            session.run(feeds)
        before = session.means_ns()
        calls_ns = profiling.repeat(lambda: session.run(feeds), seconds)
        after, calls = session.means_ns(), len(calls_ns)
        # Layers on constants ran once, when it compiled, and have no counter.
        kernels = [kernel for kernel in session.kernels() if kernel["names"][0] in after]
        for kernel in kernels:
            name = kernel["names"][0]
            total_ns = after[name] * (early + calls) - before.get(name, 0) * early
            kernel["duration_ns"] = max(total_ns, 0) / calls
        return {"call_ns": sum(calls_ns) / calls, "kernels": kernels}
