"""Run a node once in onnxruntime, which alone knows its contrib operators."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from onnxbench.benchmarks.kernels import model
from onnxbench.benchmarks.kernels.case import Node
from onnxbench.benchmarks.kernels.draws import Array
from onnxbench.measure.variables import NO_TELEMETRY


class Declined(Exception):
    """onnxruntime could not run it."""


def session(source: str | bytes, profile_prefix: str | None = None) -> Any:
    """One thread, no rewriting of the graph, and no log."""
    os.environ.update(NO_TELEMETRY)
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    if profile_prefix:
        options.enable_profiling, options.profile_file_prefix = True, profile_prefix
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def run(node: Node, arrays: Mapping[str, Array]) -> list[Array]:
    constants = {name: arrays[name] for name, o in node.named_inputs().items() if o.constant}
    feeds = {name: array for name, array in arrays.items() if name not in constants}
    content = model.proto(node, constants, typed=False).SerializeToString()
    try:
        return list(session(content).run(None, feeds))
    except Exception as error:  # its errors have no common class
        raise Declined(" ".join(str(error).split())) from None
