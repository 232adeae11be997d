"""Choose the records that stand for a comparison, and find the samples that are still missing."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from onnxbench import layout
from onnxbench.analysis import interleaving
from onnxbench.plan import stored
from onnxbench.plan.cases import Case
from onnxbench.plan.stored import Stored

_WORTH_RETRYING = {"crashed", "timed_out", "unavailable"}


@dataclass(frozen=True)
class Slot:
    """One sample of one case."""

    case: Case
    round: int
    path: str
    stored: Stored | None
    """None while it is missing."""


class _Chooser:
    def __init__(self, cases: list[Case], samples: int, retry_failed: bool) -> None:
        self.cases, self.samples, self.retry_failed = cases, samples, retry_failed
        self.found = {case.key: stored.read(case.folder) for case in cases}
        self.attempts = sorted({a for found in self.found.values() for a in found}) or [0]

    def count(self, case: Case, attempt: int) -> int:
        return sum(round_ < self.samples for round_ in self.found[case.key].get(attempt, ()))

    def slots(self, case: Case, attempt: int) -> list[Slot]:
        rounds, slots = self.found[case.key].get(attempt, {}), []
        for round_ in range(self.samples):
            there = rounds.get(round_)
            if there and not self._is_due_again(case, there):
                slots.append(Slot(case, round_, there.path, there))
            else:
                retry = there.retry + 1 if there else 0
                path = layout.record_path(case.folder, attempt, round_, retry)
                slots.append(Slot(case, round_, path, None))
        return slots

    def _is_due_again(self, case: Case, there: Stored) -> bool:
        if self.retry_failed and there.statuses & _WORTH_RETRYING:
            return True
        changed = there.environment != case.spec["identity"]["environment"]
        return changed and "unavailable" in there.statuses

    def fullest(self) -> list[list[Slot]]:
        """The newest of the most complete attempts, unless a case is further along in another."""
        best = max(self.attempts, key=lambda a: (sum(self.count(c, a) for c in self.cases), a))
        return [
            self.slots(case, max(self.attempts, key=lambda a: (self.count(case, a), a == best, a)))
            for case in self.cases
        ]

    def whole(self, attempt: int) -> list[list[Slot]]:
        return [self.slots(case, attempt) for case in self.cases]


def _would_interleave(table: list[list[Slot]]) -> bool:
    """Whether all rivals will have been interleaved once the missing samples are taken now."""
    known = [slot.stored.moment for row in table for slot in row if slot.stored]
    if not known:
        return True
    last = max(known, key=lambda moment: moment.started_at)

    def moment(slot: Slot) -> interleaving.Moment:
        if slot.stored:
            return slot.stored.moment
        return interleaving.Moment(
            last.started_at + 1 + slot.round, "next", last.node, last.hardware
        )

    moments = [{slot.round: moment(slot) for slot in row} for row in table]
    return not any(itertools.starmap(interleaving.apart, itertools.combinations(moments, 2)))


def choose(cases: list[Case], samples: int, together: bool, retry_failed: bool) -> list[Slot]:
    """Every sample of the cases that can run. Old records are never touched, only passed over."""
    chooser = _Chooser([case for case in cases if not case.unavailable], samples, retry_failed)
    table = chooser.fullest()
    if together and not _would_interleave(table):
        table = chooser.whole(chooser.attempts[-1])
        if not _would_interleave(table):
            table = chooser.whole(chooser.attempts[-1] + 1)
    return [slot for row in table for slot in row]
