"""The order of rivals within a round."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from onnxbench.store import digests

T = TypeVar("T")


def of_round(rivals: Iterable[T], name: Callable[[T], object], seed: int, round_: int) -> list[T]:
    """An even round is a seeded shuffle, and the next one its reverse.

    So over any even number of rounds, each rival comes before each other equally often.
    """
    return sorted(
        rivals,
        key=lambda rival: digests.of_value([seed, round_ // 2, name(rival)]),
        reverse=round_ % 2 == 1,
    )
