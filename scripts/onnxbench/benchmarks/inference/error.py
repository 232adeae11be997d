"""Record how far a variant's outputs lie from those of the first model. This runs in the worker."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from onnxbench.worker import running, values
from onnxbench.worker.deviation import Deviation, without_figures

if TYPE_CHECKING:
    from onnxbench.contracts.reference import Error, Reference
    from onnxbench.worker.sample import Sample


def _by_step(decoded: list[list[Any]]) -> list[list[Any]]:
    """Turn each output's steps into each step's outputs. A cache has only its last value."""
    count = max(map(len, decoded))
    return [[each[min(step, len(each) - 1)] for each in decoded] for step in range(count)]


def _error(reference: Reference, outputs: Any, decoded: Any) -> Error:
    first = reference.get("original", reference)
    count = len(reference["signature"]["outputs"])
    if not isinstance(outputs, (list, tuple)) or len(outputs) != count:
        return without_figures(f"Its run did not return a list of {count} outputs.")
    for stem in ("outputs", "decoded") if decoded else ("outputs",):
        if stem in first["missing"]:
            return without_figures(
                unknown=f"The first model has no outputs to compare with: {first['missing'][stem]}."
                " Name a runtime that can run it with --reference."
            )
    steps = []
    if decoded:
        sides = running.widened(reference, decoded), values.load(f"{first['folder']}/decoded")
        steps = list(zip(*map(_by_step, sides)))  # noqa: B905
    error = Deviation(first, reference).add(
        running.widened(reference, outputs),
        values.load(f"{first['folder']}/outputs"),
        running.mask_feeds(first),
        steps,
    )
    reason = first.get("generated_cache") or reference.get("generated_cache")
    return without_figures(unknown=reason) if reason and "problem" not in error else error


def note(sample: Sample, outputs: Any, decoded: Any = None) -> None:
    """Store the table `error`. `decoded` is what `running.decode` gave for a decoder's steps."""
    sample.table("error", [_error(sample.case["reference"], outputs, decoded)])
