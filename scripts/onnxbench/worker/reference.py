"""A preparation step: run the reference implementation, and store its outputs."""

from __future__ import annotations

from typing import Any

import numpy as np

from onnxbench.worker import running, values
from onnxbench.worker.agreement import Agreement, Mismatch
from onnxbench.worker.sample import Sample


def _nudged(feeds: dict[str, Any]) -> dict[str, Any]:
    """The float inputs, changed in their last bit. Whole numbers may be masks, so they stay."""
    return {
        name: np.where(array == np.rint(array), array, np.nextafter(array, array * 2))
        for name, array in feeds.items()
        if isinstance(array, np.ndarray) and array.dtype.name in ("float32", "float64")
    }


def _note_rounding(sample: Sample, session: Any, feeds: dict[str, Any]) -> None:
    """For each of `rounding_limits`, the outputs that the inputs' last bit moves past it."""
    if not (nudged := _nudged(feeds)):
        return
    reference = sample.case["reference"]
    moved = running.run_once(sample, session, {**feeds, **nudged}, "run")[0]
    stored = values.load(f"{reference['folder']}/outputs")
    for label, tolerance in sample.case["rounding_limits"].items():
        beyond = []
        for index, output in enumerate(reference["signature"]["outputs"]):
            try:
                Agreement(tolerance).compare(output["name"], moved[index], stored[index])
            except Mismatch:
                beyond.append(output["name"])
        sample.note(rounding={label: beyond})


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
    if sample.case["rounding_limits"]:
        _note_rounding(sample, session, inputs["feeds"])
