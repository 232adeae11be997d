"""Carry a plan into the results folder: tell each job what to do, and clear its way.

Only a run does this. A look at the workflow stops at the plan.
"""

from __future__ import annotations

import math
import os
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass

from onnxbench import records
from onnxbench.contracts import case as spec
from onnxbench.plan.jobs import Contest, Plan, with_needs
from onnxbench.store import layout


@dataclass(frozen=True)
class Job:
    """What a rule must know of a job. A job on a cluster reads it back from the spec."""

    needs: tuple[str, ...] = ()
    mem_mb: int = 1500
    runtime: int = 1
    """In minutes."""
    node: str | None = None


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
    """Loaders and runtimes hold up to five copies of a model."""
    return Job(tuple(needs), 1500 + math.ceil(6 * nbytes / 1e6), math.ceil(seconds / 60), node)


def _rounds(contest: Contest) -> dict[str, dict[str, list[str]]]:
    """By case and record name: the missing records that take turns in one round."""
    together: dict[int, list[str]] = {}
    rounds: dict[str, dict[str, list[str]]] = {}
    for slot in contest.missing:
        if slot.case.spec["turns"]:
            together.setdefault(slot.round, []).append(slot.path)
            rounds.setdefault(slot.case.key, {})[os.path.basename(slot.path)] = together[slot.round]
    return rounds


def of_jobs(plan: Plan, timeout_s: float) -> dict[str, Spec]:
    """The specs of the cases that lack samples, and of the steps that they need, by key."""
    specs = {}
    for step in with_needs(step for c in plan.contests for case in c.due for step in case.needs):
        size, needs = step.memory_bytes, [needed.output for needed in step.needs]
        content = {**step.spec, "folder": step.folder, "output": step.output, "maker": step.maker}
        specs[step.key] = Spec(job(needs, size, 600 + timeout_s + size / 5e6), content)
    run_id = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.urandom(3).hex()}"
    for contest in plan.contests:
        rounds = _rounds(contest)
        for case in contest.due:
            whole: spec.Case = {**case.spec, "run_id": run_id, "rounds": rounds.get(case.key, {})}
            specs[case.key] = Spec(Job(tuple(step.output for step in case.needs)), whole)
    return specs


def prepare(plan: Plan, specs: Mapping[str, Spec]) -> None:
    """Set damaged records aside, remove what must be made again, and write the specs."""
    for path, why in plan.damaged.items():
        target = f"{layout.DAMAGED}/{path.removeprefix(layout.RAW)[1:]}.{time.time_ns()}"
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.replace(path, target)
        print(f"onnxbench: {path} is damaged ({why}); moved to {layout.DAMAGED}", file=sys.stderr)
    for step in plan.steps:
        if os.path.exists(step.output):
            os.remove(step.output)
    for key, each in specs.items():
        each.write(layout.spec_path(key))
