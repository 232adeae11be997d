"""The plan: which samples are missing, in which order they run, and what they need first.

Making it reads the results folder, and changes nothing in it.
"""

from __future__ import annotations

import itertools
import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from onnxbench.contracts.slot import Slot
from onnxbench.errors import Refused
from onnxbench.plan import contests, gate, manifest, rivals
from onnxbench.plan.cases import Comparison, Expander, PlannedCase
from onnxbench.sampling.ledger import Ledger
from onnxbench.sampling.stage import Stage
from onnxbench.store import layout
from onnxbench.store.memo import Memo
from onnxbench.workloads.planned import Step

MAX_JOBS = 200_000
_SAMPLES_IN_A_JOB = 60
"""With more, the progress display would stand still for long."""
_RECORD_BYTES = 2**15
_REPORT_BYTES = 2**24


@dataclass(frozen=True)
class Plan:
    comparisons: list[Comparison]
    ledger: Ledger
    memo: Memo

    def cases_of(self, stage: Stage) -> list[PlannedCase]:
        return [self.comparisons[each.comparison].cases[each.case] for each in stage.entrants]

    def goes_first(self, comparison: Comparison) -> bool:
        return comparison.benchmark.goes_first and bool(comparison.model.graph)

    @cached_property
    def launches(self) -> list[list[Slot]]:
        """The samples that are sure to be taken, in the order of running."""
        rounds = [each for stage in self.ledger.main_stages() for each in stage.certain_rounds()]
        launches = [launch for each in rounds for launch in each]
        first = {
            case.key for each in self.comparisons if self.goes_first(each) for case in each.cases
        }
        return sorted(
            launches, key=lambda slots: (slots[0]["case"] not in first, slots[0]["round"])
        )

    @cached_property
    def jobs(self) -> list[list[list[Slot]]]:
        """The launches of each `measure` job. Those that fork their workers share a job."""
        forking = {c.key for each in self.comparisons for c in each.cases if c.spec["forks"]}

        def shared_by(slots: list[Slot]) -> object:
            return slots[0]["round"] if slots[0]["case"] in forking else slots[0]["path"]

        jobs: list[list[list[Slot]]] = []
        for _, group in itertools.groupby(self.launches, shared_by):
            jobs.append([])
            for slots in group:
                if sum(map(len, jobs[-1])) >= _SAMPLES_IN_A_JOB:
                    jobs.append([])
                jobs[-1].append(slots)
        return jobs

    @cached_property
    def possible_finalists(self) -> list[PlannedCase]:
        """The cases that a run-off may still measure."""
        ledger = self.ledger
        stages = [stage for name in ledger.run_offs for stage in ledger.main_stages(name)]
        if all(stage.standing().is_final for stage in stages):
            stages = [stage for stage in ledger.run_off_stages() if not stage.standing().is_final]
        return [case for stage in stages for case in self.cases_of(stage)]

    @cached_property
    def due(self) -> list[PlannedCase]:
        """The cases that may get more samples."""
        found = {case.key: case for case in self.possible_finalists}
        for stage in self.ledger.main_stages():
            for entrant in stage.may_get_more():
                case = self.comparisons[entrant.comparison].cases[entrant.case]
                found[case.key] = case
        return list(found.values())

    @cached_property
    def steps(self) -> list[Step]:
        """The steps that must run first, each after those that it needs."""
        return undone((step for case in self.due for step in case.needs), self.memo)


def undone(wanted: Iterable[Step], memo: Memo) -> list[Step]:
    found: dict[str, Step | None] = {}

    def visit(steps: Iterable[Step]) -> None:
        for step in steps:
            if step.key not in found and step.is_done(memo):
                found[step.key] = None
            elif step.key not in found:
                visit(step.needs)
                found[step.key] = step

    visit(wanted)
    return [step for step in found.values() if step]


def check_disk(plan: Plan) -> None:
    due = {case.key for case in plan.due}
    saved = [
        comparison.model.nbytes
        for comparison in plan.comparisons
        if comparison.benchmark.saves_model and any(case.key in due for case in comparison.cases)
    ]
    needed = sum(step.disk_bytes for step in plan.steps) + max(saved, default=0)
    needed += sum(map(len, plan.launches)) * _RECORD_BYTES + _REPORT_BYTES
    free = shutil.disk_usage(layout.WORK if os.path.isdir(layout.WORK) else ".").free
    if due and needed > free:
        raise Refused(
            f"this run needs about {needed / 2**20:,.0f} MiB of disk space in "
            f"{os.path.abspath(layout.WORK)}, but {free / 2**20:,.0f} MiB are free. "
            "Free some, or use --directory on another disk."
        )


def _check_jobs(count: int) -> None:
    if count > MAX_JOBS:
        raise Refused(
            f"this config makes {count:,} jobs or more; the limit is {MAX_JOBS:,}. "
            "Use fewer samples, sizes, thread counts or models."
        )


def _expand(expander: Expander) -> list[Comparison]:
    config, comparisons, count = expander.config, [], 0
    for benchmark in config.benchmarks.values():
        rounds = contests.policy(benchmark.settings.samples, 0, 0).looks[0]
        for comparison in expander.expand(benchmark):
            comparisons.append(comparison)
            count += len(comparison.cases) * rounds
            _check_jobs(count)
    if not comparisons:
        raise config.refusal(
            ("only",) if config.top.only else ("run",),
            f"no chosen implementation takes part in {', '.join(config.benchmarks)}",
        )
    if unused := [name for name in config.said("files") or () if name not in expander.models.files]:
        raise Refused(
            f"{unused[0]} would not be measured, since no model is run by "
            f"{', '.join(config.benchmarks)}. Add --benchmarks inference, or leave the model out."
        )
    expander.feeds.check_all_used()
    for name, members in (config.top.series or {}).items():
        if rivals.named(config, members, "series", name) != list(members):
            raise config.refusal(("series", name), "spell its members as they are defined")
    return comparisons


def make(expander: Expander, again: bool = False) -> Plan:
    """Make the plan. With `again`, every comparison gets a new attempt."""
    config, comparisons = expander.config, _expand(expander)
    samples = {name: each.settings.samples for name, each in config.benchmarks.items()}
    gated = None
    if config.is_gate:
        gated, raised = gate.prepare(expander, comparisons)
        samples |= raised
    draft = manifest.draft(expander, comparisons, gated, samples)
    ledger = contests.open_ledger(expander, comparisons, draft, again or config.top.again)
    plan = Plan(comparisons, ledger, expander.memo)
    check_disk(plan)
    return plan
