"""The error of a variant, from references that are made in this process, which is much quicker."""

import importlib
import json
import os
from types import SimpleNamespace
from unittest import mock

import numpy as np
import onnx

from onnxbench import records
from onnxbench.benchmarks.inference import error
from onnxbench.worker import running
from onnxbench.worker.sample import Failure, Sample
from onnxbench.workloads import reference, steps

WORKER = {"adapter": "onnxruntime", "options": {}, "python": None, "timeout_s": 60}
CASE = {**WORKER, "measure": "", "role": "runtime", "threads": 1, "optimize": False, "metrics": {}}


def net(signature, body, **weights):
    """A model from its text. Arrays of float64 become float32 weights."""
    opsets = '["": 21, "ai.onnx.ml": 3, "com.microsoft": 1]'
    made = onnx.parser.parse_model(
        f"<ir_version: 10, opset_import: {opsets}> main {signature} {{ {body} }}"
    )
    for name, content in weights.items():
        array = np.asarray(content)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        made.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return made


def _sample(**fields):
    noted = {"reason": "", "status": "ok", "notes": {}}

    def send(kind, *parts):
        if kind == "failed":
            noted["status"], noted["reason"] = parts[1:]
        for key, value in parts[0].items() if kind == "note" else ():
            noted[key] = {**noted.get(key, {}), **value} if isinstance(value, dict) else value

    return Sample(json.loads(json.dumps({**CASE, **fields})), send, bytes), noted


def _step_in_this_process(name, worker, **fields):
    sample, noted = _sample(**worker, **fields)
    try:
        importlib.import_module(f"onnxbench.worker.{name}").measure(sample)
    except Failure as failure:
        noted["status"], noted["reason"] = failure.status, failure.reason
    return noted


def described(name, model, inputs=None, original=None, **settings):
    """Save a model as NAME.onnx, and return its reference."""
    onnx.save(model, f"{name}.onnx")
    os.makedirs(name, exist_ok=True)
    records.write_json("model.json", {})
    if inputs:
        np.savez("inputs.npz", **inputs)
    feed = {"seed": 0, "dims": {}, "ranges": {}, "file": "inputs.npz" if inputs else None}
    spec = {
        "folder": name,
        "needs": ["model.json"],
        "model_path": f"{name}.onnx",
        "recipe": None,
        "feed": {**feed, "prefill_tokens": 4, "decode_tokens": 6, **settings},
        "tolerance": {},
        "references": {"onnxruntime": WORKER},
        **({"original": f"{original}/reference.json"} if original else {}),
    }
    with mock.patch.object(steps, "run", _step_in_this_process):
        records.write_json(f"{name}/reference.json", reference.make(spec))
    return records.read_json(f"{name}/reference.json")


def run(made):
    """Run the model of a reference as a sample does. `noted` fills with what the sample sends."""
    sample, noted = _sample(reference=made, model_path=f"{made['folder']}.onnx")
    sample.import_library()
    session, inputs = sample.open()[0], running.load_inputs(sample)
    outputs = session.run(inputs["feeds"])
    decoded = (
        running.decode(sample, session, inputs["steps"], outputs)[0] if inputs["steps"] else None
    )
    return SimpleNamespace(sample=sample, noted=noted, outputs=outputs, decoded=decoded, **inputs)


def ran(name):
    """Run the model that was described under this name."""
    return run(records.read_json(f"{name}/reference.json"))


def relative_l2(ours, theirs):
    return np.linalg.norm(np.float64(ours) - theirs) / np.linalg.norm(np.float64(theirs))


def error_of(variant, first, inputs=None, **settings):
    """The row of the table `error` that a sample of `variant` gets."""
    described("first", first, inputs, **settings)
    taken = run(described("variant", variant, original="first", **settings))
    error.note(taken.sample, taken.outputs, taken.decoded)
    return taken.noted["tables"]["error"][0]


def check_of(made, outputs):
    """The status and the check that a runtime gets for these outputs."""
    sample, noted = _sample(reference=made, model_path="")
    running.check(sample, "outputs", outputs, [])
    return noted["status"], noted["checks"]["outputs"]
