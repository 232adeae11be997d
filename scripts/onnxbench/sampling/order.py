"""The order of rivals within a round."""

from __future__ import annotations

from collections.abc import Sequence

from onnxbench.store import digests


def places(names: Sequence[object], seed: int, round_: int) -> list[int]:
    """Each rival's place in this round.

    An even round is a seeded shuffle, and the next one its reverse. So over any even number of
    rounds, each rival comes before each other equally often.
    """
    keys = [digests.of_value([seed, round_ // 2, name]) for name in names]
    ordered = sorted(range(len(keys)), key=keys.__getitem__, reverse=round_ % 2 == 1)
    place_of = {index: place for place, index in enumerate(ordered)}
    return [place_of[index] for index in range(len(keys))]
