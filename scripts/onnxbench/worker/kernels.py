"""kernels: one operator over a sweep of sizes."""

from __future__ import annotations

from onnxbench.worker import Metric, steady

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from onnxbench.worker.sample import Sample

QUESTION = "How do Exp and Log scale around the sizes where kernels go parallel?"
ROLES = ("runtime",)
SETTINGS = ("ops", "sizes", "parallel_from", "loop")
METRICS = {"latency": Metric("us", "The median call, from NumPy input to NumPy output.")}


def operations(case: dict[str, Any]) -> dict[str, list[str]]:
    return {"run": list(METRICS)}


def measure(sample: Sample) -> None:
    steady.measure_latency(sample)


def floor(sample: Sample) -> None:
    from onnxbench.worker import running

    (array,) = running.load_inputs(sample)["feeds"].values()
    steady.time_floor(sample, array.copy)
