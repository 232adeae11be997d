"""A stage: cases that are sampled in interleaved rounds, under one policy."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from onnxbench.contracts.slot import Slot
from onnxbench.sampling import order
from onnxbench.sampling.policies import Policy, Standing
from onnxbench.sampling.shelf import Shelf, Stored


@dataclass(frozen=True)
class Entrant:
    """A case that takes part in a stage."""

    comparison: int
    case: int
    """These two are its place in the manifest."""
    name: str
    """It decides the order in a round, and stays the same when the case's fingerprint changes."""
    folder: str
    attempt: int
    takes_turns: bool


Round = list[list[Slot]]
"""The launches of one round, in order. A launch is one sample, or those that take turns."""


@dataclass(eq=False)
class Stage:
    name: str
    entrants: Sequence[Entrant]
    policy: Policy
    seed: int
    shelf: Shelf
    passed_over: frozenset[str]
    is_settled: Callable[[Stage, int], bool]
    """Whether that many rounds leave nothing open."""

    def __post_init__(self) -> None:
        self.found: dict[Entrant, dict[int, Stored]] = {}
        """The record that counts for each entrant and round."""
        self._settled: dict[int, bool] = {}
        for entrant in self.entrants:
            self.found[entrant] = {
                stored.record["round"]: stored
                for stored in self.shelf.of(entrant.folder)
                if stored.place[:2] == (self.name, entrant.attempt)
                and stored.path not in self.passed_over
            }

    @property
    def whole_rounds(self) -> int:
        """How many rounds, from the first on, every entrant has."""
        for round_ in range(self.policy.most):
            if not all(round_ in own for own in self.found.values()):
                return round_
        return self.policy.most

    def _is_settled_after(self, rounds: int) -> bool:
        if rounds not in self._settled:
            self._settled[rounds] = self.is_settled(self, rounds)
        return self._settled[rounds]

    def standing(self) -> Standing:
        return self.policy.standing(self.whole_rounds, self._is_settled_after)

    def counted(self, entrant: Entrant, rounds: int) -> list[Stored]:
        """Return the entrant's records in the first `rounds` rounds, as far as they are there."""
        return [stored for round_ in range(rounds) if (stored := self.found[entrant].get(round_))]

    def is_complete(self, entrant: Entrant) -> bool:
        return len(self.counted(entrant, self.policy.most)) == self.policy.most

    def _missing(self, round_: int) -> Round:
        lacking = (each for each in self.entrants if round_ not in self.found[each])
        slots = [
            self.shelf.free_slot(entrant.folder, self.name, entrant.attempt, round_)
            for entrant in order.of_round(lacking, lambda each: each.name, self.seed, round_)
        ]
        return [slots] if slots and self.entrants[0].takes_turns else [[slot] for slot in slots]

    def next_round(self) -> Round:
        """Return the missing samples of the first round that has any, or none if it is final."""
        return [] if self.standing().is_final else self._missing(self.whole_rounds)

    def certain_rounds(self) -> list[Round]:
        """Return the rounds that will be taken whatever their samples show, and however slowly."""
        is_fixed = self.policy.fewest == self.policy.most
        rounds = map(self._missing, range(self.policy.most)) if is_fixed else [self.next_round()]
        return [each for each in rounds if each]

    def note_taken(self, slots: Iterable[Slot]) -> None:
        for slot in slots:
            entrant = next(e for e in self.entrants if slot["path"].startswith(f"{e.folder}/"))
            self.found[entrant][slot["round"]] = self.shelf.add(slot["path"])
