"""Turn a request on standard input into `cases.json`, in a folder that is thrown away.

A request that does not fit ends it with status 2, and the reason on standard error.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from typing import TypedDict

from onnxbench import records
from onnxbench.benchmarks.kernels import from_model, selection
from onnxbench.benchmarks.kernels.case import Case
from onnxbench.benchmarks.kernels.settings import Entry
from onnxbench.errors import Refused
from onnxbench.process import lifetime, modules
from onnxbench.worker import values


class Request(TypedDict, total=False):
    ops: list[str]
    suite: list[str]
    cases: list[object]
    dtypes: list[str] | None
    model_path: str
    jobs: list[dict[str, str]]
    """The specs of the steps that make that model and, last, its inputs."""


def _of_model(path: str, jobs: list[dict[str, str]]) -> list[Case]:
    for job in jobs:
        os.makedirs(folder := os.path.dirname(job["output"]), exist_ok=True)
        made = modules.load(job["maker"], "maker").make({**job, "folder": folder})
        records.write_json(job["output"], made)
        if reason := made.get("unavailable") or made.get("no_inputs"):
            raise ValueError(reason)
    return from_model.cases(path, values.load(f"{folder}/inputs")["feeds"])


def _cases(request: Request) -> Iterator[Case]:
    dtypes = request.get("dtypes")
    for op in request.get("ops", ()):
        yield from selection.of_name(op, dtypes)
    for suite in request.get("suite", ()):
        yield from selection.of_suite(suite, dtypes)
    for entry in request.get("cases", ()):
        yield from selection.of_entry(Entry.model_validate(entry), dtypes)
    if "jobs" in request:
        yield from _of_model(request["model_path"], request["jobs"])


def main(arguments: list[str]) -> int:
    lifetime.end_with_parent()
    try:
        found = [case.to_text() for case in _cases(json.load(sys.stdin))]
    except (ValueError, Refused) as error:
        print("\n" + " ".join(str(error).split()), file=sys.stderr)
        return 2
    with open("cases.json", "w") as file:
        json.dump(found, file)
    return 0
