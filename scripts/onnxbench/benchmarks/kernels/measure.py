"""kernels: one operator over a sweep of sizes."""

from __future__ import annotations

from onnxbench.worker import steady

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnxbench.worker.sample import Sample


def measure(sample: Sample) -> None:
    steady.measure_latency(sample)


def floor(sample: Sample) -> None:
    from onnxbench.worker import running

    (array,) = running.load_inputs(sample)["feeds"].values()
    steady.time_floor(sample, array.copy)
