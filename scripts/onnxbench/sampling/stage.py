"""A stage: cases that are sampled in interleaved rounds, under one policy."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from onnxbench.contracts.slot import Slot
from onnxbench.sampling import order
from onnxbench.sampling.policies import Policy
from onnxbench.sampling.shelf import Shelf, Stored


@dataclass(frozen=True)
class Entrant:
    """A case that takes part in a stage."""

    comparison: int
    case: int
    """This field and the one before it give the entrant's place in the manifest."""
    name: str
    """The name that decides the order in a round. It outlasts a change of the fingerprint."""
    folder: str
    attempt: int
    takes_turns: bool


Round = list[list[Slot]]
"""The launches of one round, in order. A launch is one sample, or those that take turns."""


@dataclass(frozen=True)
class Standing:
    rounds: Mapping[Entrant, int]
    """How many of each entrant's rounds the tables use."""
    still_open: Sequence[Entrant] = ()
    next_round: int = 0

    @property
    def is_final(self) -> bool:
        return not self.still_open


@dataclass(eq=False)
class Stage:
    name: str
    entrants: Sequence[Entrant]
    policy: Policy
    seed: int
    shelf: Shelf
    passed_over: frozenset[str]
    in_doubt: Callable[[Stage, Mapping[Entrant, int]], Collection[Entrant]]
    """Finds the entrants that more rounds could tell something about, given those rounds."""

    def __post_init__(self) -> None:
        self.found: dict[Entrant, dict[int, Stored]] = {}
        """The record that counts for each entrant and round."""
        self._in_doubt_after: dict[int, Collection[Entrant]] = {}
        for entrant in self.entrants:
            self.found[entrant] = {
                stored.record["round"]: stored
                for stored in self.shelf.of(entrant.folder)
                if stored.place[:2] == (self.name, entrant.attempt)
                and stored.path not in self.passed_over
            }

    def standing(self) -> Standing:
        """Return which rounds the tables use, and who is still sampled.

        Those are the rounds up to the last interim test, or all whole rounds before the first test.
        """
        looks, active = self.policy.looks, list(self.entrants)
        rounds: dict[Entrant, int] = {}
        for look in looks:
            lacking = (r for r in range(look) if any(r not in self.found[each] for each in active))
            if (whole := next(lacking, look)) < look:
                first = dict.fromkeys(active, max(whole, self.policy.sure_rounds))
                return Standing(rounds or first, active, whole)
            rounds |= dict.fromkeys(active, look)
            if look not in self._in_doubt_after:
                self._in_doubt_after[look] = self.in_doubt(self, rounds) if look < looks[-1] else ()
            active = [each for each in active if each in self._in_doubt_after[look]]
        return Standing(rounds)

    def counted(self, entrant: Entrant, rounds: int) -> list[Stored]:
        """Return the entrant's records in the first `rounds` rounds, as far as they are there."""
        return [stored for round_ in range(rounds) if (stored := self.found[entrant].get(round_))]

    def may_get_more(self) -> list[Entrant]:
        most = self.policy.looks[-1]
        return [e for e in self.standing().still_open if len(self.counted(e, most)) < most]

    def _missing(self, entrants: Iterable[Entrant], round_: int) -> Round:
        lacking = (each for each in entrants if round_ not in self.found[each])
        slots = [
            self.shelf.free_slot(entrant.folder, self.name, entrant.attempt, round_)
            for entrant in order.of_round(lacking, lambda each: each.name, self.seed, round_)
        ]
        return [slots] if slots and self.entrants[0].takes_turns else [[slot] for slot in slots]

    def next_round(self) -> Round:
        """Return the missing samples of the first round that has any, or none if it is final."""
        standing = self.standing()
        return self._missing(standing.still_open, standing.next_round)

    def certain_rounds(self) -> list[Round]:
        """Return the rounds that will be taken whatever their samples show, and however slowly."""
        rounds = [self._missing(self.entrants, each) for each in range(self.policy.sure_rounds)]
        return list(filter(None, rounds)) or list(filter(None, [self.next_round()]))

    def note_taken(self, slots: Iterable[Slot]) -> None:
        for slot in slots:
            entrant = next(e for e in self.entrants if slot["path"].startswith(f"{e.folder}/"))
            self.found[entrant][slot["round"]] = self.shelf.add(slot["path"])
