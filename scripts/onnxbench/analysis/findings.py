"""What a run shows. A finding stays data until the terminal, the page or Markdown prints it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from onnxbench.analysis import flags
from onnxbench.analysis.rows import Row

_SAID_ELSEWHERE = ("unchecked", "fallback", "lazy", "unlike_optimizer", "guessed_dims")
"""These flags stand beside the implementation's name, or under a question of their own."""


@dataclass(frozen=True)
class Caveats:
    """The flags of some rows that could change a conclusion."""

    disturbed: Sequence[str] = ()
    """The flags which say that the machine got in the way."""
    flagged: Sequence[str] = ()

    @classmethod
    def of(cls, rows: Iterable[Row], explained: Sequence[str] = ()) -> Caveats:
        doubts = dict.fromkeys(flag for row in rows for flag in row.doubts)
        left_out = (*flags.DISTURBED, *_SAID_ELSEWHERE, *explained)
        return cls(
            [flag for flag in flags.DISTURBED if flag in doubts],
            [flag for flag in doubts if flag not in left_out],
        )


@dataclass(frozen=True)
class Finding:
    question: str
    """The heading that it stands under."""
    text: str
    rows: Sequence[Row] = ()
    """The rows that it rests on. Their doubts become its caveats."""
    is_decision: bool = False
    """It says what to do, so the report leads with it."""
    explained: Sequence[str] = ()
    """The flags that its text already accounts for."""
    is_open: bool = False
    """More samples would give it a verdict."""
    is_detail: bool = False
    """It stands under its question in the reports, and never leads them."""
    table: Sequence[Sequence[str]] = ()
    """A few rows to print below its text. The first row is the header."""

    @property
    def caveats(self) -> Caveats:
        return Caveats.of(self.rows, self.explained)
