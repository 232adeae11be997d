"""onnxruntime: sequential execution, one inter-op thread, spinning left at its default."""

from __future__ import annotations

from onnxbench.adapters import Request, Unavailable, devices, profiling
from onnxbench.adapters import onnxruntime_trace as trace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    from onnxbench.adapters.protocols import Effective, Feeds, Profile, Run

    class Options(TypedDict, total=False):
        graph_optimization: str
        providers: list[str]
        provider_options: dict[str, str]
        provider_library: str
        session_entries: dict[str, str]
        cpu_arena: bool
        custom_ops: list[str]
        preload_cuda: bool


_CPU = "CPUExecutionProvider"
_BFLOAT16 = 16
_SWITCHES = {"true": "1", "false": "0"}  # it would silently take "true" for off
# Otherwise its optimizer quantizes the activations that meet a quantized weight to 8 bits.
_USUAL_ENTRIES = {"session.qdq_matmulnbits_accuracy_level": "0"}
_LEVELS = {
    "disabled": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "all": "ORT_ENABLE_ALL",
}


def _switched(entries: dict[str, str]) -> dict[str, str]:
    return {key: _SWITCHES.get(value.lower(), value) for key, value in entries.items()}


def _level(options: Options, requested: bool) -> str:
    return options.get("graph_optimization") or ("all" if requested else "disabled")


def _with_words(ort: Any, session: Any, request: Request) -> Run:
    """Return a run function that passes bfloat16 as OrtValues, without copying a tensor."""
    import ctypes

    import numpy

    inputs, outputs = request.bfloat16_inputs(), request.bfloat16_outputs()

    def wrap(name: str, array: Any) -> Any:
        if name in inputs:
            return ort.OrtValue.ortvalue_from_numpy_with_onnx_type(array, _BFLOAT16)
        return ort.OrtValue.ortvalue_from_numpy(array)

    def words(value: Any) -> Any:
        memory: Any = (ctypes.c_byte * value.tensor_size_in_bytes()).from_address(value.data_ptr())
        memory.owner = value
        return numpy.frombuffer(memory, numpy.uint16).reshape(value.shape())

    def run(feeds: Feeds) -> list[Any]:
        values = session.run_with_ort_values(None, {n: wrap(n, a) for n, a in feeds.items()})
        return [words(v) if index in outputs else v.numpy() for index, v in enumerate(values)]

    return run


class Session:
    def __init__(self, adapter: Adapter, path: str, request: Request, options: Any) -> None:
        import functools

        self.adapter, self.path, self.request = adapter, path, request
        self.session, self.placement = adapter.start(path, options)
        self.run: Run = functools.partial(self.session.run, None)  # no frame of ours in the timer
        if request.bfloat16_inputs() or request.bfloat16_outputs():
            self.run = _with_words(adapter.ort, self.session, request)
        self.lazy = adapter.entries.get("session.disable_prepacking") == "1"

    def client(self) -> Session:
        return self

    def settings(self, feeds: Feeds) -> Effective:
        options, adapter = self.session.get_session_options(), self.adapter
        level = options.graph_optimization_level.name
        found = {
            "threads": options.intra_op_num_threads,
            "inter_op_threads": options.inter_op_num_threads,
            "graph_optimization": next((k for k, v in _LEVELS.items() if v == level), level),
            "optimized": level != _LEVELS["disabled"],
            "providers": self.session.get_providers(),
            "nodes_by_provider": self.placement,
            "session_entries": {k: options.get_session_config_entry(k) for k in adapter.entries},
            "cpu_arena": options.enable_cpu_mem_arena,
            **self._device(),
        }
        if self.request.operator:  # a second session is traced, as that would have slowed this one
            found["executed"] = trace.operators(adapter.traced(self.path, self.request, feeds, 1))
        return found

    def _device(self) -> Effective:
        """Return the options that the first provider accepted, and the hardware behind it."""
        first = self.adapter.providers[0]
        if first == _CPU:
            return {}
        taken = self.session.get_provider_options().get(first) or self.adapter.provider_options
        found = {"provider_options": taken}
        if first.lower().startswith(("cuda", "tensorrt", "nvtensorrt")):
            return {**found, **devices.cuda(int(taken.get("device_id", 0)))}
        if first.startswith("CoreML"):
            return {**found, **devices.apple()}
        for offered in self.adapter.offered(first):
            hardware = offered.device
            name = hardware.metadata.get("Description") or f"{hardware.vendor} {hardware.type.name}"
            return {**found, "device": name, "driver": offered.ep_metadata.get("version", "")}
        return found


class Adapter:
    modules = ("onnxruntime",)
    threaded = ("run",)
    bfloat16 = True
    options = {
        "graph_optimization": tuple(_LEVELS),
        "providers": list,
        "provider_options": dict,
        "provider_library": str,
        "session_entries": dict,
        "cpu_arena": bool,
        "custom_ops": list,
        "preload_cuda": bool,
    }
    file_options = ("provider_library", "custom_ops")

    def __init__(self, options: Options) -> None:
        import onnxruntime

        self.ort, self.chosen = onnxruntime, options
        self.entries = {**_USUAL_ENTRIES, **_switched(options.get("session_entries", {}))}
        self.providers = options.get("providers") or [_CPU]
        self.provider_options = _switched(options.get("provider_options", {}))
        if options.get("preload_cuda"):
            onnxruntime.preload_dlls()
        present = onnxruntime.get_available_providers()
        if "provider_library" in options:
            first = self.providers[0]
            onnxruntime.register_execution_provider_library(first, options["provider_library"])
            if not self.offered(first):
                raise Unavailable(f"{options['provider_library']} offers no device for {first}")
            present = [*present, first]
        for provider in self.providers:
            if provider not in present:
                raise Unavailable(
                    f"this onnxruntime has no {provider}, only {', '.join(present)}; "
                    "install a build that has it"
                )

    def offered(self, provider: str) -> list[Any]:
        """Return the devices that a provider can use. Releases before 1.22 do not list them."""
        every: list[Any] = getattr(self.ort, "get_ep_devices", list)()
        return [device for device in every if device.ep_name == provider]

    @staticmethod
    def check_options(options: Options) -> None:
        import os

        import onnxruntime

        from onnxbench.errors import unknown

        providers = options.get("providers") or [_CPU]
        for key in ("provider_options", "provider_library"):
            if options.get(key) and providers[0] == _CPU:
                raise ValueError(
                    f"`{key}` is for the first of `providers`; name a provider other than the CPU"
                )
        plug_in = [options["provider_library"]] if "provider_library" in options else []
        if plug_in and providers[1:] not in ([], [_CPU]):
            raise ValueError("only the CPU can follow a plug-in provider")
        for path in plug_in + options.get("custom_ops", []):
            if not os.path.isfile(path):
                raise ValueError(f"there is no library at {path}")
        for provider in providers[len(plug_in) :]:
            if provider not in onnxruntime.get_all_providers():
                raise ValueError(unknown("provider", provider, onnxruntime.get_all_providers()))
        if options.get("session_entries"):
            _check_entries(os.path.dirname(onnxruntime.__file__), options["session_entries"])

    @staticmethod
    def optimizes(options: Options, requested: bool) -> bool:
        return _level(options, requested) != "disabled"

    def session_options(self, request: Request, trace_in: str = "") -> Any:
        options = self.ort.SessionOptions()
        if trace_in:
            options.enable_profiling, options.profile_file_prefix = True, f"{trace_in}/trace"
        options.intra_op_num_threads = request.threads
        options.inter_op_num_threads = 1
        options.execution_mode = self.ort.ExecutionMode.ORT_SEQUENTIAL
        level = _level(self.chosen, request.optimize)
        options.graph_optimization_level = getattr(self.ort.GraphOptimizationLevel, _LEVELS[level])
        options.enable_cpu_mem_arena = self.chosen.get("cpu_arena", True)
        for key, value in self.entries.items():
            options.add_session_config_entry(key, value)
        for library in self.chosen.get("custom_ops", ()):
            options.register_custom_ops_library(library)
        return options

    def start(self, path: str | bytes, options: Any) -> tuple[Any, dict[str, int]]:
        """Return a session on the requested providers, and how many nodes each provider took."""
        first = self.providers[0]
        can_tell = hasattr(self.ort.InferenceSession, "get_provider_graph_assignment_info")
        if first != _CPU:
            key = "record_ep_graph_assignment_info" if can_tell else "disable_cpu_ep_fallback"
            options.add_session_config_entry(f"session.{key}", "1")
        providers: list[object] | None = [(first, self.provider_options), *self.providers[1:]]
        if "provider_library" in self.chosen:
            options.add_provider_for_devices(self.offered(first)[:1], self.provider_options)
            providers = None
        session = self.ort.InferenceSession(path, options, providers=providers)
        session.disable_fallback()
        for provider in self.providers:
            if provider not in session.get_providers():
                raise Unavailable(
                    f"{provider} did not load; check its options, its device and its drivers"
                )
        placement: dict[str, int] = {}
        if first != _CPU and can_tell:
            for part in session.get_provider_graph_assignment_info():
                placement[part.ep_name] = placement.get(part.ep_name, 0) + len(part.get_nodes())
            if not placement.get(first):
                raise Unavailable(f"{first} took no node of this model, so it would run on the CPU")
        return session, placement

    def open(self, path: str, request: Request) -> Session:
        return Session(self, path, request, self.session_options(request))

    def traced(self, path: str, request: Request, feeds: Feeds, calls: int) -> list[trace.Event]:
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            session = Session(self, path, request, self.session_options(request, trace_in=folder))
            for _ in range(calls):
                session.run(feeds)
            return trace.read(session.session.end_profiling())

    def profile(self, path: str, request: Request, feeds: Feeds, seconds: float) -> Profile:
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            options, optimized = self.session_options(request, trace_in=folder), None
            if self.providers == [_CPU]:  # a graph that a provider has compiled cannot be saved
                optimized = options.optimized_model_filepath = f"{folder}/optimized.onnx"
                key = "session.optimized_model_external_initializers_file_name"
                options.add_session_config_entry(key, "weights")
            session = Session(self, path, request, options)
            for _ in range(profiling.WARM_UP_CALLS):
                session.run(feeds)
            profiling.repeat(lambda: session.run(feeds), seconds)
            events = trace.read(session.session.end_profiling())
            return trace.profile(events, profiling.WARM_UP_CALLS, optimized)


def _check_entries(package: str, entries: dict[str, str]) -> None:
    """onnxruntime ignores a misspelt session key, so look for each in its binaries."""
    import glob
    import re

    from onnxbench.errors import unknown

    binaries = b""
    folder = glob.escape(package)
    for path in glob.glob(f"{folder}/capi/*.so*") + glob.glob(f"{folder}/capi/*.dylib"):
        with open(path, "rb") as file:
            binaries += file.read()
    for key in entries:
        # Keys under `ep.` are put together at run time, from a provider's name.
        if not key.startswith("ep.") and not ("." in key and key.encode() + b"\0" in binaries):
            known = re.findall(rb"((?:session|optimization|mlas)\.[a-z0-9_.]+)\0", binaries)
            raise ValueError(unknown("session entry", key, sorted({n.decode() for n in known})))
