"""Turn settings into operator cases, in a process of its own, since a library may abort on one.

The process reads a `CaseQuery` from its standard input and writes the cases to the file that it is
given. A query that does not fit ends it with status 2, and the reason on standard error.
"""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Iterator
from typing import TypedDict

from onnxbench import records
from onnxbench.benchmarks.kernels.case import OperatorCase
from onnxbench.benchmarks.kernels.settings import Entry
from onnxbench.errors import Refused
from onnxbench.measure.process import BOOT
from onnxbench.measure.variables import for_worker
from onnxbench.process import child
from onnxbench.records import Json
from onnxbench.worker import values

_LIMIT_S = 3600


class CaseQuery(TypedDict, total=False):
    ops: list[str]
    suite: list[str]
    cases: list[object]
    dtypes: list[str] | None
    may_run: bool
    """Whether a case may be tried on onnxruntime."""
    model_path: str
    reference_file: str
    folder: str
    """Where the values go that the model's nodes see."""


def _cases(query: CaseQuery) -> Iterator[OperatorCase]:
    from onnxbench.benchmarks.kernels import from_model, selection

    dtypes, may_run = query.get("dtypes"), query.get("may_run", True)
    for op in query.get("ops", ()):
        yield from selection.of_name(op, dtypes, may_run)
    for suite in query.get("suite", ()):
        yield from selection.of_suite(suite, dtypes, may_run)
    for entry in query.get("cases", ()):
        yield from selection.of_entry(Entry.model_validate(entry), dtypes, may_run)
    if "model_path" in query:
        reference = records.read_json(query["reference_file"])
        if reason := reference.get("unavailable") or reference.get("no_inputs"):
            raise ValueError(reason)
        feeds = values.load(f"{reference['folder']}/inputs")["feeds"]
        yield from from_model.cases(query["model_path"], feeds, query["folder"])


def main(arguments: list[str]) -> int:
    try:
        found = [case.to_text() for case in _cases(json.load(sys.stdin))]
    except (ValueError, Refused) as error:
        print("\n" + " ".join(str(error).split()), file=sys.stderr)
        return 2
    records.write_json(arguments[0], {"cases": found})
    return 0


def resolve(query: CaseQuery) -> list[str]:
    """Return the cases as texts. Raises ValueError if the query does not fit."""
    with tempfile.TemporaryDirectory() as folder:
        ended = child.run(
            [sys.executable, BOOT, "benchmarks.kernels.resolver", f"{folder}/cases.json"],
            limit_s=_LIMIT_S,
            variables=for_worker(None, 1),
            stdin=json.dumps(query),
        )
        if ended.status:
            said = [f"it ended with status {ended.status}", *ended.stderr.strip().splitlines()]
            raise ValueError(said[-1] if ended.status == 2 else f"a trial crashed: {said[-1]}")
        return list(records.read_json(f"{folder}/cases.json")["cases"])


def make(spec: Json) -> Json:
    """The job `inspect_model`: find the cases that hold most of a model's time."""
    try:
        query = CaseQuery(
            model_path=spec["model_path"],
            reference_file=spec["reference_file"],
            folder=spec["folder"],
        )
        return {"cases": resolve(query)}
    except ValueError as error:
        return {"unavailable": str(error)}
