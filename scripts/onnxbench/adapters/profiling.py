"""The loop for profilers that watch ordinary calls."""

from __future__ import annotations

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

WARM_UP_CALLS = 2
_FEWEST_CALLS, _MOST_CALLS = 3, 300


def repeat(
    call: Callable[[], object], seconds: float, after_each: Callable[[], object] = bool
) -> list[int]:
    """Repeat the call for about `seconds`, and return each duration in nanoseconds."""
    durations_ns: list[int] = []
    while len(durations_ns) < _MOST_CALLS and (
        len(durations_ns) < _FEWEST_CALLS or sum(durations_ns) < seconds * 1e9
    ):
        start = time.perf_counter_ns()
        call()
        durations_ns.append(time.perf_counter_ns() - start)
        after_each()
    return durations_ns
