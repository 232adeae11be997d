"""How many rounds a stage takes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from onnxbench.analysis.sequential import LOOKS


@dataclass(frozen=True)
class Standing:
    rounds: int
    """How many rounds the tables use."""
    is_final: bool


@dataclass(frozen=True)
class Fixed:
    rounds: int

    @property
    def fewest(self) -> int:
        return self.rounds

    @property
    def most(self) -> int:
        return self.rounds

    def standing(self, whole: int, is_settled: Callable[[int], bool]) -> Standing:
        return Standing(self.rounds, whole >= self.rounds)


@dataclass(frozen=True)
class UntilSettled:
    """`samples: auto`. The comparisons are tested after each count of rounds in `LOOKS`."""

    budget_s: float

    @property
    def fewest(self) -> int:
        return LOOKS[0]

    @property
    def most(self) -> int:
        return LOOKS[-1]

    def standing(self, whole: int, is_settled: Callable[[int], bool]) -> Standing:
        """The tables use the rounds up to the last test, or all there are before the first."""
        reached = [look for look in LOOKS if look <= whole]
        for look in reached:
            if is_settled(look):
                return Standing(look, True)
        return Standing(max(reached, default=max(whole, 1)), whole >= self.most)


Policy = Fixed | UntilSettled
