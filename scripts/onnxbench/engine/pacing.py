"""Keep Snakemake idle beside a sample, and its gap between samples constant.

Its scheduler walks every ready job in each round, and its rate limiter piles up timers. Both
cures reach into its internals, so each is skipped if they have changed. The rules' threads,
resources and priorities then still keep samples alone and in order.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable
from typing import Any


def pace(workflow: Any, rank_of: Callable[[Any], int | None]) -> bool:
    """Offer the scheduler one sample at a time. `rank_of` gives None for any other job."""
    scheduler = workflow.scheduler
    if hasattr(scheduler, "job_rate_limiter"):
        scheduler.job_rate_limiter = None
    base: Any = type(scheduler)
    ready: Any = getattr(workflow.dag, "_ready_jobs", None)
    hooks = (getattr(base, name, None) for name in ("open_jobs", "remaining_jobs"))
    if not isinstance(ready, set) or not all(isinstance(hook, property) for hook in hooks):
        return False
    waiting: list[tuple[int, int, Any]] = []

    def open_jobs(self: Any) -> list[Any]:
        for job in list(ready):
            if (rank := rank_of(job)) is not None:
                heapq.heappush(waiting, (rank, id(job), job))
                ready.remove(job)
        if len(ready) < 2:
            others = list(ready)
            ready.clear()  # a set keeps its largest size, and walking it would too
            ready.update(others)
        if waiting and not ready and not self.running:
            ready.add(heapq.heappop(waiting)[2])
        return list(ready)

    def remaining_jobs(self: Any) -> Any:
        return [] if waiting else base.remaining_jobs.fget(self)

    members = {"open_jobs": property(open_jobs), "remaining_jobs": property(remaining_jobs)}
    scheduler.__class__ = type(base.__name__, (base,), members)
    return True
