"""A preparation step, in a worker: run a model that has further outputs, and store those."""

from __future__ import annotations

from onnxbench.benchmarks.profile import phases
from onnxbench.worker import running, values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnxbench.adapters.protocols import Feeds
    from onnxbench.worker.sample import Sample


def measure(sample: Sample) -> None:
    asked = sample.case["parameters"]
    sample.import_library()
    session, _ = sample.open()
    inputs = running.load_inputs(sample)
    feeds: Feeds = inputs["feeds"]
    if asked["phase"] == phases.STEP:
        feeds, _ = phases.last_step(sample, session, inputs)
    outputs, _ = running.run_once(sample, session, feeds, "run")
    names = [output["name"] for output in sample.case["reference"]["signature"]["outputs"]]
    found = {**feeds, **dict(zip(names, outputs))}  # noqa: B905
    values.save(asked["stem"], {name: found[name] for name in asked["wanted"]})
