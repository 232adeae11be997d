"""Decide which steps and drifts of a row's traces are changes of the row itself.

A ratio to an unchanged baseline is believed where there is one, since it cancels the machine. It
also cancels a change of the work, so there the row's own figure is believed.
"""

from __future__ import annotations

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from onnxbench.analysis import steps
from onnxbench.analysis.steps import RUNS_TO_CONFIRM, Step
from onnxbench.history import causes
from onnxbench.history.entry import Key
from onnxbench.history.traces import Point, Trace, Track

STEP, DRIFT = "step", "drift"
_NEARBY = 10


@dataclass(frozen=True, eq=False)
class Change:
    track: Track
    trace: Trace
    step: Step
    kind: str = STEP

    @property
    def first(self) -> Point:
        return self.trace.points[self.step.index]

    @property
    def before(self) -> Point:
        """The last run that is surely at the old level."""
        return self.trace.points[self.step.earliest - 1]

    @property
    def after(self) -> Point:
        """The first run that is surely at the new level."""
        return self.trace.points[self.step.latest]

    @property
    def cost(self) -> float:
        """The ratio, turned so that more is worse."""
        return self.step.ratio if self.track.scale.better == "lower" else 1 / self.step.ratio

    @cached_property
    def causes(self) -> list[str]:
        return causes.between(self.before, self.after)

    @property
    def bisect_command(self) -> str | None:
        is_wanted = self.kind == STEP and self.cost > 1
        return causes.bisect_command(self.before, self.after) if is_wanted else None

    @property
    def has_other_work(self) -> bool:
        return causes.has_other_work(self.before, self.after)

    @property
    def has_other_build(self) -> bool:
        return causes.has_other_build(self.before, self.after)

    def coincides_with(self, others: Sequence[Change]) -> bool:
        return any(o.before.run < self.after.run and self.before.run < o.after.run for o in others)

    def repeats(self, other: Change) -> bool:
        """Whether another trace of its row shows a change of this kind and size at this time."""
        is_as_large = 0.8 < math.log(self.cost) / math.log(other.cost) < 1.25
        is_alike = self.trace is not other.trace and self.kind == other.kind and is_as_large
        return is_alike and self.coincides_with([other])

    def is_seen_by(self, trace: Trace) -> bool:
        """Whether that trace has enough of the runs on both sides to have shown this step."""
        runs, index, known = self.trace.runs, self.step.index, set(trace.runs)
        sides = runs[index - RUNS_TO_CONFIRM : index], runs[index : index + RUNS_TO_CONFIRM]
        position = trace.position(self.first.run)
        has_room = RUNS_TO_CONFIRM <= position <= len(known) - RUNS_TO_CONFIRM
        return has_room and all(len(known.intersection(side)) >= 2 for side in sides)


def _steps(track: Track, traces: Sequence[Trace]) -> list[Change]:
    return [Change(track, trace, step) for trace in traces for step in trace.steps]


def _moved_along(change: Change, follower: Trace) -> bool:
    """Whether a row moved with its baseline, so that its ratio did not undo the baseline's step."""
    position = follower.position(change.first.run)
    before = follower.values[max(position - _NEARBY, 0) : position]
    after = follower.values[position : position + _NEARBY]
    own = statistics.median(after) / statistics.median(before) * change.step.ratio
    return math.log(own) / math.log(change.step.ratio) > 0.5


def _own_steps(track: Track, followers: Sequence[Trace]) -> Iterator[Change]:
    """Yield the steps of a row's own figure that neither a ratio nor the machine explains."""
    for change in _steps(track, track.absolute):
        is_told_by_ratio = any(map(change.is_seen_by, track.relative))
        is_the_machine = not change.has_other_build and any(
            change.is_seen_by(follower) and _moved_along(change, follower) for follower in followers
        )
        if change.has_other_work or not (is_told_by_ratio or is_the_machine):
            yield change


def _relative_steps(track: Track, own: dict[Key, list[Change]]) -> Iterator[Change]:
    """Yield the steps of a row's ratio, unless it was the baseline that moved."""
    for change in _steps(track, track.relative):
        of_baseline = own.get(change.trace.baseline or track.key, [])
        is_the_baseline = change.coincides_with(of_baseline)
        if change.has_other_build and not change.has_other_work:
            is_the_baseline = False
        if not is_the_baseline and not change.coincides_with(own[track.key]):
            yield change


def leading(track: Track) -> list[Trace]:
    """Return the traces that tell best where a row is heading."""
    if track.relative:
        latest = max(track.relative, key=lambda trace: trace.runs[-1])
        if latest.runs[-1] >= track.measured[-RUNS_TO_CONFIRM:][0].run:
            return [latest]
    return track.absolute


def _drifts(track: Track, followers: Sequence[Trace]) -> Iterator[Change]:
    """An unchanged baseline drifts with the machine, and so does a row whose ratio is steady."""
    ratios = [*track.relative, *followers]
    for trace in [*track.relative, *track.absolute]:
        if step := steps.find_drift(trace.values, trace.steps):
            runs = set(trace.runs[step.index :])
            covered = max((len(runs.intersection(each.runs)) for each in ratios), default=0)
            if trace.baseline or covered < 0.75 * len(runs):
                yield Change(track, trace, step, DRIFT)


def find(tracks: Sequence[Track]) -> list[Change]:
    """Return all changes, the largest slowdown first."""
    followers = defaultdict(list)
    for trace in (trace for track in tracks for trace in track.relative):
        followers[trace.baseline].append(trace)
    own: dict[Key, list[Change]] = defaultdict(list)
    for track in tracks:
        own[track.key] += _own_steps(track, followers[track.key])
    found = [change for changes in own.values() for change in changes]
    for track in tracks:
        found += [*_relative_steps(track, own), *_drifts(track, followers[track.key])]
    return sorted(found, key=lambda change: (-change.cost, change.track.key, change.first.run))
