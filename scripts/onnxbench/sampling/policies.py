"""How many rounds a stage takes.

After each count in a policy's `looks`, only the cases that are still in doubt go on.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from onnxbench.analysis import sequential


@dataclass(frozen=True)
class Fixed:
    rounds: int
    extra: int = 0
    """The further rounds that a large difference gets while it has no verdict."""
    budget_s: float = 0
    kind: Literal["fixed"] = "fixed"

    @property
    def looks(self) -> tuple[int, ...]:
        return sequential.looks_with_extra(self.rounds, self.extra)

    @property
    def sure_rounds(self) -> int:
        """Return how many rounds are taken, however long they take."""
        return self.rounds


@dataclass(frozen=True)
class UntilSettled:
    """The policy of `samples: auto`, which takes rounds until the verdicts are settled."""

    budget_s: float
    kind: Literal["auto"] = "auto"

    @property
    def looks(self) -> tuple[int, ...]:
        return sequential.LOOKS

    @property
    def sure_rounds(self) -> int:
        """Return 1, because one round gives every row a value."""
        return 1


Policy = Fixed | UntilSettled
