"""Line up the profiles of rivals, in regions of the graph that each of them runs as a whole.

Two runtimes fuse different nodes. Wherever their groups share a node they are merged, so that
no kernel lies across the border of a region, and a region's times can be compared.
"""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from onnxbench.analysis import intervals, wording
from onnxbench.analysis.rows import Row
from onnxbench.benchmarks.profile.graph import LAYOUTS, PRODUCTS, Groups
from onnxbench.runs.outline import Subject

if TYPE_CHECKING:
    from onnxbench.benchmarks.profile.graph import NodeRow

UNATTRIBUTED = "unattributed"
_CONTROL = ("If", "Loop", "Scan")
_WORTH_NAMING = 0.1
"""A further loss is named from this share of the largest one."""

Times = Mapping[int, float]
"""Milliseconds in each process, by its round."""


@dataclass(frozen=True, eq=False)
class Rival:
    """One implementation at one thread count, with what each of its processes found."""

    implementation: str
    threads: int
    plain_ms: Times
    profiled_ms: Times
    tables: Mapping[int, Sequence[NodeRow]]

    @property
    def slowdown(self) -> float:
        """The call with the profiler on, over the call with it off."""
        return statistics.median(self.profiled_ms[r] / ms for r, ms in self.plain_ms.items())


@dataclass(frozen=True, eq=False)
class Region:
    name: str
    nodes: Sequence[NodeRow]
    """Empty for the time that was not placed."""
    ms: Mapping[Rival, Times]
    kernels: Mapping[Rival, Sequence[str]]

    @property
    def shape(self) -> str:
        return _main_node(self.nodes)["shape"] if self.nodes else ""

    @property
    def operators(self) -> tuple[str, ...]:
        """The operators that compute, the main one first, or else those that move values."""
        every = [node["operator"] for node in self.nodes]
        computing = [operator for operator in every if operator not in LAYOUTS] or every
        first = [_main_node(self.nodes)["operator"]] if self.nodes else []
        return tuple(dict.fromkeys(first + computing))

    @property
    def operator_type(self) -> str:
        """A product or a subgraph stands for whatever is fused with it."""
        if not self.nodes:
            return UNATTRIBUTED
        first = self.operators[0]
        return (
            first if first in PRODUCTS or first in _CONTROL else wording.listing(self.operators, 4)
        )


class Estimate(NamedTuple):
    """In milliseconds, with a 95% interval over processes if there were enough."""

    value: float
    low: float | None
    high: float | None

    @property
    def could_be_zero(self) -> bool:
        return self.low is not None and self.high is not None and self.low <= 0 <= self.high

    def turned(self, direction: int) -> Estimate:
        if self.low is None or self.high is None:
            return Estimate(direction * self.value, None, None)
        low, high = sorted((direction * self.low, direction * self.high))
        return Estimate(direction * self.value, low, high)


def _main_node(nodes: Sequence[NodeRow]) -> NodeRow:
    def rank(node: NodeRow) -> tuple[bool, int, bool]:
        operator = node["operator"]
        work = 1 + node["work"] if operator in PRODUCTS else 0
        return operator in _CONTROL, work, operator not in LAYOUTS

    return max(nodes, key=rank)


def line_up(rivals: Sequence[Rival]) -> list[Region]:
    """The regions in the graph's order, and last the rest of each profiled call."""
    groups, nodes = Groups(), {}
    for rival in rivals:
        for table in rival.tables.values():
            for row in table:
                groups.join(row["node"], row["group"])
                nodes[row["node"]] = row
    members = groups.members()
    ms = {n: {rival: dict.fromkeys(rival.tables, 0.0) for rival in rivals} for n in members}
    kernels: dict[int, dict[Rival, list[str]]] = {n: {r: [] for r in rivals} for n in members}
    for rival in rivals:
        for round_, table in rival.tables.items():
            for row in table:
                leader = groups.leader(row["node"])
                ms[leader][rival][round_] += row["duration_ms"]
                if round_ == min(rival.tables):
                    kernels[leader][rival] += row["kernels"].split()
    regions, taken = [], {UNATTRIBUTED}
    for leader, numbers in members.items():
        own = [nodes[number] for number in numbers]
        name = _main_node(own)["name"]
        name = f"{name} #{leader}" if name in taken else name
        taken.add(name)
        regions.append(Region(name, own, ms[leader], kernels[leader]))
    rest = {}
    for rival in rivals:
        placed = summed(regions, rival)
        rest[rival] = {r: max(call - placed[r], 0.0) for r, call in rival.profiled_ms.items()}
    return [*regions, Region(UNATTRIBUTED, [], rest, {rival: [] for rival in rivals})]


def summed(regions: Iterable[Region], rival: Rival) -> Times:
    parts = [region.ms[rival] for region in regions]
    return {round_: sum(part[round_] for part in parts) for round_ in rival.tables}


def grouped(regions: Iterable[Region], key: Callable[[Region], object]) -> list[list[Region]]:
    found: dict[object, list[Region]] = {}
    for region in regions:
        found.setdefault(key(region), []).append(region)
    return list(found.values())


def share(times: Times, rival: Rival) -> float:
    """The mean over processes, so that the shares of all regions add up to one."""
    return statistics.fmean(ms / rival.profiled_ms[round_] for round_, ms in times.items())


def level(times: Times) -> Estimate:
    values = list(times.values())
    return Estimate(statistics.median(values), *intervals.median_interval(values))


def difference(baseline: Times, candidate: Times) -> Estimate:
    """Of the medians. Its interval is from the differences within each round."""
    value = statistics.median(candidate.values()) - statistics.median(baseline.values())
    paired = [ms - baseline[round_] for round_, ms in candidate.items() if round_ in baseline]
    low, high = intervals.median_interval(paired)
    if low is None or high is None:
        return Estimate(value, None, None)
    return Estimate(value, min(low, value), max(high, value))


@dataclass(frozen=True)
class LineUp:
    """The rivals that were profiled on one model and input."""

    subject: Subject
    rows: Sequence[Row]
    rivals: Sequence[Rival]
    baselines: Mapping[Rival, Rival]
    """Of each rival that has another to be compared with."""
    apart: frozenset[Rival]
    """The rivals that were not measured in turn with their baseline."""
    regions: Sequence[Region]
    survey: str
    """The key of the step that can compute the tensors inside the model."""

    @property
    def typical_request(self) -> str | None:
        """With a dataset, the name of the request that was profiled."""
        dataset = (self.rows[0].newest.get("inputs") or {}).get("dataset")
        return dataset["typical"] if dataset else None

    def gap(self, regions: Iterable[Region], rival: Rival) -> Estimate:
        """How much longer than its baseline a rival takes in these regions."""
        chosen = list(regions)
        return self.against_baseline(rival, lambda each: summed(chosen, each))

    def against_baseline(self, rival: Rival, times: Callable[[Rival], Times]) -> Estimate:
        found = difference(times(self.baselines[rival]), times(rival))
        return Estimate(found.value, None, None) if rival in self.apart else found

    def total_gap(self, rival: Rival) -> Estimate:
        """With the profiler off."""
        return self.against_baseline(rival, lambda each: each.plain_ms)

    def direction(self, rival: Rival) -> int:
        """1 if the rival is the slower, and -1 if its baseline is."""
        return 1 if self.total_gap(rival).value >= 0 else -1

    def types(self) -> list[list[Region]]:
        return grouped(self.regions[:-1], lambda region: region.operator_type)

    def loss(self, regions: Iterable[Region], rival: Rival) -> Estimate:
        """Return how much the slower of a rival and its baseline loses in these regions."""
        return self.gap(regions, rival).turned(self.direction(rival))

    def losses(self, rival: Rival) -> list[tuple[Estimate, list[Region]]]:
        """Return the operator type with the largest loss, and then the others with a clear one."""
        found = [(self.loss(some, rival), some) for some in self.types()]
        found = sorted((each for each in found if each[0].value > 0), key=lambda e: -e[0].value)
        return found[:1] + [
            (loss, some)
            for loss, some in found[1:]
            if loss.value >= _WORTH_NAMING * found[0][0].value and not loss.could_be_zero
        ]

    def confirmed_instead(self, rival: Rival) -> list[Region]:
        """Return the type with the largest confirmed loss, if a larger loss may be noise."""
        losses = self.losses(rival)
        return losses[1][1] if len(losses) > 1 and losses[0][0].could_be_zero else []

    def to_report(self) -> tuple[Region, list[Rival]] | None:
        """The region where the slower of two rivals loses most, and those two.

        A confirmed loss goes first. With nobody to compare, it is the region that takes longest.
        """
        placed = self.regions[:-1]
        gaps = [
            (self.loss([region], rival).value, region, [baseline, rival])
            for rival, baseline in self.baselines.items()
            for region in self.confirmed_instead(rival) or placed
        ] or [(level(r.ms[rival]).value, r, [rival]) for rival in self.rivals for r in placed]
        return max(gaps, key=lambda entry: entry[0])[1:] if gaps else None
