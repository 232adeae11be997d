"""Time a session over a dataset. This runs in the worker.

Every request is called once, in the seeded order. Each that brought a new shape is then called
again, to show what that shape cost. Further calls, in the same order, show whether memory grows.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from onnxbench.worker import memory, steady
from onnxbench.worker.loop import Loop, median, percentile_95

if TYPE_CHECKING:
    from onnxbench.worker.requests import Requests
    from onnxbench.worker.sample import Feeds, Sample

BY_SIZE = "by_size"
"""The table of the median call at each size of request."""
_MOST_SIZES, _MOST_NEW_SHAPES, _MOST_FURTHER_CALLS = 48, 1000, 2**14
_FURTHER_CALLS = 64
_CALLS_IN_A_TURN, _FEWEST_TURNS = 12, 10
_SHORT_NS = 1_000_000
"""Storing a call's outputs would disturb a shorter call, so its first pass does not count."""
_GAIN_BYTES = 2**16
"""A gain of memory from this size on is followed up."""
_OWN_BYTES = 2**14
"""A gain below this is the noise of Python's own allocator."""
_STRETCH_CALLS, _STRETCH_NS, _STRETCH_BYTES, _STRETCHES = 1000, 5e8, 2**26, 3


@dataclass(frozen=True)
class Timings:
    first_call_ns: int
    numbers: Any
    durations_ns: Any
    """For each call: the number of its request, and how long it took."""
    counts: Any
    """Whether each call is one of the steady state."""
    gained_bytes: int
    further_calls: int
    """The resident memory that the last calls gained, and how many they were."""

    def medians_ns(self) -> Any:
        """Return the median call of each request."""
        numbers, durations = self.numbers[self.counts], self.durations_ns[self.counts]
        ordered, calls = durations[np.lexsort((durations, numbers))], np.bincount(numbers)
        starts = np.cumsum(calls) - calls
        return (ordered[starts + calls // 2] + ordered[starts + (calls - 1) // 2]) / 2

    def means_ns(self) -> Any:
        """Return the mean call of each request, so that each weighs the same for every rival."""
        numbers = self.numbers[self.counts]
        return np.bincount(numbers, self.durations_ns[self.counts]) / np.bincount(numbers)


def _resident_bytes() -> int:
    reading = memory.read()
    return reading.get("anonymous_bytes", reading["peak_bytes"])


def _further_calls(sample: Sample, count: int, call_ns: float) -> int:
    limits = steady.limits(sample)
    filling = min(limits["measure_s"] * 1e9 / call_ns, limits["measure_calls"], _MOST_FURTHER_CALLS)
    calls = max(int(filling), min(count, _FURTHER_CALLS))
    return -(-calls // count) * count if call_ns < _SHORT_NS else calls


def time_all(sample: Sample, session: Any, requests: Requests, typical: Feeds) -> Timings:
    """Rivals that take turns cut the same sequence of calls into the same stretches."""
    loop, count = Loop(session, typical, steady.limits(sample)), requests.count
    with sample.library("run"):
        busy, first_ns = steady.BusyCores(), loop.time_calls()
        memory.note(sample, "first_run")
        warm_ns = loop.warm_up() or [first_ns]
    call_ns, again = max(median(warm_ns), 1), requests.new_shapes[:_MOST_NEW_SHAPES]
    further = _further_calls(sample, count, call_ns)
    numbers = np.concatenate([np.arange(count), again, np.arange(further) % count])
    durations_ns, watched = np.full(len(numbers), -1), count + len(again)
    done, whole, before = 0, 0.0, 0
    turns = max(min(len(numbers), _FEWEST_TURNS), watched // _CALLS_IN_A_TURN)
    for share in sample.turns(busy.cores(), turns):
        if share < 1 and not loop.is_slow(warm_ns):
            with sample.library("run"):
                loop.time_calls()  # to win the caches back from a rival
        whole += share
        end = round(whole * len(numbers))
        for stop in sorted({cut for cut in (count, watched, end) if done < cut <= end}):
            calls = requests.call(session, map(int, numbers[done:stop]), keep=stop <= count)
            for index, duration_ns in enumerate(calls, done):
                durations_ns[index] = duration_ns
            done = stop
            before = _resident_bytes() if done == watched else before
    counts = np.arange(len(numbers)) >= (count if call_ns < _SHORT_NS else 0)
    counts[again] = False
    return Timings(first_ns, numbers, durations_ns, counts, _resident_bytes() - before, further)


def _by_size(sizes: Any, medians_ns: Any) -> list[dict[str, float]]:
    levels = np.unique(sizes)
    rows = []
    for some in np.array_split(levels, min(len(levels), _MOST_SIZES)):
        own = (sizes >= some[0]) & (sizes <= some[-1])
        size, call_ns = float(np.median(sizes[own])), float(np.median(medians_ns[own]))
        rows.append({"size": size, "median_ms": call_ns / 1e6, "requests": int(own.sum())})
    return rows


def report_latency(sample: Sample, timings: Timings) -> None:
    medians_ns = timings.medians_ns().tolist()
    raw = {"first_call_ns": timings.first_call_ns, "timed_ns": int(timings.durations_ns.sum())}
    sample.report("latency", median(medians_ns), **raw)
    sample.report("latency_mean", float(timings.means_ns().mean()))
    sample.report("latency_p95", percentile_95(medians_ns))


def report_shapes(sample: Sample, requests: Requests, timings: Timings) -> None:
    """Report how the time follows a request's size, and what a new shape costs."""
    medians_ns, again = timings.medians_ns(), requests.new_shapes[:_MOST_NEW_SHAPES]
    extra_ns = (timings.durations_ns[again] - medians_ns[again]).tolist()
    sample.report("new_shape_cost", max(median(extra_ns or [0]), 0))
    sample.table(BY_SIZE, _by_size(requests.sizes, medians_ns))


def report_growth(sample: Sample, session: Any, requests: Requests, timings: Timings) -> None:
    """A gain may be a pool that is still filling, so it must go on in several further stretches."""
    gained, calls = timings.gained_bytes, timings.further_calls
    rates: list[float] = []
    numbers = itertools.cycle(range(requests.count))
    while gained >= _GAIN_BYTES and len(rates) < _STRETCHES:
        most = min(_STRETCH_CALLS, max(_STRETCH_BYTES * calls // gained, 4))
        calls = min(most, max(int(_STRETCH_NS / timings.means_ns().mean()), timings.further_calls))
        before = _resident_bytes()
        sum(requests.call(session, itertools.islice(numbers, calls)))
        gained = _resident_bytes() - before
        rates.append(gained / calls)
    is_sustained = gained >= _GAIN_BYTES
    last_rate = gained / calls if gained >= _OWN_BYTES else 0
    per_call = median(rates) if is_sustained else last_rate
    sample.report("memory_growth", 1000 * per_call, is_sustained=is_sustained)
