"""The latencies that a long load would have, from a short one. This runs in the worker.

A short load starts with an empty queue and ends before that has settled, so near capacity its own
latencies are several times too low. Here the pace of the saturated session is replayed through a
queue for long loads. docs/throughput.md has the method, and how well it holds.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

TIMES_AS_LONG = 30
_FEWEST_REQUESTS, _MOST_REQUESTS = 3_000, 60_000
_REPLAYS = 20
_BLOCKS = 10
"""The pace is drawn in blocks of a tenth of what was measured, which keeps slow spells whole."""


class Tails(NamedTuple):
    median_ns: float
    p95_ns: float
    p99_ns: float


class LongLoad(NamedTuple):
    typical: Tails
    worst_p95_ns: float
    """Of all replays. Another long load stays below it 20 times in 21."""


def tails(latencies_ns: Any) -> Tails:
    """The percentiles are by nearest rank."""
    ordered, count = np.sort(latencies_ns), len(latencies_ns)
    p95_ns, p99_ns = (float(ordered[(percent * count - 1) // 100]) for percent in (95, 99))
    return Tails(float(ordered[count // 2] + ordered[(count - 1) // 2]) / 2, p95_ns, p99_ns)


def pace_ns(latencies_ns: Sequence[Sequence[int]]) -> Any:
    """The times between answers, from each client's latencies in a load that ran back to back.

    This is what a request costs the whole session, however far it serves its clients in parallel.
    """
    ends_ns = np.sort(np.concatenate([np.cumsum(each, dtype=np.float64) for each in latencies_ns]))
    clients = len(latencies_ns)
    if len(ends_ns) < 2 * clients:
        return ends_ns[-1:] / len(ends_ns)
    return (ends_ns[clients:] - ends_ns[:-clients]) / clients


def _replay(due_ns: Any, paces_ns: Any, fastest_ns: float, rng: np.random.Generator) -> Tails:
    """Each request waits until those before it have had their share of the session's time."""
    count, block = len(due_ns), max(len(paces_ns) // _BLOCKS, 1)
    starts = rng.integers(len(paces_ns), size=(count // block + 1, 1))
    costs_ns = paces_ns[(starts + np.arange(block)).ravel()[:count] % len(paces_ns)]
    idle_ns = due_ns - (np.cumsum(costs_ns) - costs_ns)
    waits_ns = np.maximum.accumulate(idle_ns) - idle_ns  # Lindley's recursion, unrolled
    return tails(waits_ns + np.maximum(costs_ns, fastest_ns))


def estimate(due_ns: Any, latencies_ns: Any, paces_ns: Any, rate: float, seed: int) -> LongLoad:
    """`due_ns` and `latencies_ns` are those of the short load, at `rate` requests a second.

    That load is replayed too. Where it was slower than its replay, the long loads are scaled up
    by as much, so whatever the queue fails to explain still counts. They are never scaled down.
    """
    rng, fastest_ns = np.random.default_rng(seed), max(float(np.min(latencies_ns)), 1)
    served_ns = np.asarray(due_ns, np.float64)[: len(latencies_ns)]
    count = min(max(TIMES_AS_LONG * len(due_ns), _FEWEST_REQUESTS), _MOST_REQUESTS)
    short, long = [], []
    for _ in range(_REPLAYS):
        short.append(_replay(served_ns, paces_ns, fastest_ns, rng))
        arrivals_ns = np.cumsum(rng.exponential(1e9 / rate, max(count, len(due_ns))))
        long.append(_replay(arrivals_ns, paces_ns, fastest_ns, rng))
    scales = np.maximum(np.array(tails(latencies_ns)) / np.median(short, axis=0), 1)
    scaled = np.maximum.accumulate(np.array(long) * scales, axis=1)  # the three stay in order
    return LongLoad(Tails(*np.median(scaled, axis=0).tolist()), float(scaled[:, 1].max()))
