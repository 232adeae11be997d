"""Whether a choice may win or dominate. Only one that is measured, checked and close enough may."""

from __future__ import annotations

import enum
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from onnxbench.analysis import wording
from onnxbench.analysis.checks import Checks
from onnxbench.contracts.manifest import Settings
from onnxbench.contracts.reference import Tolerance
from onnxbench.runs.series import Series

ROUNDING = 1e-5
"""Errors below this are those of float32 itself, and count as none."""


@dataclass(frozen=True)
class ErrorLimits:
    """The defaults are those of a recommendation. docs/variants.md gives their reasons."""

    max_error: float = 0.25
    min_agreement: float = 0.9

    @classmethod
    def of(cls, config: Settings) -> ErrorLimits:
        return cls().as_set_in(config)

    @classmethod
    def of_gate(cls, first: Series, config: Settings) -> ErrorLimits:
        """By default, a gate allows what the checks allow at the first model's precision.

        Where the first model itself lies further from its reference, that much is allowed.
        """
        tolerance: Tolerance = (first.newest.get("inputs") or {}).get("tolerance", {})
        scale = 0 if "atol" in tolerance else tolerance.get("atol_scale", 0)
        error = tolerance.get("relative_l2", tolerance.get("rtol", 0) + scale)
        agreement = cls.min_agreement if tolerance.get("coarse") else 1.0
        own = OutputError.of(first)
        error = max(error, own.worst_relative_l2 or own.relative_l2 or 0)
        return cls(error, min(agreement, own.top1_agreement or 1)).as_set_in(config)

    def as_set_in(self, config: Settings) -> ErrorLimits:
        return replace(self, **{key: config[key] for key in vars(self) if key in config})

    def __str__(self) -> str:
        return (
            f"a relative L2 error of at most {self.max_error:.3g} (--max-error) and a top-1 "
            f"agreement of at least {100 * self.min_agreement:.4g}% (--min-agreement)"
        )


@dataclass(frozen=True)
class OutputError:
    """How far a variant's outputs lie from the first model's. Each field has its worst sample."""

    relative_l2: float | None = None
    cosine: float | None = None
    top1_agreement: float | None = None
    is_finite: bool = True
    problem: str | None = None
    """Why it cannot stand in for the first model at all."""
    unknown: str = ""
    """Why it has no figures, where that is no fault of its own."""
    worst_relative_l2: float | None = None
    worst_request: str | None = None
    """With a dataset, the other figures are those of all requests together."""

    @classmethod
    def of(cls, series: Series) -> OutputError:
        """Nothing is known unless every sample has the same figures."""
        if not series.newest["settings"].get("original"):  # it has no variants, but a reference
            checks = Checks.of(series)
            return cls(checks.relative_l2, None, 1 - checks.flipped_share)
        tables = (record.get("tables", {}).get("error") or [{}] for record in series.records)
        rows = [row for table in tables for row in table]
        problem = next((row["problem"] for row in rows if row.get("problem")), None)
        unknown = next((row["unknown"] for row in rows if row.get("unknown")), "")
        figures = [
            [row[key] for row in rows if row.get(key) is not None]
            for key in ("relative_l2", "cosine", "top1_agreement")
        ]
        is_finite = all(row.get("finite", True) for row in rows) and all(
            math.isfinite(figure) for found in figures for figure in found
        )
        is_partial = any(0 < len(found) < len(rows) for found in figures)
        if problem or unknown or is_partial or not is_finite:
            return cls(is_finite=is_finite, problem=problem, unknown=unknown)
        distances, cosines, agreements = figures
        worst = max(rows, key=lambda row: row.get("worst_relative_l2") or 0)
        return cls(
            max(distances, default=None),
            min(cosines, default=None),
            min(agreements, default=None),
            worst_relative_l2=worst.get("worst_relative_l2"),
            worst_request=worst.get("worst_request"),
        )

    @property
    def is_known(self) -> bool:
        return self.relative_l2 is not None or self.top1_agreement is not None

    def __str__(self) -> str:
        """Return the figures as a phrase, such as `a relative L2 error of 0.16`."""
        parts = []
        if self.relative_l2 is not None:
            parts.append(f"a relative L2 error of {self.relative_l2:.2g}")
        if self.top1_agreement is not None:
            parts.append(f"a top-1 agreement of {self.top1_agreement:.1%}")
        said = wording.listing(parts)
        if self.worst_request and (self.worst_relative_l2 or 0) > ROUNDING:
            said += f" (the worst request, {self.worst_request}, has {self.worst_relative_l2:.2g})"
        return said


class Ground(enum.Enum):
    NO_FIGURES = enum.auto()
    CANNOT_STAND_IN = enum.auto()
    NOT_FINITE = enum.auto()
    TOO_MUCH_ERROR = enum.auto()
    TOO_LITTLE_AGREEMENT = enum.auto()
    UNCHECKED = enum.auto()
    UNKNOWN_ERROR = enum.auto()


@dataclass(frozen=True)
class Objection:
    """Why a choice may not win."""

    ground: Ground
    detail: str = ""
    """The status, the gap in the check, or what the record says of the error."""
    found: float = 0
    limit: float = 0

    def __str__(self) -> str:
        said = {
            Ground.NO_FIGURES: f"It has no figures ({self.detail})",
            Ground.CANNOT_STAND_IN: self.detail,
            Ground.NOT_FINITE: "It gives NaN or infinity where the first model does not",
            Ground.TOO_MUCH_ERROR: f"Its relative L2 error is {self.found:.3g}, "
            f"above the limit of {self.limit:.3g}",
            Ground.TOO_LITTLE_AGREEMENT: f"Its top-1 agreement is {self.found:.1%}, "
            f"below the limit of {100 * self.limit:.4g}%",
            Ground.UNCHECKED: f"Its outputs are unchecked ({self.detail})",
            Ground.UNKNOWN_ERROR: f"Its error against the first model is not known. {self.detail}",
        }[self.ground]
        return f"{said.rstrip('. ')}."


def original_of(series: Series) -> str | None:
    """Return the first model's name, if this is a measurement of another variant of it."""
    original: str | None = series.newest["settings"].get("original")
    return original if original != series.subject.workload else None


def beyond(error: OutputError, limits: ErrorLimits) -> Objection | None:
    """Return how an error is known to break the limits, if it is."""
    distance, agreement = error.relative_l2, error.top1_agreement
    if error.problem:
        return Objection(Ground.CANNOT_STAND_IN, error.problem)
    if not error.is_finite:
        return Objection(Ground.NOT_FINITE)
    if distance is not None and distance > max(limits.max_error, ROUNDING):
        return Objection(Ground.TOO_MUCH_ERROR, found=distance, limit=limits.max_error)
    if agreement is not None and agreement < limits.min_agreement:
        return Objection(Ground.TOO_LITTLE_AGREEMENT, found=agreement, limit=limits.min_agreement)
    return None


def objection(series: Series, limits: ErrorLimits) -> Objection | None:
    """Return why this measurement of a choice may not win, or None if it may.

    The first model needs no known error, since its check already holds it against itself.
    """
    if not series.values:
        return Objection(Ground.NO_FIGURES, series.status)
    error = OutputError.of(series)
    if found := beyond(error, limits):
        return found
    if not series.is_checked:
        gap = min(Checks.of(series).gaps, default="no reference was compared")
        return Objection(Ground.UNCHECKED, gap)
    if original_of(series) and not error.is_known:
        return Objection(Ground.UNKNOWN_ERROR, error.unknown)
    return None


def left_out(rivals: Mapping[str, Series], limits: ErrorLimits) -> list[str]:
    """Say which of these choices, given by their names, may not win, and why.

    Where a model is out on some runtime whatever its settings, those are not listed.
    """
    found = {name: objection(series, limits) for name, series in rivals.items()}
    places = {name: (s.subject.workload, s.implementation) for name, s in rivals.items()}
    whole = {name: f"{s.subject.name} on {s.implementation}" for name, s in rivals.items()}
    still_in = {places[name] for name, each in found.items() if not each}
    alike: dict[object, dict[str, Objection]] = {}
    for name, each in found.items():
        if each:
            alike.setdefault((places[name][0], each.ground, each.detail), {})[name] = each
    sentences = []
    for group in alike.values():
        names = (name if places[name] in still_in else whole[name] for name in group)
        nearest = min(group.values(), key=lambda each: abs(each.found - each.limit))
        sentences.append(f"Left out: {wording.listing(names, most=3)}. {nearest}")
    return sentences
