"""Choose the records that stand for a comparison, and find the samples that are still missing."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from onnxbench.analysis import interleaving
from onnxbench.analysis.sequential import LOOKS
from onnxbench.config.fields import AUTO
from onnxbench.plan.cases import Case
from onnxbench.sampling.stored import Store, Stored

_WORTH_RETRYING = {"crashed", "timed_out", "unavailable"}


@dataclass(frozen=True)
class Slot:
    """One sample of one case."""

    case: Case
    round: int
    path: str
    stored: Stored | None
    """None while it is missing."""


@dataclass(frozen=True)
class Wishes:
    together: bool
    retry_failed: bool
    again: bool


class _Chooser:
    def __init__(self, cases: list[Case], store: Store, samples: int, retry_failed: bool) -> None:
        self.cases, self.samples, self.retry_failed = cases, samples, retry_failed
        self.store = store
        self.found = {case.key: store.read(case) for case in cases}
        self.attempts = sorted({a for found in self.found.values() for a in found}) or [0]
        self.unused_attempt = self.attempts[-1] + any(self.found.values())

    def slots(self, case: Case, attempt: int) -> list[Slot]:
        rounds, slots = self.found[case.key].get(attempt, {}), []
        for round_ in range(self.samples):
            there = rounds.get(round_)
            if there and not self._is_due_again(case, there):
                slots.append(Slot(case, round_, there.path, there))
            else:
                slots.append(Slot(case, round_, self.store.free_path(case, attempt, round_), None))
        return slots

    def _is_due_again(self, case: Case, there: Stored) -> bool:
        if self.retry_failed and there.statuses & _WORTH_RETRYING:
            return True
        changed = there.environment != case.spec["identity"]["environment"]
        return changed and "unavailable" in there.statuses

    def newest(self) -> list[list[Slot]]:
        """Each case's newest attempt, so that one which was interrupted goes on."""
        latest = self.attempts[-1]
        begun = [max(self.found[case.key], default=latest) for case in self.cases]
        # An attempt that was cut short in its first round has not reached every case yet.
        is_young = all(len(found.get(latest, ())) <= 1 for found in self.found.values())
        return [
            self.slots(case, latest if is_young and self.samples > 1 else attempt)
            for case, attempt in zip(self.cases, begun, strict=True)
        ]

    def whole(self, attempt: int) -> list[list[Slot]]:
        return [self.slots(case, attempt) for case in self.cases]


def _would_interleave(table: list[list[Slot]], is_auto: bool) -> bool:
    """Whether all rivals will have been interleaved once the missing samples are taken now."""
    known = [slot.stored.moment for row in table for slot in row if slot.stored]
    if not known:
        return True
    if is_auto:  # most of its rounds may never be taken
        reached = max(slot.round for row in table for slot in row if slot.stored) + 1
        table = [row[: max(reached, LOOKS[0])] for row in table]
    last = max(known, key=lambda moment: moment.started_at)

    def moment(slot: Slot) -> interleaving.Moment:
        if slot.stored:
            return slot.stored.moment
        return interleaving.Moment(
            last.started_at + 1 + slot.round, "next", last.node, last.hardware
        )

    moments = [{slot.round: moment(slot) for slot in row} for row in table]
    return not any(itertools.starmap(interleaving.apart, itertools.combinations(moments, 2)))


def choose(cases: list[Case], store: Store, samples: int | str, wishes: Wishes) -> list[Slot]:
    """Every sample of these cases. Old records are never touched, only passed over."""
    is_auto = samples == AUTO
    chooser = _Chooser(cases, store, LOOKS[-1] if is_auto else int(samples), wishes.retry_failed)
    table = chooser.whole(chooser.unused_attempt) if wishes.again else chooser.newest()
    if (wishes.together or is_auto) and not _would_interleave(table, is_auto):
        table = chooser.whole(chooser.attempts[-1])
        if not _would_interleave(table, is_auto):
            table = chooser.whole(chooser.unused_attempt)
    return [slot for row in table for slot in row]
