"""Narrow a history down to its first slow commit, around commits that cannot be judged."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from onnxbench.bisection.history import History


@dataclass(frozen=True)
class Narrowed:
    fast: str
    """The commit that was last found to be fast."""
    slow: str
    suspects: list[str]
    """`slow`, and any before it that could not be judged."""


def narrow(
    history: History, good: str, bad: str, is_slow: Callable[[str, int], bool | None]
) -> Narrowed:
    """`is_slow` gets a commit and the number of suspects, and gives None to skip that commit."""
    fast, slow = [good], bad
    skipped: set[str] = set()
    while True:
        suspects = history.suspects(fast, slow)
        commit = next((each for each in suspects if each != slow and each not in skipped), None)
        if not commit:
            return Narrowed(fast[-1], slow, suspects)
        judged = is_slow(commit, len(suspects))
        if judged is None:
            skipped.add(commit)
        elif judged:
            slow = commit
        else:
            fast.append(commit)
