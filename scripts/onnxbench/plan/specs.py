"""Carry a plan into the working folder: tell each job what to do, and clear its way.

Only a run does this. A dry run stops at the plan.
"""

from __future__ import annotations

import math
import os
import shutil
import sys
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pydantic import TypeAdapter

from onnxbench import catalogue, records
from onnxbench.contracts import case as spec
from onnxbench.plan import contests
from onnxbench.plan.jobs import Plan
from onnxbench.records import Json
from onnxbench.sampling.ledger import Ledger, Terms
from onnxbench.sampling.shelf import Shelf
from onnxbench.store import layout, real_settings
from onnxbench.workloads.planned import Step, with_needs


@dataclass(frozen=True)
class Job:
    """What a rule must know of a job. A job on a cluster reads it back from the spec."""

    needs: tuple[str, ...] = ()
    mem_mb: int = 1500
    runtime: int = 1
    """The time limit, in minutes."""
    node: str | None = None
    message: str = ""
    """What a dry run says of the job."""


@dataclass(frozen=True)
class Spec:
    job: Job
    content: Mapping[str, object]

    def write(self, path: str) -> None:
        records.write_json(path, {**self.content, **vars(self.job)})


def read_job(key: str) -> Job:
    stored = records.read_json(layout.spec_path(key))
    return Job(tuple(stored["needs"]), stored["mem_mb"], stored["runtime"], stored["node"])


def job(needs: list[str], nbytes: int, seconds: float, node: str | None = None) -> Job:
    """Return a job with its resources. Loaders and runtimes hold up to five copies of a model."""
    return Job(tuple(needs), 1500 + math.ceil(6 * nbytes / 1e6), math.ceil(seconds / 60), node)


def of_steps(steps: Iterable[Step], timeout_s: float) -> dict[str, Spec]:
    """Return the specs of these steps and of all that they need, by key."""
    specs = {}
    for step in with_needs(steps):
        size, needs = step.memory_bytes, [needed.output for needed in step.needs]
        content = {**step.spec, "folder": step.folder, "output": step.output, "maker": step.maker}
        specs[step.key] = Spec(job(needs, size, 600 + timeout_s + size / 5e6), content)
    return specs


def of_plan(plan: Plan, timeout_s: float) -> dict[str, Spec]:
    """Return the specs of the cases that lack samples, and of the steps that they need, by key."""
    specs = of_steps((step for case in plan.due for step in case.needs), timeout_s)
    for case in plan.due:
        whole: spec.Case = {**case.spec, "run_id": plan.ledger.terms.run_id}
        specs[case.key] = Spec(Job(tuple(step.output for step in case.needs)), whole)
    return specs


def write(specs: Mapping[str, Spec], undone: Iterable[Step]) -> None:
    """Write the specs, and remove the outputs of the steps that must run again."""
    for step in undone:
        if os.path.exists(step.output):
            os.remove(step.output)
    for key, each in specs.items():
        each.write(layout.spec_path(key))


def keep_settings(plan: Plan) -> None:
    benchmarks = {each.benchmark.name: each.benchmark.settings for each in plan.comparisons}
    dumped = {n: each.model_dump(mode="json", exclude_none=True) for n, each in benchmarks.items()}
    real_settings.keep(plan.ledger.draft, dumped)


def set_damaged_aside(plan: Plan) -> None:
    for path, why in plan.ledger.shelf.damaged.items():
        target = f"{layout.DAMAGED}/{path.removeprefix(layout.RAW)[1:]}.{time.time_ns()}"
        os.makedirs(os.path.dirname(target), exist_ok=True)
        shutil.move(path, target)
        print(f"onnxbench: {path} is damaged ({why}); moved to {layout.DAMAGED}", file=sys.stderr)


def of_ledger(ledger: Ledger) -> Json:
    """Return what another job needs to open the same ledger."""
    return {
        "draft": ledger.draft,
        "terms": TypeAdapter(Terms).dump_python(ledger.terms, mode="json"),
    }


def reopened_ledger(stored: Json) -> Ledger:
    terms = TypeAdapter(Terms).validate_python(stored["terms"])
    run_offs = contests.run_offs(catalogue.of_run(stored["draft"], own_code=True))
    return Ledger(stored["draft"], terms, run_offs, Shelf())
