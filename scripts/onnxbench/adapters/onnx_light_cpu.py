"""onnx-light with the kernels of onnx-light-cpu, and proof that they ran."""

from __future__ import annotations

from onnxbench.adapters import Request, Unsupported, onnx_light

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from onnxbench.adapters.protocols import Effective, Feeds

_PREFIX = "onnx_light_cpu::"


class Session(onnx_light.Session):
    def __init__(self, evaluator_class: Any, model: Any, request: Request, cpu: Any) -> None:
        super().__init__(evaluator_class, model, request)
        self.cpu, self.operator = cpu, request.operator

    def settings(self, feeds: Feeds) -> Effective:
        """Run once more with recording on. Kernels were fixed at the first run, so this tells."""
        self.cpu.set_kernel_usage_recording(self.evaluator, True)
        self.cpu.clear_used_kernel_names(self.evaluator)
        self.run(feeds)
        used = sorted({str(name) for name in self.cpu.used_kernel_names(self.evaluator)})
        self.cpu.set_kernel_usage_recording(self.evaluator, False)
        if self.operator and _PREFIX + self.operator not in used:
            raise Unsupported(f"the accelerated kernel {_PREFIX}{self.operator} did not run")
        if not any(name.startswith(_PREFIX) for name in used):
            raise Unsupported("no accelerated kernel ran on this model")
        level = self.cpu.detect_simd_level()
        return {**super().settings(feeds), "kernels": used, "simd_level": level.name}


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
