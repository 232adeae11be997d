"""What a sample stores about its load, as the only row of its table `load`."""

from __future__ import annotations

from typing import TypedDict

TABLE = "load"


class Facts(TypedDict, total=False):
    requests: int
    """How many were answered."""
    seconds: float
    slowest_ms: float
    outputs_checked: int
    """Of the timed requests."""

    # Back to back
    loop_share: float
    """The share of the time that the clients' own loop takes."""
    lock_share: float
    """The share of the time in which some client held Python's interpreter lock."""

    # At an arrival rate
    offered: int
    seed: int
    """Of the arrivals."""
    capacity_per_s: float
    """The request rate of the same clients, back to back."""
    observed_p95_ms: float
    """Of the short load itself. The metrics are those of a long one."""
    worst_p95_ms: float
    """The highest p95 among the long loads that were replayed."""
    backlog: int
    """By how many requests the answers had fallen behind when the last was due."""
    utilization: float
    """The work that arrives, over what the session can do. From 1, the queue only grows."""
    lateness_share: float
    """How late a sleeping client wakes, over the latency. Both are medians."""
