"""A quantity that a benchmark reports."""

from __future__ import annotations

from dataclasses import dataclass

TIME_UNITS = ("s", "ms", "us", "ns")
_SIZE_UNITS = ("B", "KiB", "MiB", "GiB")


@dataclass(frozen=True)
class Metric:
    unit: str
    meaning: str
    deferrable: bool = False
    """Whether a lazy library can look good on this metric by putting work off."""
    by_role: bool = False
    """Whether loaders and runtimes do different work for this metric, and are never compared."""
    fewest_calls: int = 0
    """For a percentile: with fewer `single_calls` it is flagged `few_calls`, and not judged."""
    better: str = ""
    """`lower` or `higher`. It may be left out for a time, a size, or a rate such as `items/s`."""
    ranked: bool = True
    """False for a difference that is usually near 0, whose ratios would be noise."""

    def __post_init__(self) -> None:
        if not self.better and self.unit.endswith("/s"):
            object.__setattr__(self, "better", "higher")
        if not self.better and self.unit in (*TIME_UNITS, *_SIZE_UNITS):
            object.__setattr__(self, "better", "lower")
        if self.better not in ("lower", "higher"):
            raise ValueError(
                f"a Metric in the unit '{self.unit}' needs better='lower' or better='higher' "
                "(see CHANGELOG.md)"
            )
