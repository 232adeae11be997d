"""A job that takes several samples. Its records are no outputs, so cancelling it loses none."""

from __future__ import annotations

from onnxbench.contracts.block import Block, Receipt
from onnxbench.measure import host, launcher


def run(block: Block) -> Receipt:
    for path in block["records"]:
        launcher.take_sample(path)
    return {"node": host.node()}
