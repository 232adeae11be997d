"""What the reference's runs show of a model's outputs, and so of how rivals are to be judged."""

from __future__ import annotations

from typing import Any

import numpy as np

from onnxbench.contracts.record import Result
from onnxbench.contracts.reference import Decided, Reference, Tolerance
from onnxbench.graph import exactness
from onnxbench.graph.signature import Array
from onnxbench.inputs import roles
from onnxbench.inputs.maker import Maker
from onnxbench.worker import close_calls, running, values
from onnxbench.worker.agreement import Agreement, Mismatch
from onnxbench.workloads import meanings, padding, tolerances

Outputs = dict[str, Any]
_OTHER_VALUES = "other_values"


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


def other_values(maker: Maker, feeds: dict[str, Any]) -> dict[str, dict[str, Array]]:
    """Return a probe that repeats one value in the largest input, if an output's size is free."""
    is_free = any(each.declared is None or each.free_axes() for each in maker.outputs)
    data = (value.name for value in maker.inputs if not roles.is_mask(maker.graph, value))
    arrays = _arrays({name: feeds[name] for name in data})
    name = max(arrays, key=lambda name: arrays[name].size, default=None)
    if not is_free or maker.decoder or name is None or arrays[name].size < 2:
        return {}
    held = arrays[name]
    # Integers may be sizes, of which only the smallest is sure to fit in memory.
    value = held.min() if held.dtype.kind in "iu" else held.flat[held.size // 2]
    return {_OTHER_VALUES: {name: np.full_like(held, value)}}


def _note_shapes(described: Reference, held: Outputs, others: list[Outputs]) -> None:
    """`others` are the outputs for inputs of the same shapes."""
    known, summary = described["meanings"], described["summary"]

    def shape(value: object) -> list[int] | None:
        return list(value.shape) if isinstance(value, np.ndarray) else None

    shapes = {name: shape(value) for name, value in held.items() if "cache" not in known[name]}
    summary["output_shapes"] = shapes
    summary["sized_by_values"] = [
        name
        for name in shapes
        if any(shape(other[name]) != shapes[name] for other in others if other)
        or ("detections" in known[name] and known[name]["detections"]["is_counted"])
    ]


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
    """Allow for the rounding that `nudged` shows: the outputs for inputs one last bit apart."""
    described["unstable_outputs"] += _beyond(described, described["tolerance"], nudged, held)
    if described["tolerance"] == tolerances.TOLERANCES["float32"]:
        sensitive = _beyond(described, tolerances.SENSITIVE_BEYOND, nudged, held)
        if set(sensitive) - set(described["unstable_outputs"]):
            described["tolerance"] = tolerances.SENSITIVE


def weigh(
    maker: Maker, path: str, described: Reference, result: Ran, probes: list[padding.Probe]
) -> None:
    """Add the evidence to `described`, and delete the outputs that only served as evidence."""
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
    _note_shapes(described, held, [again, taken(_OTHER_VALUES)])
    _allow_for_rounding(described, taken("nudged"), held)
