"""Store a workload's inputs, and the outputs that every rival is held against."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import NotRequired, TypedDict, cast

import numpy as np

from onnxbench import records
from onnxbench.contracts.case import Worker
from onnxbench.contracts.files import Notes
from onnxbench.contracts.model import Recipe
from onnxbench.contracts.reference import FeedSettings, Reference, Tolerance
from onnxbench.errors import Refused
from onnxbench.graph import exactness, modelfile
from onnxbench.graph.signature import Array
from onnxbench.inputs.filling import Attempt, Feeds, Filler
from onnxbench.inputs.given import Given
from onnxbench.inputs.maker import Maker, Sizing
from onnxbench.measure import reads
from onnxbench.measure.outcome import JobError
from onnxbench.store import digests
from onnxbench.worker import values
from onnxbench.workloads import (
    context,
    dataset,
    description,
    evidence,
    meanings,
    padding,
    steps,
    variants,
)
from onnxbench.workloads.evidence import Ran

_GUESSED_INPUT_BYTES = 2**28
_MOST_MASKS = 4


class ReferenceSpec(TypedDict):
    folder: str
    needs: list[str]
    model_path: str
    recipe: Recipe | None
    """The recipe of a built model, or None for a user's file."""
    feed: FeedSettings
    tolerance: Tolerance
    """The user's tolerance. It is empty unless the user set one."""
    references: dict[str, Worker]
    """The workers that may compute the outputs, in the order of trying. With none, NumPy does."""
    original: NotRequired[str]
    """For a variant: the `reference.json` of the first model."""


def attempts(maker: Maker) -> Iterator[Attempt]:
    """Yield ways to feed a model, the likeliest first: other integers, other sizes, then both."""
    sizings = maker.sizings()
    first = next(sizings)
    yield from (Attempt(first, mode) for mode in ("usual", "larger", "ones", "zeros"))
    later: list[Sizing] = []
    for sizing in sizings:
        if maker.nbytes(sizing.known) < _GUESSED_INPUT_BYTES:
            later.append(sizing)
            yield Attempt(sizing)
    yield from (Attempt(first, mode) for mode in ("all ones", "all zeros"))
    yield from (Attempt(sizing, "ones") for sizing in later)


def _void_outputs(folder: str) -> int:
    """How many of the stored outputs have values, but no finite one."""
    arrays = (each for each in values.load(f"{folder}/outputs") if isinstance(each, np.ndarray))
    return sum(a.dtype.kind == "f" and a.size > 0 and not np.isfinite(a).any() for a in arrays)


def _was_interrupted(result: Ran) -> bool:
    """Say whether the machine ended the worker, through no fault of the worker's."""
    signs = ("out of memory", *(f"killed by signal {number} " for number in (1, 2, 9, 15)))
    return result["status"] == "timed_out" or any(sign in result["reason"] for sign in signs)


class _Search:
    """Searches for inputs that a reference can run. With none, the likeliest are stored."""

    def __init__(
        self, spec: ReferenceSpec, maker: Maker, requests: dataset.Stored | None = None
    ) -> None:
        self.spec, self.maker, self.requests = spec, maker, requests
        self.masks: list[str] = []
        self.interrupted = False
        self.probes: list[padding.Probe] = []
        self.notes: Notes = {}

    def store(self, attempt: Attempt) -> Reference:
        spec, filler = self.spec, Filler(self.maker, attempt)
        described = description.describe(self.maker, attempt, spec["folder"], spec["tolerance"])
        described["summary"]["digest"] = description.store(
            spec["folder"], filler.feeds, filler.steps
        )
        described["summary"]["guessed_values"] = filler.guessed
        self.masks, self.filler = filler.masks, filler
        if self.requests:
            self.requests.describe(described)
        return described

    def _refuse_request(self, result: Ran, name: str) -> None:
        """Refuse the dataset if the first model cannot run one of its requests."""
        if self.requests and result.get("opened") and result["status"] == "unsupported":
            raise Refused(
                f"{self.requests.survey.path}, {name}: the model cannot run this request "
                f"({result['reason']})."
            )

    def _run_requests(self, worker: Worker, described: Reference) -> None:
        """Store the outputs of every request of the dataset."""
        result: Ran = steps.run(
            "expected",
            worker,
            model_path=self.spec["model_path"],
            reference=described,
            parameters={"sorted_outputs": list(exactness.sorted_outputs(self.maker.graph))},
        )
        self.interrupted |= _was_interrupted(result)
        self.notes = reads.merged(self.notes, result["notes"])
        if not result.get("stored"):
            self._refuse_request(result, result.get("request", ""))
            reason = f"the reference could not run every request: {result['reason']}"
            described["missing"]["expected"] = reason

    def context_calls(self) -> list[Feeds] | None:
        """The calls that fill a decoder's cache: none if that is not needed, None if too many."""
        # A built-in decoder has random weights, so its own cache would be no more real.
        is_needed = context.is_needed(self.maker) and not self.spec["recipe"]
        return self.filler.context() if is_needed else []

    def attempts(self) -> Iterator[Attempt]:
        return attempts(self.maker)

    def _run(self, worker: Worker, described: Reference) -> Ran:
        folder = self.spec["folder"]
        feeds = values.load(f"{folder}/inputs")["feeds"]
        self.probes = padding.probes(self.maker.graph, self.maker.inputs, feeds)
        others = {} if self.spec["recipe"] else evidence.other_values(self.maker, feeds)
        values.save(f"{folder}/probes", evidence.probe_inputs(self.probes) | others)
        result: Ran = steps.run(
            "reference",
            worker,
            model_path=self.spec["model_path"],
            reference=described,
            probe_randomness=exactness.may_be_random(self.maker.graph),
            # Built-in workloads are known to be tame, and a user's tolerance is never widened.
            probe_rounding=not (self.spec["recipe"] or self.spec["tolerance"]),
        )
        values.take(f"{folder}/probes")
        self.interrupted |= _was_interrupted(result)
        self.notes = reads.merged(self.notes, result["notes"])
        return result

    def _with_real_cache(self, worker: Worker, described: Reference, result: Ran) -> Ran:
        """Run again from the cache that the model computes. A generated one serves for timing."""
        calls = self.context_calls()
        if calls is None:
            described["generated_cache"] = context.TOO_DEEP
        if not calls:
            return result
        failed = context.fill(self.maker, described, calls, worker, self.spec["model_path"])
        if not failed:
            return self._run(worker, described)
        self.interrupted |= _was_interrupted(failed)
        self.notes = reads.merged(self.notes, failed["notes"])
        described["generated_cache"] = (
            f"The cache could not be filled by running the model ({failed['reason']}). "
            "Give a real cache with --inputs, or set fewer --context-tokens."
        )
        return result

    def _with_masks_right(
        self, worker: Worker, attempt: Attempt, described: Reference, result: Ran
    ) -> tuple[Reference, Ran]:
        """Invert a mask if its ones leave an output no finite value: 1 then means "ignore"."""
        masks, folder = self.masks, self.spec["folder"]
        if not masks or not (void := _void_outputs(folder)):
            return described, result
        groups = [*(frozenset([mask]) for mask in masks[:_MOST_MASKS]), frozenset(masks)]
        for inverted in (*dict.fromkeys(groups), frozenset[str]()):
            described = self.store(dataclasses.replace(attempt, inverted=inverted))
            result = self._run(worker, described)
            if result.get("stored") and _void_outputs(folder) < void:
                break
        return described, result

    def _with(self, worker: Worker) -> tuple[Reference | None, Ran]:
        """Return what this worker ran, or None and its first objection."""
        objections: dict[str, Ran] = {}
        for attempt in self.attempts():
            described = self.store(attempt)
            if described["summary"]["digest"] in objections:
                continue
            result = self._run(worker, described)
            if result.get("stored"):
                described, result = self._with_masks_right(worker, attempt, described, result)
            if result.get("stored"):
                result = self._with_real_cache(worker, described, result)
            if result.get("stored"):
                return described, result
            objections[described["summary"]["digest"]] = result
            if not result.get("opened") or self.interrupted:
                break
        return None, next(iter(objections.values()))

    def run(self) -> Reference:
        objections: dict[str, Ran] = {}
        for name, worker in self.spec["references"].items():
            described, result = self._with(worker)
            if described:
                described["by"] = f"{name} {result['version']}"
                evidence.weigh(self.maker, self.spec["model_path"], described, result, self.probes)
                if "dataset" in described["summary"]:
                    self._run_requests(worker, described)
                return {**described, "interrupted": self.interrupted, "notes": self.notes}
            objections[name] = result
            if result.get("opened"):
                break  # the inputs are at fault, and a laxer reference must not pass them
        name, first = next(iter(objections.items()))
        self._refuse_request(first, self.requests.typical_name if self.requests else "")
        reason = f"the reference, {name}, could not run it: {first['reason']}"
        declined = first.get("opened") and first["status"] == "unsupported"
        described = {
            **self.store(next(self.attempts())),
            "by": "none",
            "missing": dict.fromkeys(("outputs", "decoded", "expected"), reason),
            "inputs_declined": bool(declined and not self.spec["recipe"]),
            "interrupted": self.interrupted,
            "notes": self.notes,
        }
        path = self.spec["model_path"]
        described["meanings"] = meanings.work_out(self.maker, path, described, {}, {})
        if self.context_calls() != []:
            described["generated_cache"] = (
                f"The cache could not be filled, as {reason}. Name a runtime that can with "
                "--reference."
            )
        return described


class _Copy(_Search):
    """A variant gets the inputs of the first model, and no others."""

    def __init__(self, spec: ReferenceSpec, original: Reference) -> None:
        self.original = original
        stored = values.load(f"{original['folder']}/inputs")
        calls = [stored["feeds"], *stored["steps"]]
        self.convert = variants.converter(original, spec["model_path"])
        self.feeds, *self.steps = self.convert(calls)
        if "dataset" in original["summary"]:
            dataset.copy_for_variant(original, spec["model_path"], spec["folder"])
        super().__init__(spec, Maker(spec["model_path"], spec["feed"], cast(Given, self.feeds)))

    def attempts(self) -> Iterator[Attempt]:
        yield Attempt(Sizing(self.maker.first_guess(), []))

    def context_calls(self) -> list[Feeds] | None:
        """Return the first model's context calls, so the variant gets the cache it would have."""
        if not self.original.get("has_context"):
            return []
        return self.convert(values.load(f"{self.original['folder']}/context"))

    def store(self, attempt: Attempt) -> Reference:
        folder, first = self.spec["folder"], self.original["summary"]
        described = description.describe(self.maker, attempt, folder, self.spec["tolerance"])
        summary = described["summary"]
        summary["digest"] = description.store(folder, self.feeds, self.steps)
        summary["guessed"], summary["guessed_values"] = first["guessed"], first["guessed_values"]
        summary["integers"], summary["given"] = first["integers"], first["given"]
        if "dataset" in first:
            summary["dataset"] = first["dataset"]
            summary["digest"] = digests.of_value([summary["digest"], first["digest"]])
            theirs = {entry["name"]: entry for entry in self.original["signature"]["inputs"]}
            for entry in described["signature"]["inputs"]:
                if varying := theirs[entry["name"]].get("varying"):
                    entry.setdefault("varying", varying)
        return {**described, "original": self.original}


def _by_numpy(path: str, x: Array) -> Array:
    """Compute the Gemm chain in float64."""
    x = x.astype(np.float64)
    for tensor in sorted(modelfile.scan(path)[0], key=lambda tensor: int(tensor.name[1:])):
        data = b"".join(modelfile.read_tensor(path, tensor))
        x = x @ np.frombuffer(data, np.float32).reshape(tensor.dims).T.astype(np.float64)
    return x


def _require_finite(described: Reference) -> None:
    """Require finite outputs. NaN agrees with NaN, so such a workload would check nothing."""
    if "outputs" not in described["missing"]:
        outputs = values.load(f"{described['folder']}/outputs")
        if not all(np.isfinite(output).all() for output in outputs):
            raise JobError("a built-in workload gave NaN or infinity; check its `ranges`")


def make(spec: ReferenceSpec) -> Reference:
    """Write the inputs and outputs, and return the content of `reference.json`."""
    if reason := records.read_json(spec["needs"][0]).get("unavailable"):
        return {"unavailable": reason}
    folder, maker = spec["folder"], Maker(spec["model_path"], spec["feed"])
    by_names = Attempt(
        Sizing(maker.first_guess(), [n for n in maker.symbols if n not in maker.set_sizes])
    )
    original = cast(Reference, records.read_json(spec["original"]) if "original" in spec else {})
    if obstacle := maker.obstacle() or original.get("no_inputs"):
        described = description.describe(maker, by_names, folder, spec["tolerance"])
        described |= {"no_inputs": obstacle, "by": "none"}
    elif original:
        described = _Copy(spec, original).run()
    elif "dataset" in spec["feed"]:
        requests = dataset.Stored(maker, spec["feed"]["dataset"], folder)
        described = _Search(spec, maker.given_other(requests.typical, maker.feed), requests).run()
    elif spec["references"]:
        described = _Search(spec, maker).run()
    else:
        described = {**_Search(spec, maker).store(by_names), "by": "NumPy in float64"}
        x = values.load(f"{folder}/inputs")["feeds"]["X"]
        values.save(f"{folder}/outputs", [_by_numpy(spec["model_path"], x)])
    if spec["recipe"]:
        _require_finite(described)
    described["summary"]["built_in"] = bool(spec["recipe"])
    described["summary"]["reference"] = described["by"]
    described["summary"]["tolerance"] = described["tolerance"]
    return described
