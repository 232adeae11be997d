"""A preparation step: run the reference implementation, and store its outputs."""

from __future__ import annotations

from onnxbench.scenarios import running, values
from onnxbench.scenarios.sample import Sample


def measure(sample: Sample) -> None:
    folder = sample.case["reference"]["folder"]
    sample.import_library()
    session, _ = sample.open()
    inputs = running.load_inputs(sample)
    sample.note(opened=True)
    values.save(f"{folder}/outputs", running.run_once(sample, session, inputs["feeds"], "run")[0])
    sample.note(stored={"outputs": True})
    if sample.case["probe_randomness"]:
        values.save(f"{folder}/again", running.run_once(sample, session, inputs["feeds"], "run")[0])
        sample.note(stored={"again": True})
    if inputs["steps"]:
        values.save(f"{folder}/decoded", running.decode(sample, session, inputs["steps"])[0])
        sample.note(stored={"decoded": True})
