"""How far a variant's outputs lie from those of the first model. This runs in the worker."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from onnxbench.worker import running, values

if TYPE_CHECKING:
    from collections.abc import Iterator

    from onnxbench.contracts.reference import Reference
    from onnxbench.worker.sample import Sample


def _pairs(reference: Reference, outputs: list[Any]) -> Iterator[tuple[bool, Any, Any]]:
    """Whether it holds scores, ours and the first model's: for each output that both have."""
    first = reference.get("original", reference)
    if "outputs" in first["missing"]:
        return
    names = [output["name"] for output in reference["signature"]["outputs"]]
    their_names = [output["name"] for output in first["signature"]["outputs"]]
    if not set(names) & set(their_names) and len(names) == len(their_names):
        names = their_names  # a converter renamed them all
    ours = dict(zip(names, outputs))  # noqa: B905
    caches = {link["output"] for link in first.get("cache", ())}
    for index, theirs in enumerate(values.load(f"{first['folder']}/outputs")):
        name = their_names[index]
        if index in caches or name in first["random_outputs"] or name not in ours:
            continue
        if isinstance(theirs, np.ndarray) and theirs.size and np.shape(ours[name]) == theirs.shape:
            yield name in first["score_outputs"], np.asarray(ours[name]), theirs


def _distances(ours: Any, theirs: Any) -> tuple[float, float] | None:
    """The relative L2 error and the cosine, where the first model's values are finite."""
    finite = np.isfinite(theirs)
    ours, theirs = (array[finite].astype(np.float64) for array in (ours, theirs))
    if not (norm := np.linalg.norm(theirs)):
        return None
    with np.errstate(all="ignore"):
        cosine = np.nan_to_num(ours @ theirs / norm / np.linalg.norm(ours))
        return float(np.linalg.norm(ours - theirs) / norm), float(np.clip(cosine, -1, 1))


def note(sample: Sample, outputs: Any) -> None:
    """Record each measure for the output that is worst in it."""
    reference = sample.case["reference"]
    if not isinstance(outputs, (list, tuple)) or len(outputs) != len(
        reference["signature"]["outputs"]
    ):
        return  # the check has said so
    distances: list[tuple[float, float]] = []
    shares = []
    for has_scores, ours, theirs in _pairs(reference, running.widened(reference, outputs)):
        if theirs.dtype.kind in "fiu" and (theirs.dtype.kind == "f" or theirs.itemsize == 1):
            distances += filter(None, [_distances(ours, theirs)])
        if has_scores and theirs.shape[-1:] > (1,):
            shares.append(float(np.mean(ours.argmax(-1) == theirs.argmax(-1))))
        elif theirs.dtype.kind in "bOi" and theirs.dtype != np.int8:  # labels
            shares.append(float(np.mean(ours == theirs)))
    errors = [error for error, _ in distances]
    is_finite = bool(np.isfinite(errors).all())
    row = {
        "relative_l2": max(errors, default=None) if is_finite else None,
        "cosine": min((cosine for _, cosine in distances), default=None) if is_finite else None,
        "top1_agreement": min(shares, default=None),
        "finite": is_finite,
    }
    sample.table("error", [row])
