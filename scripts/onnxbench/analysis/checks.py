"""How well a series' outputs were checked, and how far they lay from the reference."""

from __future__ import annotations

from dataclasses import dataclass

from onnxbench.contracts.record import Check
from onnxbench.runs.series import Series

_FAR_MORE = 3
_LEAST_RELATIVE_L2 = 0.01
"""A smaller error is rounding, however many times the baseline's it is."""
_LEAST_FLIPPED, _LEAST_FLIPPED_SHARE = 3, 0.01
"""Fewer labels than this can flip on near ties."""


@dataclass(frozen=True)
class Checks:
    """The worst of a series' samples."""

    has_run: bool
    """Whether every sample's outputs were held against a reference."""
    gaps: frozenset[str]
    """Why some outputs prove nothing, such as being random."""
    has_errors: bool
    """Whether the errors below were recorded."""
    relative_l2: float
    flipped: int
    """How many discrete values, such as labels, differ from the reference's."""
    flipped_share: float

    @classmethod
    def of(cls, series: Series) -> Checks:
        has_run = True
        found: list[Check] = []
        for record, entry in zip(series.records, series.entries, strict=True):
            own = record.get("checks", {})
            found += own.values()
            compared = all("max_error" in check or name == "weights" for name, check in own.items())
            has_gap = any(check.get("unchecked") for check in own.values())
            has_run = has_run and (entry["checked"] or (compared and has_gap))
        gaps = (gap for check in found for gap in check.get("unchecked", ()))
        return cls(
            has_run,
            frozenset(() if series.is_checked else gaps),
            any("relative_l2" in check for check in found),
            max((check.get("relative_l2") or 0 for check in found), default=0),
            max((check.get("flipped", 0) for check in found), default=0),
            max((check.get("flipped_share", 0) for check in found), default=0),
        )

    def far_more_error_than(self, baseline: Checks) -> str | None:
        """Say in what way its error is far larger than the baseline's, if it is."""
        if not (baseline.has_run and baseline.has_errors):
            return None
        is_many = self.flipped >= _LEAST_FLIPPED and self.flipped_share >= _LEAST_FLIPPED_SHARE
        if is_many and self.flipped > _FAR_MORE * baseline.flipped:
            return (
                f"{self.flipped:,} of its discrete outputs ({self.flipped_share:.0%}) differ from "
                f"the reference, against {baseline.flipped:,} of the baseline's"
            )
        if self.relative_l2 > max(_FAR_MORE * baseline.relative_l2, _LEAST_RELATIVE_L2):
            return (
                f"its relative L2 error is {self.relative_l2:.2g}, against the baseline's "
                f"{baseline.relative_l2:.2g}"
            )
        return None
