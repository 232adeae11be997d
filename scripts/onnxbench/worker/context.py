"""A preparation step: run a decoder over its context, and store the cache that this leaves."""

from __future__ import annotations

from typing import Any

from onnxbench.worker import running, values
from onnxbench.worker.sample import Sample


def measure(sample: Sample) -> None:
    reference = sample.case["reference"]
    sample.import_library()
    session, _ = sample.open()
    cache: dict[str, Any] = {}
    for call in values.load(f"{reference['folder']}/context"):
        outputs, _ = running.run_once(sample, session, {**call, **cache}, "decode")
        running.extend_cache(reference, cache, outputs)
    values.save(f"{reference['folder']}/cache", cache)
    sample.note(stored={"cache": True})
