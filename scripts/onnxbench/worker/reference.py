"""A preparation step: run the reference implementation, and store its outputs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from onnxbench.worker import close_calls, running, values
from onnxbench.worker.sample import Sample

if TYPE_CHECKING:
    from onnxbench.adapters.protocols import Feeds
    from onnxbench.contracts.reference import Decided

# A little more than correct float32 runtimes differ by.
_NOISE = 3e-5


def _nudged(feeds: Feeds) -> Feeds:
    """Return the float inputs, changed in their last bit. Integers may be masks, so they stay."""
    return {
        name: np.where(array == np.rint(array), array, np.nextafter(array, array * 2))
        for name, array in feeds.items()
        if isinstance(array, np.ndarray) and array.dtype.name in ("float32", "float64")
    }


def run(sample: Sample, session: Any, feeds: Feeds) -> list[Any]:
    outputs = running.run_once(sample, session, feeds, "run")[0]
    return running.widened(sample.case["reference"], outputs)


def _noisy(feeds: Feeds, seed: int, size: float) -> Feeds:
    random = np.random.default_rng(seed)
    return {
        name: np.asarray(array * (1 + size * random.standard_normal(array.shape)), array.dtype)
        for name, array in feeds.items()
        if isinstance(array, np.ndarray)
        and array.dtype.name in ("float32", "float64")
        and (array != np.rint(array)).any()
    }


def near_ties(sample: Sample, session: Any, feeds: Feeds, stored: list[Any]) -> dict[str, Decided]:
    """Count the near ties in each decided output. One of two opposite noises tips each of them."""
    reference = sample.case["reference"]
    kinds = {name: each["kind"] for name, each in reference["decided_outputs"].items()}
    found: dict[str, Decided] = {name: {"kind": kind, "flips": 0} for name, kind in kinds.items()}
    for seed, size in ((0, _NOISE), (0, -_NOISE), (1, _NOISE), (1, -_NOISE)):
        if not (found and (noisy := _noisy(feeds, seed, size))):
            return {name: {"kind": kind} for name, kind in kinds.items()}
        moved = run(sample, session, {**feeds, **noisy})
        for index, output in enumerate(reference["signature"]["outputs"]):
            if entry := found.get(output["name"]):
                flipped = close_calls.differing(moved[index], stored[index], reference["tolerance"])
                if flipped is None:
                    entry["reshapes"] = True
                else:
                    entry["flips"] = max(entry["flips"], int(flipped.sum()))
                if flipped is not None and flipped.any() and entry["kind"] == "ranked":
                    places = close_calls.places_moved(
                        moved[index], stored[index], reference["tolerance"]
                    )
                    entry["places"] = max(entry.get("places", 0), places)
    return found


def _store(sample: Sample, session: Any, stem: str, feeds: Feeds) -> None:
    values.save(f"{sample.case['reference']['folder']}/{stem}", run(sample, session, feeds))
    sample.note(stored={stem: True})


def measure(sample: Sample) -> None:
    folder = sample.case["reference"]["folder"]
    sample.import_library()
    session, _ = sample.open()
    inputs = running.load_inputs(sample)
    sample.note(opened=True)
    _store(sample, session, "outputs", inputs["feeds"])
    if sample.case["probe_randomness"]:
        _store(sample, session, "again", inputs["feeds"])
    if inputs["steps"]:
        prompted = values.load(f"{folder}/outputs")
        decoded = running.decode(sample, session, inputs["steps"], prompted)[0]
        values.save(f"{folder}/decoded", running.widened(sample.case["reference"], decoded))
        sample.note(stored={"decoded": True})
    if sample.case["reference"].get("decided_outputs"):
        stored = values.load(f"{folder}/outputs")
        sample.note(decided=near_ties(sample, session, inputs["feeds"], stored))
    if sample.case["probe_rounding"] and (nudged := _nudged(inputs["feeds"])):
        _store(sample, session, "nudged", {**inputs["feeds"], **nudged})
    for stem, changed in values.load(f"{folder}/probes").items():
        _store(sample, session, stem, {**inputs["feeds"], **changed})
