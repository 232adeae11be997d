"""The plan: which samples are missing, in which order they run, and what they need first.

Making it reads the results folder, and changes nothing in it.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from onnxbench.analysis.sequential import LOOKS
from onnxbench.config.fields import AUTO
from onnxbench.contracts.manifest import GatePlan
from onnxbench.errors import Refused
from onnxbench.plan import gate, rivals
from onnxbench.plan.cases import Case, Comparison, Expander
from onnxbench.plan.steps import Step
from onnxbench.sampling import attempts, order
from onnxbench.sampling.attempts import Slot
from onnxbench.sampling.stored import Store
from onnxbench.store import layout
from onnxbench.store.memo import Memo

MAX_JOBS = 200_000
_RECORD_BYTES = 2**15
_REPORT_BYTES = 2**24


@dataclass(frozen=True)
class Contest:
    """The comparisons whose rivals are interleaved: one, or a group. It stays on one node."""

    comparisons: list[Comparison]
    slots: list[Slot]
    """All of its samples, round after round, in the order of running."""

    @property
    def missing(self) -> list[Slot]:
        return [slot for slot in self.slots if not slot.stored]

    @property
    def is_auto(self) -> bool:
        """Its slots are then all that it might take."""
        return bool(self.comparisons[0].benchmark.settings.samples == AUTO)

    @property
    def due(self) -> list[Case]:
        """The cases that may get more samples: for a run-off, any may."""
        slots = self.slots if self.comparisons[0].benchmark.wants_run_off() else self.missing
        return list({slot.case.key: slot.case for slot in slots}.values())


@dataclass(frozen=True)
class Plan:
    comparisons: list[Comparison]
    contests: list[Contest]
    missing: list[Slot]
    """Those that are jobs, in the order of running."""
    steps: list[Step]
    """Those that must run first, each after those that it needs."""
    gate: GatePlan | None
    samples: dict[str, int | str]
    """For each benchmark: as set, or as the gate needs."""
    damaged: dict[str, str]
    """The records that cannot be read, each with the reason."""
    void: set[str]
    """Those that count no longer."""


def _grouped(comparisons: list[Comparison]) -> Iterable[list[Comparison]]:
    groups: dict[object, list[Comparison]] = {}
    for index, each in enumerate(comparisons):
        groups.setdefault((each.benchmark.name, each.point.group or index), []).append(each)
    return groups.values()


def _in_order(comparisons: list[Comparison], slots: list[Slot], seed: int) -> list[Slot]:
    who = {
        c.key: [each.label, c.implementation, c.threads] for each in comparisons for c in each.cases
    }
    rounds: dict[int, list[Slot]] = {}
    for slot in slots:
        rounds.setdefault(slot.round, []).append(slot)
    ordered = []
    for round_, own in sorted(rounds.items()):
        places = order.places([who[slot.case.key] for slot in own], seed, round_)
        ordered += [own[index] for index in sorted(range(len(own)), key=places.__getitem__)]
    return ordered


def with_needs(wanted: Iterable[Step]) -> Iterator[Step]:
    """These steps and all below them, each once and after those that it needs."""
    seen: set[str] = set()

    def visit(steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            if step.key not in seen:
                seen.add(step.key)
                yield from visit(step.needs)
                yield step

    return visit(wanted)


def _undone(wanted: Iterable[Step], memo: Memo) -> list[Step]:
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
    saved = [
        comparison.model.nbytes
        for contest in plan.contests
        if contest.missing
        for comparison in contest.comparisons
        if comparison.benchmark.saves_model
    ]
    needed = sum(step.disk_bytes for step in plan.steps) + max(saved, default=0)
    needed += len(plan.missing) * _RECORD_BYTES + _REPORT_BYTES
    free = shutil.disk_usage(layout.RESULTS if os.path.isdir(layout.RESULTS) else ".").free
    if (plan.missing or plan.steps) and needed > free:
        raise Refused(
            f"this run needs about {needed / 2**20:,.0f} MiB of disk space in "
            f"{os.path.abspath(layout.RESULTS)}, but {free / 2**20:,.0f} MiB are free. "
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
        samples = benchmark.settings.samples
        for comparison in expander.expand(benchmark):
            comparisons.append(comparison)
            count += len(comparison.cases) * (samples if isinstance(samples, int) else LOOKS[0])
            _check_jobs(count)
    if not comparisons:
        raise config.refusal(
            ("only",) if config.top.only else ("run",),
            f"no chosen implementation takes part in {', '.join(config.benchmarks)}",
        )
    expander.feeds.check_all_used()
    for name, members in (config.top.series or {}).items():
        if rivals.named(config, members, "series", name) != list(members):
            raise config.refusal(("series", name), "spell its members as they are defined")
    return comparisons


def make(expander: Expander, again: bool = False) -> Plan:
    """With `again`, every comparison gets a new attempt."""
    config, comparisons, store = expander.config, _expand(expander), Store(expander.memo)
    samples = {name: each.settings.samples for name, each in config.benchmarks.items()}
    gated = None
    if config.is_gate:
        gated, raised = gate.prepare(expander, comparisons)
        samples |= raised
    wishes = attempts.Wishes(
        together=config.top.together or config.is_gate,
        retry_failed=config.top.retry_failed,
        again=again or config.top.again,
    )
    contests = []
    for group in _grouped(comparisons):
        cases = [case for each in group for case in each.cases if not case.unavailable]
        slots = attempts.choose(cases, store, samples[group[0].benchmark.name], wishes)
        contests.append(Contest(group, _in_order(group, slots, config.top.seed)))
    missing = [slot for each in contests if not each.is_auto for slot in each.missing]
    missing.sort(key=lambda slot: slot.round)
    undone = _undone(
        (step for c in contests for case in c.due for step in case.needs), expander.memo
    )
    plan = Plan(comparisons, contests, missing, undone, gated, samples, store.damaged, store.void)
    check_disk(plan)
    return plan
