"""Run a node once in onnxruntime, which alone knows its contrib operators."""

from __future__ import annotations

import os
from collections.abc import Mapping

from onnxbench.adapters import Request
from onnxbench.adapters.onnxruntime import Adapter
from onnxbench.benchmarks.kernels import model
from onnxbench.benchmarks.kernels.case import Node
from onnxbench.graph.signature import Array
from onnxbench.measure.variables import NO_TELEMETRY

PLAIN = Request(threads=1, optimize=False)


class Declined(Exception):
    """onnxruntime could not run the node."""


def adapter() -> Adapter:
    """Return onnxruntime's adapter with its log off, since a failure is reported by exception."""
    os.environ.update(NO_TELEMETRY)
    made = Adapter({})
    made.ort.set_default_logger_severity(4)
    return made


def run(node: Node, arrays: Mapping[str, Array]) -> list[Array]:
    constants = {name: arrays[name] for name, o in node.named_inputs().items() if o.constant}
    feeds = {name: array for name, array in arrays.items() if name not in constants}
    content = model.proto(node, constants, typed=False).SerializeToString()
    try:
        runtime = adapter()
        session, _ = runtime.start(content, runtime.session_options(PLAIN))
        return list(session.run(None, feeds))
    except Exception as error:  # its errors have no common class
        raise Declined(" ".join(str(error).split())) from None
