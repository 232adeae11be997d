"""Which figures a run gets: curves for sweeps of sizes, and grids for the rest."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from onnxbench.contracts.case import Label
    from onnxbench.definition import Place

Kind = Literal["curves", "cases", "overview"]
_PER_PAGE: dict[Kind, int] = {"curves": 6, "cases": 40, "overview": 50}
_USUAL = {("Exp", "", ""), ("Log", "", "")}


class Page(NamedTuple):
    kind: Kind
    places: list[Place]
    """Sweeps, cases or operators."""


def case_of(label: Label) -> Place:
    return label["workload"], label["variant"], label["size"]


def sweep_of(label: Label) -> Place:
    """Cases that differ only in their number of elements have the same."""
    return label["workload"], label["variant"], "" if label["size"].isdecimal() else label["size"]


def are_many(labels: list[Label]) -> bool:
    """Whether they call for an overview. The usual two sweeps are shown well by their curves."""
    return len(labels) > 1 and not set(map(sweep_of, labels)) <= _USUAL


def of(benchmark: str, labels: list[Label]) -> dict[str, Page]:
    """By the figure's name. One of them is always the benchmark's own."""
    points = Counter(map(sweep_of, labels))
    sweeps = [place for place, count in points.items() if count > 1]
    cases = [case_of(label) for label in labels if points[sweep_of(label)] == 1]
    operators = [(op, "", "") for op in dict.fromkeys(label["workload"] for label in labels)]
    parts: list[tuple[str, Kind, list[Place]]] = [
        (f"{benchmark}-overview", "overview", operators if are_many(labels) else []),
        (benchmark, "curves", sweeps),
        (f"{benchmark}-cases" if sweeps else benchmark, "cases", cases),
    ]
    return {
        name + (f"-{page}" if page > 1 else ""): Page(kind, places[start : start + _PER_PAGE[kind]])
        for name, kind, places in parts
        for page, start in enumerate(range(0, len(places), _PER_PAGE[kind]), 1)
    }
