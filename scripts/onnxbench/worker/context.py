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
        outputs = running.decode(sample, session, [{**call, **cache}])[0]
        for link in reference["cache"]:
            if link["grows"] or link["input"] not in cache:
                cache[link["input"]] = outputs[link["output"]][0]
    values.save(f"{reference['folder']}/cache", cache)
    sample.note(stored={"cache": True})
