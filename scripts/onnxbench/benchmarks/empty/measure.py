"""empty: a worker that does nothing, which shows what the harness itself costs."""

from __future__ import annotations

from onnxbench.worker import memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnxbench.worker.sample import Sample


def floor(sample: Sample) -> None:
    sample.report("ready", sample.since_spawn_ns())
    sample.report("peak_rss", memory.peak(sample, "ready"))
