"""`onnxbench explain`: `run`, with the benchmark `profile`."""

from __future__ import annotations

from argparse import Namespace

from onnxbench.commands import run
from onnxbench.errors import Refused


def main(arguments: Namespace) -> int:
    if not (arguments.models or arguments.configfile):
        raise Refused("explain needs a model: onnxbench explain model.onnx")
    arguments.run = ",".join(filter(None, ["profile", arguments.run]))
    return run.main(arguments)
