"""empty: a worker that does nothing, which shows what the harness itself costs."""

from __future__ import annotations

from onnxbench.worker import Metric, memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from onnxbench.worker.sample import Sample

QUESTION = "What does a worker cost before it does anything?"
ROLES = ()
SETTINGS = ("sizes",)
METRICS = {
    "ready": Metric("ms", "From spawning the process to the start of the scenario."),
    "peak_rss": Metric("MiB", "The worker's peak resident memory."),
}


def operations(case: dict[str, Any]) -> dict[str, list[str]]:
    return {"run": list(METRICS)}


def floor(sample: Sample) -> None:
    sample.report("ready", sample.since_spawn_ns())
    sample.report("peak_rss", memory.note(sample, "ready"))
