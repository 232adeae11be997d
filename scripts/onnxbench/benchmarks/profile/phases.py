"""The inputs of the call that is profiled. A decoder has two: its prefill, and its last step."""

from __future__ import annotations

from types import SimpleNamespace

from onnxbench.worker import running

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from onnxbench.adapters.protocols import Feeds
    from onnxbench.worker.sample import Sample

PREFILL, STEP = "prefill", "step"


def last_step(sample: Sample, session: Any, inputs: running.StoredInputs) -> tuple[Feeds, Any]:
    """Decode, and return the feeds of the last step, with what is to be checked of the outputs."""
    fed: list[Feeds] = []

    def run(feeds: Feeds) -> Any:
        fed[:] = [feeds]
        return session.run(feeds)

    watched = SimpleNamespace(run=run, reset=getattr(session, "reset", None))
    prompted, _ = running.run_once(sample, session, inputs["feeds"], "prefill")
    outputs, _ = running.decode(sample, watched, inputs["steps"], prompted)
    return fed[0], outputs
