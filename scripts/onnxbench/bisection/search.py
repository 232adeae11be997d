"""Narrow a history down to its first slow commit, around commits that cannot be judged."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from onnxbench.bisection.history import History

IsSlow = Callable[[str, str, int], bool | None]
"""A test of a commit, given its ancestor and the number of suspects. None skips the commit."""


@dataclass(frozen=True)
class Narrowed:
    fast: str
    """The commit that was last found to be fast. With one suspect, it is a parent of `slow`."""
    slow: str
    suspects: list[str]
    """`slow`, and any before it that could not be judged."""


def _halve(line: Sequence[str], is_slow: IsSlow) -> Sequence[str]:
    """Return the stretch from the last fast commit to the first slow one."""
    fast, slow = 0, len(line) - 1
    tried = {fast, slow}
    while gaps := [
        (start, end)
        for start, end in itertools.pairwise(sorted(tried))
        if fast <= start < end - 1 < slow
    ]:
        middle = sum(max(gaps, key=lambda gap: gap[1] - gap[0])) // 2
        tried.add(middle)
        judged = is_slow(line[middle], line[0], slow - fast)
        if judged:
            slow = middle
        elif judged is not None:
            fast = middle
    return line[fast : slow + 1]


def narrow(history: History, good: str, bad: str, is_slow: IsSlow) -> Narrowed:
    """Search along first parents, and then inside the merges that are left.

    A merged branch is held against the commit that it forked from. It may lack what made `good`
    fast, so against `good` all its commits could seem slow.
    """
    left = _halve(history.line(good, bad), is_slow)
    is_sure = len(left) == 2
    for before, commit in itertools.pairwise(left):
        for fork, tip in history.merged_branches(commit, before):
            judged = is_slow(tip, fork, len(history.between(fork, tip)) + 1)
            if judged is not False:
                inside = narrow(history, fork, tip, is_slow)
                if judged or inside.slow != tip:
                    return inside
                is_sure = False
    fast, slow = left[0], left[-1]
    return Narrowed(fast, slow, [slow] if is_sure else history.between(fast, slow))
