"""serialize: a fully read model to bytes, then those bytes to a new model."""

from __future__ import annotations

import os
import time

from onnxbench.worker import loading, memory, raw_io
from onnxbench.worker.sample import Failure, Sample

_PROTOBUF_LIMIT_BYTES = 2**31 - 1


def _require_room(sample: Sample) -> None:
    if sample.case["model"]["bytes"] > _PROTOBUF_LIMIT_BYTES:
        raise Failure("unsupported", "a serialized model cannot exceed 2 GiB")


def _check_bytes(sample: Sample, data: bytes) -> None:
    """Check serialized bytes as a saved file is checked, with our own parser."""
    path = os.path.join(sample.case["scratch"], "model.onnx")
    with open(path, "wb") as file:
        file.write(data)
    if problem := loading.saved_problem(sample, path, "single-file"):
        sample.fail(sample.case["metrics"], "wrong_output", problem)
    elif sample.case["model"]["weights"]:
        sample.passed(["serialize"])
    os.remove(path)


def measure(sample: Sample) -> None:
    _require_room(sample)
    sample.import_library()
    adapter, threads = sample.adapter, sample.threads
    if not (hasattr(adapter, "serialize") and hasattr(adapter, "parse")):
        raise Failure("unsupported", "its adapter has no `serialize` and `parse`")
    model = loading.read_fully(sample, loading.load(sample)[0])
    with sample.library("serialize"):
        start = time.perf_counter_ns()
        data = adapter.serialize(model, threads)
        sample.report("serialize", time.perf_counter_ns() - start)
    del model
    with sample.library("parse"):
        start = time.perf_counter_ns()
        model = adapter.parse(data, threads)
        parse_ns = time.perf_counter_ns() - start
    sample.report("parse", parse_ns + loading.touch(sample, model))
    sample.report("peak_rss", memory.peak(sample, "parse"))
    loading.check_loaded(sample, model, ["parse", "peak_rss"])
    _check_bytes(sample, data)


def floor(sample: Sample) -> None:
    """Copy the model's bytes into fresh memory, once for each direction."""
    _require_room(sample)
    parts: list[bytes | memoryview] = list(raw_io.read(sample)[0])
    for metric in ("serialize", "parse"):
        start = time.perf_counter_ns()
        copy = b"".join(parts)
        sample.report(metric, time.perf_counter_ns() - start)
        parts = [memoryview(copy)]
    sample.report("peak_rss", memory.peak(sample, "parse"))
