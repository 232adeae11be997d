"""The steady-state timing loop."""

from __future__ import annotations

import time
from collections.abc import Callable
from itertools import repeat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from onnxbench.contracts.case import Limits
    from onnxbench.worker.sample import Feeds

MIN_CALLS = 5
# Reading the clock costs up to 0.1 us, so shorter calls are timed in batches of this length.
BATCH_BELOW_NS = 50_000
BATCH_NS = 200_000
_SLOW_NS = 100_000_000
# A shared cache may take a dozen passes to adopt a working set; the first can take 1.5x.
_REWARMING_CALLS = 16
USUAL_TURNS = 10
_CALLS_IN_A_TURN, _SHORTEST_TURN_NS = 4, 1_000_000


def median(values: list[float] | list[int]) -> float:
    ordered = sorted(values)
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def percentile_95(values: list[int]) -> float:
    """Return the 95th percentile by nearest rank, so that it is a time that a call really took."""
    return sorted(values)[(95 * len(values) - 1) // 100]


class Loop:
    """Times `session.run(feeds)`. The outputs are released inside the timer, for every library."""

    def __init__(
        self,
        session: Any,
        feeds: Feeds,
        limits: Limits,
        clock: Callable[[], int] = time.perf_counter_ns,
    ) -> None:
        self.run, self.reset = session.run, getattr(session, "reset", None)
        self.feeds, self.limits, self.clock = feeds, limits, clock
        self.calls = self.spent_ns = 0
        """Totals of all calls since the warm-up. A stall counts even between two turns."""

    def time_calls(self, calls: int = 1) -> int:
        run, feeds, clock = self.run, self.feeds, self.clock
        if self.reset:
            self.reset()
        turns = repeat(None, calls)
        start = clock()
        for _ in turns:
            run(feeds)
        return clock() - start

    def _until(self, calls: int, seconds: float, batch: int = 1, least: int = 0) -> list[int]:
        timings: list[int] = []
        spent_ns = 0
        while len(timings) * batch < calls and (spent_ns < seconds * 1e9 or len(timings) < least):
            timings.append(self.time_calls(batch))
            spent_ns += timings[-1]
        self.calls += len(timings) * batch
        self.spent_ns += spent_ns
        return timings

    def warm_up(self) -> list[int]:
        timings = self._until(self.limits["warmup_calls"], self.limits["warmup_s"])
        self.calls = self.spent_ns = 0
        return timings

    def batch_for(self, timings_ns: list[int]) -> int:
        """Return how many calls to time at once. A session that is reset between calls gets one."""
        typical_ns = max(median(timings_ns), 1)
        if self.reset or typical_ns >= BATCH_BELOW_NS:
            return 1
        return max(1, min(int(BATCH_NS / typical_ns), self.limits["measure_calls"] // MIN_CALLS))

    def measure(self, batch: int) -> list[int]:
        """Measure, and return the duration of each batch."""
        return self._until(self.limits["measure_calls"], self.limits["measure_s"], batch, MIN_CALLS)

    def is_slow(self, timings_ns: list[int], is_threaded: bool = True) -> bool:
        """Whether a call is so long that a cold start of its turn costs it next to nothing.

        One thread has only the caches to win back. Several may also wait for a core.
        """
        whole_ns = max(self.limits["measure_s"] * 1e9, _SLOW_NS)
        return median(timings_ns) >= (whole_ns if is_threaded else whole_ns / 4)

    def turns_for(self, timings_ns: list[int]) -> int:
        """Return how many turns to cut the measuring time into. Shorter calls get more."""
        call_ns, whole_ns = median(timings_ns), self.limits["measure_s"] * 1e9
        if self.is_slow(timings_ns, is_threaded=False):
            return MIN_CALLS
        return max(int(whole_ns / max(call_ns * _CALLS_IN_A_TURN, _SHORTEST_TURN_NS)), USUAL_TURNS)

    def turn(self, batch: int, share: float, is_slow: bool) -> list[int]:
        """Measure for a share of the time, after calls that win the caches back from a rival."""
        if share == 1:
            return self.measure(batch)
        if not is_slow:
            self._until(_REWARMING_CALLS, self.limits["measure_s"] * share, batch, 1)
        calls = max(int(self.limits["measure_calls"] * share), 1)
        return self._until(calls, self.limits["measure_s"] * share, batch, 1)
