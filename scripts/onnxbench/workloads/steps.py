"""Run a preparation step in a worker, so that a library that aborts or hangs harms nothing."""

from __future__ import annotations

import os
import tempfile
from typing import Any, cast

from onnxbench.contracts.case import Case, Worker
from onnxbench.measure.outcome import interpret
from onnxbench.measure.process import run_worker
from onnxbench.store import layout


def run(name: str, worker: Worker, **fields: Any) -> Any:
    """Run the module `name` of `worker/`, or another by its full name, and return its result.

    `fields` are added to the case.
    """
    measure = name if "." in name else f"onnxbench.worker.{name}"
    os.makedirs(layout.SCRATCH, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=layout.SCRATCH) as scratch:
        usual = Case(measure=measure, role="runtime", threads=1, optimize=False, metrics={})
        case = cast(Case, {**usual, "scratch": scratch, **worker, **fields})
        return interpret(run_worker(case), case)
