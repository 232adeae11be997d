"""Convert between ml_dtypes' bfloat16 and the uint16 arrays in which the worker holds it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from onnxbench.adapters import Request
    from onnxbench.adapters.protocols import Feeds, Run


def around(run: Run, request: Request) -> Run:
    """Wrap `run` to take and give bfloat16 as uint16. Without bfloat16, return `run` itself."""
    inputs, outputs = request.bfloat16_inputs(), request.bfloat16_outputs()
    if not inputs and not outputs:
        return run
    from ml_dtypes import bfloat16

    def run_words(feeds: Feeds) -> list[Any]:
        results = list(run({**feeds, **{name: feeds[name].view(bfloat16) for name in inputs}}))
        for index in outputs:
            results[index] = results[index].astype(bfloat16, copy=False).view("uint16")
        return results

    return run_words
