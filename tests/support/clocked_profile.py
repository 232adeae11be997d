"""onnxruntime with the kernels that it really executes, each at a set cost on its own clock."""

from onnxbench.adapters import onnxruntime
from onnxbench.worker.loop import Loop

COSTS_MS = {"MatMul": 3.0, "Tanh": 0.5, "Pow": 5.0, "Gather": 0.5, "Add": 0.25}


class Adapter(onnxruntime.Adapter):
    options = {**onnxruntime.Adapter.options, "slow": str, "overhead_ms": float}

    def __init__(self, options):
        own = dict(options)
        self.slow, self.overhead_ms = own.pop("slow", None), own.pop("overhead_ms", 0)
        super().__init__(own)
        self.now_ns, self.kernels = 0, []
        Loop.__init__.__defaults__ = (lambda: self.now_ns,)

    def cost_ns(self, path, request, feeds):
        if not self.kernels:
            self.kernels = super().profile(path, request, feeds, 0)["kernels"]
            for kernel in self.kernels:
                operator = kernel["operator"]
                kernel["duration_ns"] = 1e6 * (COSTS_MS[operator] + (operator.lower() == self.slow))
        return sum(kernel["duration_ns"] for kernel in self.kernels)

    def open(self, path, request):
        session = super().open(path, request)
        compute = session.run

        def run(feeds):
            self.now_ns += int(self.cost_ns(path, request, feeds))
            return compute(feeds)

        session.run = run
        return session

    def profile(self, path, request, feeds, seconds):
        self.kernels = []  # the profiler's copy of the model has other names
        call_ns = self.cost_ns(path, request, feeds) + 1e6 * self.overhead_ms
        return {"call_ns": call_ns, "kernels": self.kernels}
