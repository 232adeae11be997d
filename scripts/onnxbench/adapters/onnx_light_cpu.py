"""onnx-light with the kernels of onnx-light-cpu, and proof that they ran."""

from __future__ import annotations

from onnxbench.adapters import Request, Unsupported, onnx_light

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from onnxbench.adapters.protocols import Effective, Feeds

_PREFIX = "onnx_light_cpu::"
_HANDED_OVER = ".builtin"
"""The suffix of the path that a kernel records when it calls onnx-light's: `Cast.builtin`."""
_TYPE_NAMES = {"float32": "FLOAT", "float64": "DOUBLE", "float4_e2m1fn": "FLOAT4E2M1"}


class Session(onnx_light.Session):
    def __init__(self, evaluator_class: Any, model: Any, request: Request, cpu: Any) -> None:
        super().__init__(evaluator_class, model, request)
        self.cpu = cpu

    def _recorded(self, feeds: Feeds) -> list[str]:
        """Return the kernels recorded in one more run.

        Kernels are chosen in the first run, so these are the ones that were timed.

        Newer releases list the path that each kernel took beside its name.
        """
        read = getattr(self.cpu, "used_kernel_paths", self.cpu.used_kernel_names)
        self.cpu.set_kernel_usage_recording(self.evaluator, True)
        self.cpu.clear_used_kernel_names(self.evaluator)
        self.run(feeds)
        recorded = list(map(str, read(self.evaluator)))
        self.cpu.set_kernel_usage_recording(self.evaluator, False)
        return recorded

    def _input_types(self) -> set[str]:
        from onnx_light.onnx.numpy_helper import to_array

        weights = self.model.graph.initializer
        dtypes = [each["dtype"] for each in self.request.inputs]
        dtypes += [to_array(weights[index]).dtype.name for index in range(len(weights))]
        return {_TYPE_NAMES.get(dtype, dtype.upper()) for dtype in dtypes}

    def _require_own_kernel(self, registered: list[Any], accelerated: set[str]) -> None:
        """Raise `Unsupported` unless onnx-light-cpu's own kernel ran the operator case.

        A kernel's name does not follow from its operator's name.
        """
        operator, domain = self.request.operator, str(self.model.graph.node[0].domain) or "ai.onnx"
        own = [k for k in registered if (k.domain or "ai.onnx", k.op_type) == (domain, operator)]
        if not own:
            raise Unsupported(f"onnx-light-cpu has no kernel for {operator} of {domain}")
        # A kernel may hand a type that it is not registered for to onnx-light, and record no path.
        types = self._input_types()
        fitting = [kernel for kernel in own if types.intersection(kernel.types)]
        if not fitting:
            raise Unsupported(f"{own[0].kernel_name} accelerates only {', '.join(own[0].types)}")
        if not any(kernel.kernel_name in accelerated for kernel in fitting):
            raise Unsupported(
                f"{fitting[0].kernel_name} did not run, or handed over to the built-in one"
            )

    def settings(self, feeds: Feeds) -> Effective:
        """Return the settings and the accelerated kernels that ran.

        A kernel records its name even when it hands the work over, so those calls are not counted.
        """
        recorded, registered = self._recorded(feeds), list(self.cpu.registered_kernels())
        names = {kernel.kernel_name for kernel in registered}
        accelerated = {
            name
            for name in names
            if recorded.count(name) > recorded.count(name.removeprefix(_PREFIX) + _HANDED_OVER)
        }
        if self.request.operator:
            self._require_own_kernel(registered, accelerated)
        if not accelerated:
            raise Unsupported("no accelerated kernel ran on this model")
        return {
            **super().settings(feeds),
            "kernels": sorted(accelerated),
            "kernel_paths": sorted(set(recorded) - names),
            "simd_level": self.cpu.detect_simd_level().name,
        }


class Adapter(onnx_light.Adapter):
    modules = ("onnx_light_cpu", "onnx_light")
    benchmarks = ("kernels", "inference", "throughput", "profile")
    accelerates = "onnx_light"

    def import_runtime(self) -> None:
        super().import_runtime()
        import onnx_light_cpu

        self.cpu = onnx_light_cpu
        onnx_light_cpu.register_kernels()  # for the whole process, and for good

    def open(self, path: str, request: Request) -> Session:
        return Session(self.evaluator_class, self.load(path, request.threads), request, self.cpu)
