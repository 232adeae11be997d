import os
import re
import tempfile
from types import SimpleNamespace

import onnx

from onnx_light.onnx import ModelProto
from onnxbench.workloads.built_in import qwen3

_NAME = "test_cc_shape_inference_big_qwen3_4_layers_like"


def _weightless():
    recipe = {"layers": 1, "dim": 32, "mlp": 32, "vocabulary": 50, "precision": "float16"}
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "model.onnx")
        qwen3.build(path, {**recipe, "heads": 2, "kv_heads": 1, "head": 8})
        model = onnx.load(path)
    first = next(node for node in model.graph.node if node.op_type == "Gather").output[0]
    named = ["batch_size", "past_sequence_length+sequence_length", 32]
    model.graph.value_info.append(onnx.helper.make_tensor_value_info(first, 10, named))
    return ModelProto(model)


def collect_test_cases_by_name(
    pattern, include_big=False, mode=None, generate_benchmark_expected_outputs=False
):
    cases = [
        SimpleNamespace(name=f"{_NAME}_fused", model=None),
        SimpleNamespace(name=_NAME, model=_weightless()),
    ]
    return [case for case in cases if include_big and re.search(pattern, case.name)]
