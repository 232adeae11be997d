"""What the reference's runs show of a model's outputs, and so of how rivals are to be judged."""

from __future__ import annotations

from typing import Any

import numpy as np

from onnxbench.contracts.record import Result
from onnxbench.contracts.reference import Decided, Reference, Tolerance
from onnxbench.graph import exactness
from onnxbench.graph.signature import Array
from onnxbench.inputs.maker import Maker
from onnxbench.worker import close_calls, running, values
from onnxbench.worker.agreement import Agreement, Mismatch
from onnxbench.workloads import meanings, padding, tolerances

Outputs = dict[str, Any]


class Ran(Result, total=False):
    """What worker/reference.py adds to its result."""

    opened: bool
    stored: dict[str, bool]
    """The runs whose outputs it stored, by the stem of their files."""
    decided: dict[str, Decided]
    request: str
    """The request of a dataset at which it failed."""


def probe_inputs(probes: list[padding.Probe]) -> dict[str, dict[str, Array]]:
    """Return the inputs that each probe changes, under the stem for its outputs."""
    return {f"probe{index}": probe.changed for index, probe in enumerate(probes) if probe.changed}


def _same(first: object, second: object) -> bool:
    try:
        np.testing.assert_equal(first, second)
    except AssertionError:
        return False
    return True


def _arrays(outputs: Outputs) -> dict[str, Array]:
    return {name: held for name, held in outputs.items() if isinstance(held, np.ndarray)}


def _beyond(described: Reference, tolerance: Tolerance, moved: Outputs, held: Outputs) -> list[str]:
    """Return the outputs that have moved beyond a tolerance."""
    agreement, found = Agreement(tolerance, running.mask_feeds(described)), []
    for name in moved:
        try:
            agreement.compare(name, moved[name], held[name], described["meanings"][name])
        except Mismatch:
            found.append(name)
    return found


def _allow_for_rounding(described: Reference, nudged: Outputs, held: Outputs) -> None:
    """`nudged` are the outputs for inputs that differ in their last bit."""
    described["unstable_outputs"] += _beyond(described, described["tolerance"], nudged, held)
    if described["tolerance"] == tolerances.TOLERANCES["float32"]:
        sensitive = _beyond(described, tolerances.SENSITIVE_BEYOND, nudged, held)
        if set(sensitive) - set(described["unstable_outputs"]):
            described["tolerance"] = tolerances.SENSITIVE


def weigh(
    maker: Maker, path: str, described: Reference, result: Ran, probes: list[padding.Probe]
) -> None:
    """Add all of it to `described`, and delete the outputs that only served as evidence."""
    folder, names = described["folder"], [output.name for output in maker.outputs]

    def taken(stem: str) -> Outputs:
        if stem not in result["stored"]:
            return {}
        return dict(zip(names, values.take(f"{folder}/{stem}"), strict=True))

    held = dict(zip(names, values.load(f"{folder}/outputs"), strict=True))
    if "decoded" not in result["stored"]:
        described["missing"]["decoded"] = f"the reference could not decode: {result['reason']}"
    again = taken("again")
    described["random_outputs"] += [name for name in again if not _same(again[name], held[name])]
    described["decided_outputs"] |= result.get("decided", {})
    scores = [held[name] for name in exactness.sorted_outputs(maker.graph)]
    close_calls.note_ties(described["decided_outputs"], scores)
    probed = [(probe, _arrays(taken(f"probe{index}"))) for index, probe in enumerate(probes)]
    padded = padding.find(_arrays(held), probed)
    described["meanings"] = meanings.work_out(maker, path, described, held, padded)
    _allow_for_rounding(described, taken("nudged"), held)
