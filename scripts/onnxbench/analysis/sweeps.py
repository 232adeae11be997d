"""Find the comparisons that differ in one size alone, and word what holds along them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from onnxbench.runs.outline import Subject

T = TypeVar("T")


@dataclass(frozen=True)
class Sweep(Generic[T]):
    """What was found at each size, from the smallest. It may have a single size."""

    place: Subject
    """The subject, without the size that varies."""
    axis: str | None
    """The dimension that varies, or None for a number of elements."""
    points: list[tuple[int, T]]

    def stretches(self, key: Callable[[T], Hashable]) -> Iterator[tuple[str, list[T]]]:
        """Yield each run of sizes with the same key, with words such as `up to 1,024 values`."""
        groups = [list(own) for _, own in itertools.groupby(self.points, lambda p: key(p[1]))]
        for index, group in enumerate(groups):
            low, high = (f"{size:,}" for size in (group[0][0], group[-1][0]))
            named = f"{self.axis}=" if self.axis else ""
            if len(groups) > 1 and index in (0, len(groups) - 1):
                words = f"from {named}{low}" if index else f"up to {named}{high}"
            else:
                words = f"at {named}{low}" if low == high else f"from {named}{low} to {high}"
            yield words if self.axis else f"{words} values", [each for _, each in group]


def _along(members: list[tuple[Subject, T]]) -> Iterator[Sweep[T]]:
    """With several dimensions, the one that takes the most values is the axis."""
    sizes = [subject.dimensions for subject, _ in members]
    axis = max(sizes[0], key=lambda name: len({each[name] for each in sizes}), default=None)
    lines: dict[Subject, list[tuple[int, Subject, T]]] = {}
    for subject, found in members:
        size = subject.dimensions[axis] if axis else subject.elements or 0
        lines.setdefault(subject.without(axis), []).append((size, subject, found))
    for shared, line in lines.items():
        line.sort(key=lambda point: point[0])
        place = shared if len(line) > 1 else line[0][1]
        yield Sweep(place, axis, [(size, found) for size, _, found in line])


def of(found: list[tuple[Subject, T]]) -> Iterator[Sweep[T]]:
    """`found` pairs the subject of each comparison with what it showed."""
    families: dict[object, list[tuple[Subject, T]]] = {}
    for subject, each in found:
        axes = subject.elements is None, *subject.dimensions
        families.setdefault((subject.workload, subject.variant, axes), []).append((subject, each))
    for members in families.values():
        yield from _along(members)
