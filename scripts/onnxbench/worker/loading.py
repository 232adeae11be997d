"""Steps shared by the benchmarks that load a model: the timed load, and the checks of weights."""

from __future__ import annotations

import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from onnxbench.worker.sample import Sample


def load(sample: Sample) -> tuple[Any, int]:
    """Return the model and the time that loading took. The model thus outlives the timer."""
    with sample.library("load"):
        start = time.perf_counter_ns()
        model = sample.adapter.load(sample.path, sample.threads)
        return model, time.perf_counter_ns() - start


def read_fully(sample: Sample, model: Any) -> Any:
    """Return the model with all of its weights in memory, as it must be to be written."""
    if not hasattr(sample.adapter, "read_fully"):
        return model
    with sample.library("read fully"):
        return sample.adapter.read_fully(model, sample.path, sample.threads)


def touch(sample: Sample, model: Any) -> int:
    """Time reading a byte of every page of weights, which an eager loader has read already."""
    if not hasattr(sample.adapter, "touch"):
        return 0
    with sample.library("touch"):
        start = time.perf_counter_ns()
        lazy = sample.adapter.touch(model)
        duration_ns = time.perf_counter_ns() - start
    sample.note(lazy=bool(lazy))
    return duration_ns if lazy else 0


def _first_difference(sample: Sample, found: list[list[str]]) -> str | None:
    """Name the first weight that is missing or differs. A named one must keep its name."""
    pairs, digests = {(name, digest) for name, digest in found}, {digest for _, digest in found}
    for name, digest in sample.case["model"]["weights"]:
        if not ((name, digest) in pairs if name else digest in digests):
            return f"weight '{name}' is missing or differs from the model's"
    return None


def check_loaded(sample: Sample, model: Any, metrics: Iterable[str]) -> None:
    import zlib

    with sample.library("weights"):
        if hasattr(sample.adapter, "settings"):
            sample.note(effective=sample.adapter.settings())
        found = [[n, f"{zlib.crc32(data):08x}"] for n, data in sample.adapter.weights(model)]
    difference = _first_difference(sample, found)
    if difference:
        sample.fail(metrics, "wrong_output", f"after loading, {difference}")
    elif sample.case["model"]["weights"]:
        sample.passed(metrics)
    else:
        sample.note(checks={"weights": {"unchecked": ["the model has no weights to compare"]}})


def saved_problem(sample: Sample, path: str, layout: str) -> str | None:
    """Read a saved model back, and say what is wrong with it."""
    from onnxbench.graph import modelfile

    folder = os.path.dirname(path)
    try:
        tensors, nodes = modelfile.scan(path)
        difference = _first_difference(sample, modelfile.weight_digests(path))
    except (OSError, ValueError) as error:
        return f"the saved model cannot be read back: {type(error).__name__} {error}"
    if difference:
        return f"in the saved model, {difference}"
    if nodes != sample.case["model"]["nodes"]:
        return f"the saved model has {nodes} nodes, not {sample.case['model']['nodes']}"
    external = [tensor.external_range() for tensor in tensors if tensor.external is not None]
    files = {location for location, _, _ in external}
    needed = sum(length for _, _, length in external)
    written = sum(os.path.getsize(os.path.join(folder, name)) for name in files)
    sample.note(saved={"data_files": len(files), "bytes": written + os.path.getsize(path)})
    if len(files) > {"single-file": 0, "2-file": 1}.get(layout, len(files)):
        return f"a {layout} save wrote {len(files)} data files"
    if layout != "single-file" and not files and sample.case["model"]["has_large_initializers"]:
        return f"a {layout} save wrote no data file"
    if written > 1.5 * needed + 65536 * len(external):
        return f"the data files hold {written} bytes for {needed} bytes of weights"
    return None
