"""A preparation step: the table of a model's nodes, with the shapes that they really work on."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypedDict

import onnx

from onnxbench import records
from onnxbench.benchmarks.profile import shapes, staging
from onnxbench.graph import editing, modelfile, protos
from onnxbench.worker import values
from onnxbench.workloads import steps

if TYPE_CHECKING:
    from onnxbench.benchmarks.profile.graph import StagedNode
    from onnxbench.contracts.case import Worker

_MAY_GIVE_NO_TENSOR = ("Sequence", "Optional", "ZipMap", "If", "Loop", "Identity")


class Survey(TypedDict):
    """What the step was told, and stores. `nodes.json` and `originals.json` lie beside it."""

    folder: str
    source: str
    staged: str
    reference_file: str
    phase: str | None
    worker: Worker
    """Who computes the tensors inside the model."""


class NotComputed(Exception):
    """The reference could not run the model with further outputs."""


def compute(survey: Survey, model: onnx.ModelProto, wanted: Sequence[str]) -> Any:
    """The values of these tensors of the staged `model` in the profiled call, by name."""
    reference = records.read_json(survey["reference_file"])
    if "signature" not in reference:
        raise NotComputed(reference.get("unavailable"))
    for value in (*reference["signature"]["inputs"], *reference["signature"]["outputs"]):
        if value["name"] in wanted and value["dtype"] == "bfloat16":  # it would come as uint16
            raise NotComputed(f"'{value['name']}' is bfloat16, which NumPy lacks")
    added = editing.add_outputs(model.graph, wanted)
    reference["signature"]["outputs"] += [{"name": name, "dtype": ""} for name in added]
    # Beside the staged model, since its data files must be in the same folder.
    with (
        tempfile.NamedTemporaryFile(suffix=".onnx", dir=os.path.dirname(survey["staged"])) as file,
        tempfile.TemporaryDirectory(dir=survey["folder"]) as folder,
    ):
        editing.write(model, file.name)
        result = steps.run(
            "onnxbench.benchmarks.profile.probe",
            survey["worker"],
            model_path=file.name,
            reference=reference,
            parameters={"phase": survey["phase"], "wanted": list(wanted), "stem": f"{folder}/v"},
        )
        if not os.path.exists(f"{folder}/v.json"):
            raise NotComputed(result["reason"])
        return values.load(f"{folder}/v")


def _real_shapes(survey: Survey, nodes: list[StagedNode]) -> dict[str, list[int]]:
    """Shape inference stops at many operators, so the model is run with a Shape on each tensor."""
    model = editing.read(survey["staged"])
    names = [value.name for value in model.graph.input if value.type.HasField("tensor_type")]
    for node in nodes:
        if node["parent"] is None and not any(w in node["operator"] for w in _MAY_GIVE_NO_TENSOR):
            names += node["outputs"]
    asked = {f"obx_shape{index}": name for index, name in enumerate(names)}
    model.graph.node.extend(onnx.helper.make_node("Shape", [n], [s]) for s, n in asked.items())
    try:
        found = compute(survey, model, list(asked))
    except NotComputed:
        return {}  # the regions then go without their shapes
    return {name: found[output].tolist() for output, name in asked.items()}


def make(survey: Survey) -> Survey:
    if not os.path.exists(survey["staged"]):  # the model is unavailable, as its rows will say
        return survey
    model = onnx.ModelProto.FromString(modelfile.skeleton(survey["source"]))
    renamed = staging.Renamed(model)
    known = {tensor.name: list(tensor.dims) for tensor in protos.tensors(model)}
    weights = {name for n in renamed.nodes if n["source"] == "weights" for name in n["outputs"]}
    weights.update(known)
    known |= _real_shapes(survey, renamed.nodes)
    for node in renamed.nodes:
        if node["operator"] == "Identity" and node["inputs"][0] in known:
            known[node["outputs"][0]] = known[node["inputs"][0]]
        node["shape"], node["work"] = shapes.describe(node, known, weights)
    records.write_json(f"{survey['folder']}/nodes.json", {"nodes": renamed.nodes})
    records.write_json(f"{survey['folder']}/originals.json", renamed.originals)
    return survey
