"""Find the comparisons that differ in one size alone, and word what holds along them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from onnxbench.analysis import wording

T = TypeVar("T")
_ELEMENTS = ""
"""The name of the one dimension of a size that is a bare number."""


@dataclass(frozen=True)
class Sweep(Generic[T]):
    """What was found at each size, from the smallest. It may have a single size."""

    place: str
    """The case, without the size that varies."""
    axis: str
    points: list[tuple[int, T]]

    def stretches(self, key: Callable[[T], Hashable]) -> Iterator[tuple[str, list[T]]]:
        """Neighbouring sizes with the same key, each with words such as `up to 1,024 elements`."""
        groups = [list(own) for _, own in itertools.groupby(self.points, lambda p: key(p[1]))]
        for index, group in enumerate(groups):
            low, high = (f"{size:,}" for size in (group[0][0], group[-1][0]))
            named = f"{self.axis}=" * bool(self.axis and not index)
            if len(groups) > 1 and index in (0, len(groups) - 1):
                words = f"from {low}" if index else f"up to {named}{high}"
            else:
                words = f"at {low}" if low == high else f"from {named}{low} to {high}"
            yield words + " elements" * (not self.axis and not index), [each for _, each in group]


def _dimensions(size: str) -> dict[str, int]:
    if size.isdecimal():
        return {_ELEMENTS: int(size)}
    pairs = [part.rpartition("=") for part in size.split(",")]
    found = {name: int(value) for name, _, value in pairs if name and value.isdecimal()}
    return found if len(found) == len(pairs) else {}


def _along(workload: str, variant: str, members: list[tuple[str, T]]) -> Iterator[Sweep[T]]:
    """With several dimensions, the one that takes the most values is the axis."""
    sizes = [_dimensions(size) for size, _ in members]
    axis = max(sizes[0], key=lambda name: len({each[name] for each in sizes}), default=_ELEMENTS)
    lines: dict[str, list[tuple[int, str, T]]] = {}
    for dimensions, (size, found) in zip(sizes, members, strict=True):
        fixed = ",".join(f"{name}={value}" for name, value in dimensions.items() if name != axis)
        point = dimensions.get(axis, 0), size, found
        lines.setdefault(fixed if dimensions else size, []).append(point)
    for fixed, line in lines.items():
        line.sort(key=lambda point: point[0])
        place = wording.case(workload, variant, fixed if len(line) > 1 else line[0][1])
        yield Sweep(place, axis, [(value, found) for value, _, found in line])


def of(found: list[tuple[tuple[str, ...], T]]) -> Iterator[Sweep[T]]:
    """`found` pairs the label of a comparison with what it showed."""
    families: dict[tuple[str, ...], list[tuple[str, T]]] = {}
    for (benchmark, workload, variant, size), each in found:
        family = (benchmark, workload, variant, *_dimensions(size))
        families.setdefault(family, []).append((size, each))
    for (_, workload, variant, *_), members in families.items():
        yield from _along(workload, variant, members)
