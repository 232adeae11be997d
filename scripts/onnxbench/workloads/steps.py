"""Run a preparation step in a worker, so that a library that aborts or hangs harms nothing."""

from __future__ import annotations

import os
import tempfile
from typing import Any

from onnxbench import layout
from onnxbench.measure.outcome import interpret
from onnxbench.measure.process import run_worker
from onnxbench.records import Json


def run(scenario: str, worker: Json, **fields: Any) -> Json:
    """`worker` has the adapter, its options, its interpreter and the time limit."""
    os.makedirs(layout.SCRATCH, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=layout.SCRATCH) as scratch:
        case = {"scenario": scenario, "role": "runtime", "threads": 1, "optimize": False}
        case |= {"metrics": {}, "scratch": scratch, **worker, **fields}
        return interpret(run_worker(case), case)
