"""tract 0.22 and later. It has no thread control, and its inputs are positional."""

from __future__ import annotations

import os

from onnxbench.adapters import Request, Unavailable, Unsupported, devices

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    from onnxbench.adapters.protocols import Effective, Feeds, Kernel, Profile
    from onnxbench.contracts.reference import Input

    class Options(TypedDict, total=False):
        runtime: str
        pulse: int
        pulse_symbol: str
        fixed_shapes: bool


_NO_WORK = ("Source", "Const")
_PRODUCTS = ("OptMatMul", "EinSum", "EinSumMatMul", "Conv", "DepthWiseConv")
_SMALLEST_NNEF = "version 1.0; graph g(x) -> (y) { x = external<scalar>(shape=[4]); y = exp(x); }"


def _cached_files() -> int:
    """Count the compiled kernels in tract's default cache folder."""
    return sum(len(files) for _, _, files in os.walk(os.path.expanduser("~/.cache/tract")))


def _read_profile(text: str) -> Profile:
    import json

    report = json.loads(text)
    inside: dict[int, list[str]] = {}  # these have no time of their own
    for node in report["nodes"]:
        for owner, _ in node["qualified_id"][0][:1]:
            inside.setdefault(owner, []).append(node["node_name"])
    kernels: list[Kernel] = [
        {
            "names": [node["node_name"]],
            "operator": node["op_name"],
            "duration_ns": (node.get("secs_per_iter") or 0) * 1e9,
            "inside": inside.get(node["qualified_id"][1], []),
            "product": node["op_name"] in _PRODUCTS,
        }
        for node in report["nodes"]
        if node["op_name"] not in _NO_WORK and not node["qualified_id"][0]
    ]
    call_s = (report.get("profiling_info") or {}).get("secs_per_iter", 0)
    return {"call_ns": call_s * 1e9, "kernels": kernels}


def _fact(described: Input, fixed: bool) -> str | None:
    """Return an input's shape as tract writes it, or None if the declared shape is enough.

    A dimension keeps its plain name unless `fixed`. Any other gets the size that will be fed, or
    a sum of symbols if it changes from call to call.
    """
    declared, shape = described["declared"], described["shape"] or []
    unknown: list[str | None] = [None] * len(shape)
    varying = described.get("varying", unknown)
    sizes = [
        name if not fixed and str(name or "").isidentifier() else changing or size
        for name, changing, size in zip(declared or unknown, varying, shape)  # noqa: B905
    ]
    if sizes == declared:
        return None
    dtype = described["dtype"]
    short = dtype.replace("uint", "u").replace("int", "i").replace("float", "f")
    return ",".join([*map(str, sizes), short])


class Session:
    """A session whose calls each start from a fresh state, which `reset` makes untimed."""

    def __init__(self, runnable: Any, names: list[str], runtime: str, request: Request) -> None:
        self.runnable, self.names, self.runtime, self.request = runnable, names, runtime, request
        self.state = runnable.spawn_state()

    def reset(self) -> None:
        self.state = self.runnable.spawn_state()

    def run(self, feeds: Feeds) -> list[Any]:
        return [value.to_numpy() for value in self.state.run([feeds[n] for n in self.names])]

    def client(self) -> Session:
        return Session(self.runnable, self.names, self.runtime, self.request)

    def settings(self, feeds: Feeds) -> Effective:
        found: dict[str, object] = {"threads": 1, "runtime": self.runtime}
        if self.runtime != "cpu":
            found.update(devices.cuda(0) if "cuda" in self.runtime else devices.apple())
        elif self.request.operator and hasattr(self.runnable, "profile_json"):  # from 0.23
            untimed = _read_profile(self.runnable.profile_json(None))
            found["executed"] = [kernel["operator"] for kernel in untimed["kernels"]]
        return found


class StreamingSession:
    """A session that feeds the whole input pulse by pulse, and keeps its state between calls."""

    def __init__(self, plain: Session, pulse: int, properties: dict[str, list[int]]) -> None:
        self.plain, self.pulse, self.properties = plain, pulse, properties

    def run(self, feeds: Feeds) -> list[Any]:
        import numpy

        axes = self.properties["input_axes"]
        length = feeds[self.plain.names[0]].shape[axes[0]]
        pulses = []
        for start in range(0, length, self.pulse):
            window = slice(start, start + self.pulse)
            chunk = {
                name: feeds[name][(slice(None),) * axes[index] + (window,)]
                for index, name in enumerate(self.plain.names)
            }
            pulses.append(self.plain.run(chunk))
        return [
            numpy.concatenate([outputs[index] for outputs in pulses], axis)
            for index, axis in enumerate(self.properties["output_axes"])
        ]

    def replay(self, feeds: Feeds) -> list[tuple[Any, int]]:
        self.plain.reset()
        outputs, delays = self.run(feeds), self.properties["delay"]
        return [
            (outputs[index][(slice(None),) * axis + (slice(delays[index], None),)], axis)
            for index, axis in enumerate(self.properties["output_axes"])
        ]

    def settings(self, feeds: Feeds) -> Effective:
        return {**self.plain.settings(feeds), "pulse": self.pulse, **self.properties}


class Adapter:
    modules = ("tract",)
    options = {
        "runtime": ("cpu", "cuda", "metal"),
        "pulse": int,
        "pulse_symbol": str,
        "fixed_shapes": bool,
    }

    def __init__(self, options: Options) -> None:
        import tract

        self.tract = tract
        self.legacy = not hasattr(tract, "runtime_for_name")
        self.pulse = options.get("pulse")
        self.symbol = options.get("pulse_symbol", "S")
        self.fixed = options.get("fixed_shapes")
        self.device = None
        self.cached: int | None = None
        wanted = options.get("runtime", "cpu")
        if wanted == "cpu":
            return
        if self.legacy:
            raise Unavailable(f"tract {self.version()} has no {wanted} runtime; use 0.23 or later")
        if wanted == "cuda":
            # A worker's cache folder is empty, so every `open` would compile the kernels again.
            os.environ.pop("XDG_CACHE_HOME", None)
            self.cached = _cached_files()
        try:
            self.device = tract.runtime_for_name(wanted)
        except tract.TractError as error:
            raise Unavailable(f"tract has no {wanted} device here: {error}") from None

    @staticmethod
    def check_options(options: Options) -> None:
        if options.get("pulse", 1) < 1:
            raise ValueError("`pulse` must be 1 or more")
        if "pulse" in options and options.get("fixed_shapes"):
            raise ValueError("`pulse` needs a free dimension, so it excludes `fixed_shapes`")
        if options.get("runtime") == "cuda":
            try:
                Adapter(options).compile_kernels()
            except Unavailable:
                pass  # the samples will say so

    @staticmethod
    def optimizes(options: object, requested: bool) -> bool:
        """Return True, because tract always optimizes a model as it makes it runnable."""
        return True

    def compile_kernels(self) -> None:
        """Prepare a tiny model, which makes tract compile and cache all its CUDA kernels."""
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            with open(f"{folder}/graph.nnef", "w") as file:
                file.write(_SMALLEST_NNEF)
            if self.device is not None:
                self.device.prepare(self.tract.nnef().load(folder))

    def fallback(self, request: Request) -> Options | None:
        """Ask for fixed shapes, as many exported models run only once tract knows their sizes."""
        tensors = [described for described in request.inputs if described["shape"]]
        differs = any(_fact(each, True) != _fact(each, False) for each in tensors)
        return {"fixed_shapes": True} if differs and self.fixed is None and not self.pulse else None

    def version(self) -> str:
        """Return the wheel's version. The library in the 0.22.1 wheel calls itself 0.22.1-pre."""
        import importlib.metadata

        beside = [self.tract.__path__[0].rpartition("/")[0]]
        wheels = importlib.metadata.distributions(name="tract", path=beside)
        return str(next((wheel.version for wheel in wheels), self.tract.version()))

    def _typed_model(self, path: str, request: Request) -> tuple[Any, list[str]]:
        """Return the model before it is optimized, and the names of its inputs."""
        if self.legacy and any(output["dtype"] != "float32" for output in request.outputs):
            raise Unsupported(f"tract {self.version()} hands every output to NumPy as float32")
        reader = self.tract.onnx()
        model = reader.model_for_path(path) if self.legacy else reader.load(path)
        names = [model.input_name(index) for index in range(model.input_count())]
        self._set_facts(model, names, request)
        return model.into_typed().into_decluttered() if self.legacy else model.into_model(), names

    def profile(self, path: str, request: Request, feeds: Feeds, seconds: float) -> Profile:
        """Profile the model. tract's profiler ignores `seconds` and runs for five seconds."""
        if self.pulse or self.device is not None:
            raise Unsupported("tract's profiler is for whole inputs on the CPU")
        model, names = self._typed_model(path, request)
        inputs = [feeds[name] for name in names]
        if self.legacy:
            return _read_profile(model.into_optimized().profile_json(inputs, None))
        return _read_profile(model.into_runnable().profile_json(inputs))

    def open(self, path: str, request: Request) -> Session | StreamingSession:
        model, names = self._typed_model(path, request)
        properties = self._make_pulsed(model, request) if self.pulse else None
        if self.device is not None:
            session = Session(self.device.prepare(model), names, self.device.name(), request)
            if self.cached is not None and _cached_files() != self.cached:
                raise Unavailable("tract had to compile its CUDA kernels first; run again")
        else:
            runnable = (model.into_optimized() if self.legacy else model).into_runnable()
            session = Session(runnable, names, "cpu", request)
        return StreamingSession(session, self.pulse or 0, properties) if properties else session

    def _set_facts(self, model: Any, names: list[str], request: Request) -> None:
        if request.bfloat16_inputs() or request.bfloat16_outputs():
            raise Unsupported("tract has no bfloat16")
        for described in request.inputs:
            if described["shape"] is None or described["dtype"] == "object":
                raise Unsupported(f"tract takes numeric tensors only, not '{described['name']}'")
            if described["name"] not in names:
                raise Unsupported(f"tract cannot set '{described['name']}', which has a default")
            if fact := _fact(described, bool(self.fixed)):
                model.set_input_fact(names.index(described["name"]), fact)
        # Exporters name output dimensions freely; tract would hold them against what it infers.
        for index in range(model.output_count()):
            model.set_output_fact(index, None)

    def _make_pulsed(self, model: Any, request: Request) -> dict[str, list[int]]:
        for described in request.inputs:
            declared, shape = described["declared"] or [], described["shape"] or []
            if self.symbol not in declared:
                raise Unsupported(
                    f"input '{described['name']}' has no dimension '{self.symbol}' to stream "
                    "along; set the option pulse_symbol"
                )
            length = shape[declared.index(self.symbol)]
            if length % (self.pulse or 1):
                raise Unsupported(f"{self.symbol}={length} is not a multiple of pulse {self.pulse}")
        if self.legacy:
            model.pulse(self.symbol, str(self.pulse))
        else:
            model.transform(self.tract.Pulse(str(self.pulse), symbol=self.symbol))
        return {
            name: self._integers(model.property(f"pulse.{name}"))
            for name in ("delay", "input_axes", "output_axes")
        }

    def _integers(self, value: Any) -> list[int]:
        if not self.legacy:
            return [int(item) for item in value.to_numpy()]
        import ctypes

        # Its own `to_numpy` would read these int64 values as float32.
        shape, data = ctypes.POINTER(ctypes.c_size_t)(), ctypes.POINTER(ctypes.c_int64)()
        arguments = (value.ptr, None, None, ctypes.byref(shape), ctypes.byref(data))
        self.tract.check(self.tract.lib.tract_value_as_bytes(*arguments))
        return [data[index] for index in range(shape[0])]
