"""Record how far a variant's outputs lie from those of the first model. This runs in the worker."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from onnxbench.worker import running, values
from onnxbench.worker.deviation import Deviation, without_figures

if TYPE_CHECKING:
    from onnxbench.contracts.reference import Error, Reference
    from onnxbench.worker.requests import Requests
    from onnxbench.worker.sample import Sample


def _by_step(decoded: list[list[Any]]) -> list[list[Any]]:
    """Turn each output's steps into each step's outputs. A cache has only its last value."""
    count = max(map(len, decoded))
    return [[each[min(step, len(each) - 1)] for each in decoded] for step in range(count)]


def _lacking(reference: Reference, outputs: Any, stems: Iterable[str]) -> Error | None:
    """Return the row that says why nothing can be compared, if that is so."""
    missing = reference.get("original", reference)["missing"]
    count = len(reference["signature"]["outputs"])
    if not isinstance(outputs, (list, tuple)) or len(outputs) != count:
        return without_figures(f"Its run did not return a list of {count} outputs.")
    for stem in (stem for stem in stems if stem in missing):
        return without_figures(
            unknown=f"The first model has no outputs to compare with: {missing[stem]}."
            " Name a runtime that can run it with --reference."
        )
    return None


def _steps(reference: Reference, decoded: Any) -> list[tuple[Any, Any]]:
    """Pair the outputs of each of a decoder's steps with the first model's."""
    if not decoded:
        return []
    folder = reference.get("original", reference)["folder"]
    sides = running.widened(reference, decoded), values.load(f"{folder}/decoded")
    return list(zip(*map(_by_step, sides)))  # noqa: B905


def _of_one(reference: Reference, outputs: Any, decoded: Any) -> Error:
    first = reference.get("original", reference)
    if lacking := _lacking(reference, outputs, ["outputs", "decoded"] if decoded else ["outputs"]):
        return lacking
    error = Deviation(first, reference).add(
        running.widened(reference, outputs),
        values.load(f"{first['folder']}/outputs"),
        running.mask_feeds(first),
        _steps(reference, decoded),
    )
    reason = first.get("generated_cache") or reference.get("generated_cache")
    return without_figures(unknown=reason) if reason and "problem" not in error else error


def _badness(error: Error) -> tuple[float, float]:
    agreement = error["top1_agreement"]
    return error["relative_l2"] or 0, 0 if agreement is None else 1 - agreement


def _of_dataset(reference: Reference, requests: Requests, decoded: Any) -> Error:
    """A decoder's steps follow the typical request, and are counted with it."""
    first, typical = (
        reference.get("original", reference),
        reference["summary"]["dataset"]["typical"],
    )
    stems = ["expected", "decoded"] if decoded else ["expected"]
    if lacking := _lacking(reference, next(requests.kept())[1], stems):
        return lacking
    deviation, worst, worst_name, faulty = Deviation(first, reference), without_figures(), "", ""
    for answer in requests.answers(first, requests.kept()):
        if lacking := _lacking(reference, answer.outputs, ()):
            return lacking
        steps = _steps(reference, decoded) if answer.request == typical else []
        outputs = running.widened(reference, answer.outputs)
        own = deviation.add(outputs, answer.expected, answer.feeds, steps)
        faulty = faulty or (answer.request if "problem" in own else "")
        if not worst_name or _badness(own) > _badness(worst):
            worst, worst_name = own, answer.request
    total = deviation.total()
    if "problem" in total:
        return {**total, "problem": f"{total['problem']} It first shows in {faulty}."}
    if "unknown" in total:
        return total
    return {**total, "worst_relative_l2": worst["relative_l2"], "worst_request": worst_name}


def note(sample: Sample, outputs: Any, decoded: Any = None) -> None:
    """Store the table `error`. `decoded` is what `running.decode` gave for a decoder's steps."""
    sample.table("error", [_of_one(sample.case["reference"], outputs, decoded)])


def note_of_dataset(sample: Sample, requests: Requests, decoded: Any = None) -> None:
    """Store the table `error` for all requests, whose outputs must have been kept."""
    sample.table("error", [_of_dataset(sample.case["reference"], requests, decoded)])
