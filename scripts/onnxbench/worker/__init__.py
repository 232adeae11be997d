"""One file per benchmark. They name no library, and import little before their first stamp.

A benchmark's module declares:
`QUESTION`, `METRICS`, and `ROLES`: who takes part, an adapter's first matching role being used.
`SETTINGS`: the keys that its config may have, beyond the common ones.
`operations(case)`: the metrics of a case, by the operation whose thread control they follow.
`measure(sample)` and `floor(sample)`: take one sample.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BENCHMARKS = ("cold_start", "load_save", "session_init", "kernels", "inference", "empty")


class Metric:
    """A quantity that a benchmark reports."""

    def __init__(self, unit: str, meaning: str, deferrable: bool = False, by_role: bool = False):
        self.unit = unit
        self.meaning = meaning
        self.better = "higher" if unit.endswith("/s") else "lower"
        self.deferrable = deferrable
        """A lazy library can look good on it by putting work off."""
        self.by_role = by_role
        """Loaders and runtimes do different work for it, and are never compared."""


def scenario(name: str) -> Any:
    """The module of a benchmark or of a preparation step."""
    return __import__(f"onnxbench.worker.{name}", fromlist=["measure"])
