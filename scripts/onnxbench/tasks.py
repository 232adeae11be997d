"""What the rules run, other than a sample: `boot.py tasks TASK [KEY]`."""

from __future__ import annotations

import importlib
import os
import shutil
import sys
import time
from pathlib import Path

from onnxbench import layout, lifetime, records
from onnxbench.errors import Refused
from onnxbench.measure import host
from onnxbench.measure.outcome import JobError
from onnxbench.records import Json

# Task -> the function that turns its spec into the content of its output.
_MAKERS = {
    "environment": "plan.environments.build",
    "model": "workloads.models.make",
    "reference": "workloads.reference.make",
}


def _sync(folder: Path) -> dict[str, int]:
    """Flush what was written, or its write-back would run beside a sample. Returns the sizes."""
    sizes = {}
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.fsync(file.fileno())
            sizes[str(path.relative_to(folder))] = path.stat().st_size
    return sizes


def _make(task: str, spec: Json) -> Json:
    module, _, function = _MAKERS[task].rpartition(".")
    folder = Path(spec["folder"])
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    made: Json = getattr(importlib.import_module(f"onnxbench.{module}"), function)(spec)
    return made if task == "environment" else {**made, "files": _sync(folder)}


def run(task: str, key: str) -> int:
    if task in ("summary", "workbook", "figure", "page"):
        from onnxbench.report import build

        build.part(task, Path(layout.RESULTS), key)
        return 0
    spec = records.read_json(layout.spec_path(key))
    if task == "manifest":
        from onnxbench.plan import manifest

        made = manifest.complete(spec)
    elif task == "block":
        from onnxbench.measure import launcher

        if status := launcher.take_samples(spec["records"]):
            return status
        made = {"node": host.node()}
    else:
        started_at = time.time()
        made = _make(task, spec)
        with open(layout.JOB_SPANS, "a") as file:
            file.write(f"{host.node()} {started_at} {time.time()}\n")
    records.write_json(spec["output"], made)
    return 0


def main(arguments: list[str]) -> int:
    lifetime.end_with_parent()
    task, key = [*arguments, ""][:2]
    try:
        return run(task, key)
    except KeyboardInterrupt:
        return 130
    except (Refused, JobError, OSError, MemoryError) as error:
        print(f"onnxbench: {task} {key} failed: {error or 'out of memory'}", file=sys.stderr)
        return 1
