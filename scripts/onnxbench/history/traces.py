"""Follow each row through the runs: its ratio to an unchanged baseline, and its own figure."""

from __future__ import annotations

import bisect
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from onnxbench.analysis import intervals, steps, titles, wording
from onnxbench.analysis.steps import RUNS_TO_CONFIRM, Step
from onnxbench.history.entry import Entry, Key, Library, Reading, Scale
from onnxbench.runs.outline import Subject


class Point(NamedTuple):
    """A row in the run with this index, oldest first."""

    run: int
    entry: Entry
    reading: Reading

    @property
    def library(self) -> Library:
        return self.entry.libraries[self.reading.key.implementation]


@dataclass(frozen=True, eq=False)
class Trace:
    """Values that can be compared: ratios to one build, or figures from one kind of machine."""

    points: Sequence[Point]
    values: Sequence[float]
    baseline: Key | None = None
    is_adjusted: bool = False
    """Whether the ratios from some machines were scaled to those of the most frequent one."""

    @cached_property
    def runs(self) -> list[int]:
        return [point.run for point in self.points]

    @cached_property
    def steps(self) -> list[Step]:
        return steps.find_steps(self.values)

    def position(self, run: int) -> int:
        """Return the index of its first point in or after that run."""
        return bisect.bisect_left(self.runs, run)

    @property
    def basis(self) -> str:
        last = self.points[-1]
        if not self.baseline:
            return f"on {last.entry.machines[last.reading.machine].name}"
        name = self.baseline.implementation
        return f"relative to {name} {last.entry.libraries[name].version}".rstrip()


@dataclass(frozen=True, eq=False)
class Track:
    """One row in all runs."""

    key: Key
    scale: Scale
    points: Sequence[Point]
    """One for each time that it was measured afresh, whatever came of that."""
    last_run: int
    """The last run that had it, even if only with reused samples."""

    @cached_property
    def measured(self) -> list[Point]:
        return [point for point in self.points if point.reading.status == "ok"]

    @cached_property
    def title(self) -> str:
        key, last = self.key, (self.measured or self.points)[-1]
        case = str(Subject(key.benchmark, key.workload, key.variant, key.size))
        if work := last.entry.works.get(last.reading.work):
            case = work.title
        if (metric := titles.metric(key.benchmark, key.metric)) == key.metric:
            metric = f"{key.benchmark} {metric}"
        return f"{key.implementation} on {case}, {metric}, {wording.count(key.threads, 'thread')}"

    @cached_property
    def is_followed(self) -> bool:
        """A figure that reaches zero has no ratios."""
        return min((point.reading.value or 0 for point in self.measured), default=0) > 0

    @cached_property
    def absolute(self) -> list[Trace]:
        groups = defaultdict(list)
        for point in self.measured if self.is_followed else ():
            groups[point.reading.machine].append(point)
        return [Trace(own, [p.reading.value or 0 for p in own]) for own in groups.values()]

    @cached_property
    def relative(self) -> list[Trace]:
        """One for each build of the baseline that lasted long enough to show a step."""
        groups = defaultdict(list)
        for point in self.measured if self.is_followed else ():
            if point.reading.ratio and (baseline := point.reading.baseline):
                library = point.entry.libraries[baseline[0]]
                groups[*baseline, library.version, library.build].append(point)
        return [
            _ratios(own, self.key._replace(implementation=name, threads=threads))
            for (name, threads, _, _), own in groups.items()
            if len(own) >= min(2 * RUNS_TO_CONFIRM, len(self.measured))
        ]


def _ratios(points: list[Point], baseline: Key) -> Trace:
    """Two libraries' ratio can depend on the CPU. Runs on alternating machines show by how much."""
    machines = [point.reading.machine for point in points]
    values = [point.reading.ratio or 0 for point in points]
    usual, shifts = Counter(machines).most_common(1)[0][0], defaultdict(list)
    for (first, before), (second, after) in itertools.pairwise(zip(machines, values, strict=True)):
        if first == usual != second:
            shifts[second].append(after / before)
        elif second == usual != first:
            shifts[first].append(before / after)
    factors = {}
    for machine, seen in shifts.items():
        low, high = intervals.median_interval(seen)
        if low and high and not low <= 1 <= high:
            factors[machine] = sorted(seen)[len(seen) // 2]
    values = [value / factors.get(m, 1) for m, value in zip(machines, values, strict=True)]
    return Trace(points, values, baseline, bool(factors))


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    """Sort by the time of measuring. Of two entries with the very same samples, one is kept."""
    ordered = sorted(entries, key=lambda entry: entry.measured_at)
    kept: list[Entry] = []
    for _, same_time in itertools.groupby(ordered, lambda entry: entry.measured_at):
        kept += {tuple(entry.readings): entry for entry in same_time}.values()
    return kept


def tracks(entries: Sequence[Entry]) -> list[Track]:
    """`entries` are in order. A sample counts once, in the first run that has it."""
    found: dict[tuple[Key, str, str], dict[object, Point]] = defaultdict(dict)
    last_runs = {}
    for run, entry in enumerate(entries):
        for reading in entry.readings:
            scale = entry.scales[reading.key.benchmark][reading.key.metric]
            own = found[reading.key, scale.unit, scale.better]
            own.setdefault(reading.sample or run, Point(run, entry, reading))
            last_runs[reading.key] = run
    return [
        Track(key, Scale(unit, better), list(points.values()), last_runs[key])
        for (key, unit, better), points in found.items()
    ]
