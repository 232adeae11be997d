"""Fill a decoder's cache, at a depth, with what the model itself computes from a context."""

from __future__ import annotations

from typing import Any

import numpy as np

from onnxbench.contracts.case import Worker
from onnxbench.contracts.reference import Reference
from onnxbench.inputs.filling import Feeds
from onnxbench.inputs.maker import Maker
from onnxbench.worker import values
from onnxbench.workloads import description, steps
from onnxbench.workloads.evidence import Ran

TOO_DEEP = (
    "The cache is too deep to fill by running the model. Set fewer --context-tokens, or give a "
    "real cache with --inputs."
)


def is_needed(maker: Maker) -> bool:
    """Whether the cache starts at a depth, with values that the user has not set."""
    own = {*maker.given, *maker.values, *maker.feed["ranges"]}
    links = maker.decoder.links if maker.decoder else []
    grown = {link.input.name for link in links if link.axis is not None}
    return bool(maker.context_tokens) and not own & grown


def _with_cache(call: Feeds, cache: dict[str, Any]) -> Feeds:
    return {name: cache.get(name, fed) for name, fed in call.items()}


def fill(
    maker: Maker, described: Reference, calls: list[Feeds], worker: Worker, path: str
) -> Ran | None:
    """Run these calls, and put their cache into the stored inputs. Return the result if it fails.

    The digest of the inputs stays as it is, since the cache's last bits depend on the processor.
    """
    assert maker.decoder
    folder, links = described["folder"], maker.decoder.links
    values.save(f"{folder}/context", description.as_stored(calls))
    every_link = [
        {"input": k.input.name, "output": k.output, "grows": k.axis is not None} for k in links
    ]
    result: Ran = steps.run(
        "context", worker, model_path=path, reference={**described, "cache": every_link}
    )
    if not result.get("stored"):
        return result
    cache, inputs = values.take(f"{folder}/cache"), values.load(f"{folder}/inputs")
    for value, axis in maker.decoder.axes(in_place=False):
        # A model that takes a fixed number of tokens in each call may have passed the depth.
        if np.ndim(held := cache[value.name]) > axis:
            cache[value.name] = held.take(range(min(maker.context_tokens, held.shape[axis])), axis)
    for entry in described["signature"]["inputs"]:
        if entry["name"] in cache:
            entry["shape"] = list(cache[entry["name"]].shape)
    described["has_context"] = True
    later = [_with_cache(step, cache) for step in inputs["steps"]]
    description.store(folder, _with_cache(inputs["feeds"], cache), later)
    return None
