"""When `samples: auto` looks at its samples, and how strict it must be to look more than once."""

from __future__ import annotations

from collections.abc import Sequence

from onnxbench.analysis.intervals import ALPHA, Ratio, compare_rounds

LOOKS = (8, 12, 20, 32, 60)
"""After how many rounds."""


def alpha_per_look(alpha: float = ALPHA) -> float:
    """Any of the looks may err, so they share the error rate: 99% each for 95% in all."""
    return alpha / len(LOOKS)


def is_settled(result: Ratio) -> bool:
    return result.verdict in ("better", "worse", "equivalent")


def compare_until_settled(
    baseline: Sequence[float], candidate: Sequence[float], alpha: float = ALPHA
) -> tuple[Ratio, int]:
    """`compare_rounds`, reading only as far as `samples: auto` would have measured.

    Returns the ratio of the first look that has a verdict, or else of the last, and its number
    of rounds. Rounds past a look that do not reach the next are not read. With fewer rounds than
    the first look takes, all are read, and there is no verdict.
    """
    if len(baseline) != len(candidate):
        raise ValueError(f"{len(baseline)} baseline rounds against {len(candidate)} candidate ones")
    for rounds in [look for look in LOOKS if look <= len(baseline)] or [len(baseline)]:
        result = compare_rounds(baseline[:rounds], candidate[:rounds], alpha_per_look(alpha))
        if is_settled(result):
            break
    return result, rounds


def looks_with_extra(rounds: int, extra: int) -> tuple[int, ...]:
    """Return the looks of a fixed count, which may get `extra` more rounds in two steps."""
    return tuple(sorted({rounds, rounds + 2 * extra // 5, rounds + extra}))


EXTRA_ALPHA = 0.009
"""The error rate of each of the two looks at extra rounds.

An interval over six rounds errs 3.1% of the time, so all three together stay below 5%.
"""
