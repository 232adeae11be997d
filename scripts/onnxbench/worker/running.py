"""Steps shared by the benchmarks that run a model: inputs, the first run, decoding, the check."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from onnxbench.worker import values
from onnxbench.worker.sample import Failure, Sample

if TYPE_CHECKING:
    from typing import TypedDict

    from onnxbench.adapters.protocols import Feeds
    from onnxbench.contracts.reference import Decided, Reference

    class StoredInputs(TypedDict):
        feeds: dict[str, Any]
        steps: list[dict[str, Any]]


class Answer(NamedTuple):
    """The outputs of one call, with all that is needed to judge them."""

    outputs: Any
    expected: list[Any]
    feeds: dict[str, Any]
    """The call's inputs, which tell where the outputs are padded."""
    decided: dict[str, Decided]
    request: str = ""
    """The request's name in a dataset."""


def _bfloat16_inputs(reference: Reference) -> list[str]:
    described = reference["signature"]["inputs"]
    return [each["name"] for each in described if each["dtype"] == "bfloat16"]


def widened(reference: Reference, outputs: Any) -> list[Any]:
    """Return the outputs, with any that came as bfloat16 words turned into floats."""

    def widen(value: Any) -> Any:
        return list(map(widen, value)) if isinstance(value, list) else values.from_words(value)

    types = [each["dtype"] for each in reference["signature"]["outputs"]]
    return [widen(outputs[i]) if kind == "bfloat16" else outputs[i] for i, kind in enumerate(types)]


def load_inputs(sample: Sample, empty: values.Allocate = np.empty) -> StoredInputs:
    """Load `feeds` for one run and, for a decoder, `steps`: each step's feeds without the cache."""
    reference = sample.case["reference"]
    if reference.get("no_inputs"):
        raise Failure("unsupported", reference["no_inputs"])
    if _bfloat16_inputs(reference) and not getattr(sample.adapter, "bfloat16", False):
        raise Failure("unsupported", "its adapter cannot feed bfloat16 inputs")
    inputs: StoredInputs = values.load(f"{reference['folder']}/inputs", empty)
    return inputs


def run_once(sample: Sample, session: Any, feeds: Feeds, stage: str) -> tuple[Any, int]:
    """Run once from a fresh state, and return the outputs and the duration."""
    with sample.library(stage):
        if hasattr(session, "reset"):
            session.reset()
        start = time.perf_counter_ns()
        outputs = session.run(feeds)
        return outputs, time.perf_counter_ns() - start


def extend_cache(reference: Reference, cache: dict[str, Any], outputs: Any) -> None:
    """Put the cache that a decoder's call gave into `cache`. An encoder's part is taken once."""
    as_words = _bfloat16_inputs(reference)
    for link in reference["cache"]:
        if link["grows"] or link["input"] not in cache:
            held = outputs[link["output"]]
            cache[link["input"]] = values.to_words(held) if link["input"] in as_words else held


def decode(
    sample: Sample, session: Any, steps: Sequence[Feeds], prompted: Any
) -> tuple[Any, list[int]]:
    """Continue from `prompted`, the prompt's outputs: feed one token a step, with the last cache.

    Returns, for each output, its value at every step, or at the last step if it is part of the
    cache; and the durations.
    """
    reference = sample.case["reference"]
    cached = {link["output"] for link in reference["cache"]}
    cache: dict[str, object] = {}
    kept: list[list[Any]] = []
    durations_ns = []
    reset, clock = getattr(session, "reset", None), time.perf_counter_ns
    with sample.library("decode"):
        extend_cache(reference, cache, prompted)
        for step in steps:
            feeds = {**step, **cache}
            if reset:
                reset()
            start = clock()
            outputs = session.run(feeds)
            durations_ns.append(clock() - start)
            extend_cache(reference, cache, outputs)
            kept = kept or [[] for _ in outputs]
            for index, value in enumerate(outputs):
                if index not in cached:
                    kept[index].append(value)
    for link in reference["cache"]:
        kept[link["output"]] = [cache[link["input"]]]
    return kept, durations_ns


def note_settings(sample: Sample, session: Any, feeds: Feeds) -> None:
    """Record what took effect. A session that cannot vouch for its work voids the sample."""
    if hasattr(session, "settings"):
        with sample.library("settings", spoils=True):
            sample.note(effective=session.settings(feeds))


def check_run(
    sample: Sample, session: Any, feeds: Feeds, outputs: Any, metrics: Iterable[str]
) -> None:
    """Check one call's outputs. Call this after the last memory reading."""
    axes = None
    if hasattr(session, "replay"):
        with sample.library("replay"):
            pairs = session.replay(feeds)
        outputs, axes = [array for array, _ in pairs], [axis for _, axis in pairs]
    check(sample, "outputs", outputs, metrics, axes)


def mask_feeds(reference: Reference) -> dict[str, Any]:
    """Return the stored inputs if they tell where an output is padded, and otherwise none."""
    if not any("padding" in meaning for meaning in reference.get("meanings", {}).values()):
        return {}
    return dict(values.load(f"{reference['folder']}/inputs")["feeds"])


def check(
    sample: Sample, stem: str, outputs: Any, metrics: Iterable[str], axes: list[int] | None = None
) -> None:
    """Hold `outputs` against the stored reference. A stream is compared as far as it has come."""
    check_each(sample, stem, [outputs], metrics, axes)


def check_each(
    sample: Sample,
    stem: str,
    calls: Iterable[Any],
    metrics: Iterable[str],
    axes: list[int] | None = None,
) -> None:
    """Check the outputs of several calls on the same inputs."""
    reference = sample.case["reference"]
    if stem in reference["missing"]:
        sample.note(checks={stem: {"unchecked": [reference["missing"][stem]]}})
        return
    stored = values.load(f"{reference['folder']}/{stem}")
    feeds = mask_feeds(reference) if stem == "outputs" else {}

    def answer(outputs: Any) -> Answer:
        expected = list(stored)
        for index, axis in enumerate(axes if axes and len(outputs) == len(stored) else ()):
            shared = range(min(outputs[index].shape[axis], expected[index].shape[axis]))
            for side in (outputs, expected):
                side[index] = side[index].take(shared, axis)
        return Answer(outputs, expected, feeds, reference.get("decided_outputs", {}))

    check_answers(sample, stem, map(answer, calls), metrics)


def check_answers(
    sample: Sample, stem: str, answers: Iterable[Answer], metrics: Iterable[str]
) -> None:
    """Hold the outputs of any number of calls to the tolerance. One wrong call fails them all."""
    from onnxbench.worker.agreement import Agreement, Mismatch  # after the last memory reading

    reference, request = sample.case["reference"], ""
    names = [output["name"] for output in reference["signature"]["outputs"]]
    agreement = Agreement(reference["tolerance"])
    try:
        for outputs, expected, feeds, decided, request in answers:  # noqa: B007
            if not isinstance(outputs, (list, tuple)) or len(outputs) != len(expected):
                raise Mismatch(f"the run did not return a list of {len(expected)} outputs")
            pairs = dict(zip(names, zip(widened(reference, outputs), expected)))  # noqa: B905
            agreement.start_call(feeds)
            agreement.compare_all(pairs, {**reference, "decided_outputs": decided})
    except Mismatch as mismatch:
        where = f"{request}: " if request else ""
        sample.fail(metrics, "wrong_output", f"{where}{mismatch} (reference: {reference['by']})")
    else:
        if not agreement.unchecked:
            sample.passed(metrics)
    errors = ("max_error", "relative_l2", "flipped", "flipped_share")
    found = {name: getattr(agreement, name) for name in errors}
    sample.note(checks={stem: {**found, "unchecked": agreement.unchecked}})
