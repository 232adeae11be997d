"""Choose the attempt that each case of a contest continues. Old records are never deleted."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from onnxbench.contracts.case import Case
from onnxbench.runs import moments
from onnxbench.runs.moments import Moment
from onnxbench.sampling.policies import Policy, UntilSettled
from onnxbench.sampling.reuse import Reuse
from onnxbench.sampling.shelf import MAIN, Shelf, Stored


@dataclass(frozen=True)
class _Past:
    """What is stored of one case."""

    begun: Mapping[int, set[int]]
    """By attempt, the rounds that have a record which still holds."""
    counted: Mapping[tuple[int, int], Moment]
    """By attempt and round, when the record that counts was taken."""


def _would_interleave(pasts: Sequence[_Past], attempts: Sequence[int], policy: Policy) -> bool:
    """Say whether all rivals will have been interleaved once the missing samples are taken."""
    known = [
        {
            r: moment
            for (a, r), moment in past.counted.items()
            if a == attempt and r < policy.looks[-1]
        }
        for past, attempt in zip(pasts, attempts, strict=True)
    ]
    if not any(known):
        return True
    last = max(moment for own in known for moment in own.values())

    def are_apart(*pair: dict[int, Moment]) -> bool:
        """Say whether a pair of rivals would not count as interleaved.

        One of the two may have left at an interim test, so the other's later rounds do not count.
        """
        rounds = max(policy.looks[0], min(max(own, default=0) + 1 for own in pair))
        to_come = {
            round_: last._replace(started_at=last.started_at + 1 + round_, run_id="next")
            for round_ in range(rounds)
        }
        return moments.apart(*({r: own.get(r, to_come[r]) for r in to_come} for own in pair))

    return not any(itertools.starmap(are_apart, itertools.combinations(known, 2)))


def _flaky(found: Sequence[Stored]) -> set[str]:
    """Return the records with an error in a metric that another sample of theirs could measure."""
    entries = [
        ((*stored.place[:2], metric), entry["status"], stored.path)
        for stored in found
        for metric, entry in stored.record["metrics"].items()
    ]
    working = {place for place, status, _ in entries if status == "ok"}
    errors = ("unsupported", "unavailable", "crashed")
    return {path for place, status, path in entries if status in errors and place in working}


class Attempts:
    def __init__(self, shelf: Shelf, reuse: Reuse, together: bool) -> None:
        self.shelf, self.reuse, self.together = shelf, reuse, together
        self.passed_over: set[str] = set()
        """The records that were read, and do not count."""

    def _past(self, folder: str, case: Case) -> _Past:
        latest: dict[tuple[str, int, int], Stored] = {}
        for stored in self.shelf.of(folder):
            self.passed_over.add(stored.path)
            if self.reuse.holds(stored, case):
                latest[stored.place] = stored
        begun: dict[int, set[int]] = {}
        counted, flaky = {}, _flaky(list(latest.values()))
        for (stage, attempt, round_), stored in latest.items():
            if stage == MAIN:
                begun.setdefault(attempt, set()).add(round_)
            if stored.path not in flaky and not self.reuse.is_due_again(stored, case):
                self.passed_over.remove(stored.path)
                if stage == MAIN:
                    counted[attempt, round_] = stored.moment
        return _Past(begun, counted)

    def choose(self, cases: Mapping[str, Case], policy: Policy, again: bool) -> list[int]:
        """Return an attempt for each of the cases, which are given by their folders.

        With `again`, it is one that none of them has begun.
        """
        pasts = list(itertools.starmap(self._past, cases.items()))
        begun = [attempt for past in pasts for attempt in past.begun]
        latest = max(begun, default=0)
        unused = [latest + 1 if begun else 0] * len(pasts)
        if again:
            return unused
        # Each case goes on with its newest attempt. One that was cut short in its first round has
        # not reached every case yet.
        is_young = policy.looks[-1] > 1 and all(
            len(past.begun.get(latest, ())) <= 1 for past in pasts
        )
        newest = [latest if is_young else max(past.begun, default=latest) for past in pasts]
        if not (self.together or isinstance(policy, UntilSettled)):
            return newest
        options = newest, [latest] * len(pasts)
        return next((each for each in options if _would_interleave(pasts, each, policy)), unused)
