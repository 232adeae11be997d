"""How much of the CPU time that a sample could have used went to others."""

from __future__ import annotations

import time

from onnxbench.measure import host


def _read() -> tuple[float, float, float, float]:
    """Read the clock, our cores' user and steal time, and the user time within our quota."""
    cores = host.core_times_s()
    user_s, steal_s = (sum(core[index] for core in cores) for index in (0, 1))
    return time.monotonic(), user_s, steal_s, host.quota_user_s()


class OtherCpu:
    """Counts the CPU time that others use, from the moment it is made."""

    def __init__(self) -> None:
        self.cores = len(host.core_times_s())
        self.usable = min(host.cpu_quota() or self.cores, self.cores)
        self.before = _read()

    def used_s(self, own_s: float) -> float | None:
        """Return what other processes used, and what the hypervisor stole. None if it is unknown.

        A container with a quota may run on any core of its host. The host's other processes then
        count only for what does not fit on the cores beyond that quota.
        """
        if not self.cores:
            return None
        elapsed_s, user_s, steal_s, within_quota_s = (
            now - then for now, then in zip(_read(), self.before, strict=True)
        )
        spare_s = (self.cores - self.usable) * elapsed_s
        others_s = max(user_s - spare_s, within_quota_s) - own_s
        return round(max(others_s, 0.0) + steal_s * self.usable / self.cores, 3)
