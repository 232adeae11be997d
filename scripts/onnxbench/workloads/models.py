"""Make a model's folder: build, fill or copy it, then describe it in `model.json`."""

from __future__ import annotations

import os
import shutil

from onnxbench import records
from onnxbench.contracts.model import ModelFacts
from onnxbench.contracts.model_job import ModelJob
from onnxbench.graph import modelfile, weight_ranges
from onnxbench.process import modules
from onnxbench.store import digests
from onnxbench.workloads import steps

_LARGE_BYTES = 2048  # well above every library's threshold for going external


def describe(path: str) -> ModelFacts:
    """Return what a sample needs to know of a model, to check a load and a save against."""
    tensors, nodes = modelfile.scan(path)
    external = {t.external_range()[0] for t in tensors if t.external is not None}
    data_files = sorted({os.path.normpath(location) for location in external})
    files = digests.model_files(path, data_files)
    multiplied = weight_ranges.multiplied(path)
    return {
        "sha256": digests.of_model(files),
        "bytes": sum(map(os.path.getsize, files)),
        "weight_bytes": sum(tensor.nbytes for tensor in tensors),
        "data_files": data_files,
        "weights": modelfile.weight_digests(path),
        "weight_ranges": weight_ranges.of(tensors),
        "multiplied_ranges": weight_ranges.of(t for t in tensors if t.name in multiplied),
        "nodes": nodes,
        "has_large_initializers": any(
            tensor.initializer and tensor.raw and tensor.nbytes > _LARGE_BYTES for tensor in tensors
        ),
    }


def _copy(source: str, data_files: list[str], path: str) -> None:
    """Copy a model. A hard link would make onnx refuse the user's original too."""
    targets = digests.model_files(path, data_files)
    for original, copy in zip(digests.model_files(source, data_files), targets, strict=True):
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        shutil.copyfile(original, copy)


def _make(spec: ModelJob) -> str | None:
    """Put the model at `spec["path"]`, or say why it is unavailable."""
    path = spec["path"]
    for needed in spec["needs"]:
        if reason := records.read_json(needed).get("unavailable"):
            return str(reason)
    if spec["action"] == "build":
        modules.load(spec["builder"], "builder").build(path, spec["recipe"])
    elif spec["action"] == "export":
        result = steps.run("export", spec["worker"], model_path=path)
        return result["reason"] or None
    elif spec["action"] == "materialize":
        from onnxbench.workloads.own.materialize import materialize

        materialize(spec["source"], path, spec["seed"], spec["layout"])
    elif spec["action"] == "copy":
        _copy(spec["source"], spec["data_files"], path)
    return None


def make(spec: ModelJob) -> ModelFacts:
    """Make the model, and return the content of `model.json`."""
    reason = _make(spec)
    return {"unavailable": reason} if reason else describe(spec["path"])
