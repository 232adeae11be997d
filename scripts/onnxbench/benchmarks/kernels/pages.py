"""Which figures a run gets: curves for sweeps of sizes, and grids for the rest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from onnxbench.report import figures
from onnxbench.runs.outline import BenchmarkPlan, Subject

PageKind = Literal["curves", "cases", "overview"]
_PER_PAGE: dict[PageKind, int] = {"curves": 6, "cases": 40, "overview": 50}
_USUAL = ("Exp", "Log")


class Page(NamedTuple):
    kind: PageKind
    places: list[Subject]
    """Sweeps, cases or operators."""


def sweep_of(subject: Subject) -> Subject:
    """Cases that differ only in their number of elements have the same."""
    return subject if subject.elements is None else subject.without(None)


def are_many(subjects: Sequence[Subject]) -> bool:
    """Whether they call for an overview. The usual two sweeps are shown well by their curves."""
    is_usual = all(sweep_of(s) == Subject(s.benchmark, s.workload) for s in subjects)
    return len(subjects) > 1 and not (is_usual and all(s.workload in _USUAL for s in subjects))


def of(plan: BenchmarkPlan) -> dict[str, Page]:
    """Return the pages by their plots' names. One of them is always the benchmark's own."""
    points = Counter(map(sweep_of, plan.subjects))
    sweeps = [place for place, count in points.items() if count > 1]
    cases = [subject for subject in plan.subjects if points[sweep_of(subject)] == 1]
    operators = list(dict.fromkeys(Subject(plan.name, each.workload) for each in plan.subjects))
    parts: list[tuple[str, PageKind, list[Subject]]] = [
        (f"{plan.name}-overview", "overview", operators if are_many(plan.subjects) else []),
        (plan.name, "curves", sweeps),
        (f"{plan.name}-cases" if sweeps else plan.name, "cases", cases),
    ]
    return {
        name: Page(kind, some)
        for stem, kind, places in parts
        for name, some in figures.paged(stem, places, _PER_PAGE[kind])
    }
