"""All that the terminal, the table and the page show of a history."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from onnxbench.analysis import steps
from onnxbench.analysis.steps import RUNS_TO_CONFIRM
from onnxbench.history import causes, changes, traces
from onnxbench.history.changes import Change
from onnxbench.history.entry import Entry
from onnxbench.history.store import Announcement
from onnxbench.history.traces import Point, Trace, Track

_BROKEN = "broken"


class Jump(NamedTuple):
    """The newest run is much worse than those before it, but too few runs have shown that."""

    track: Track
    trace: Trace
    ratio: float
    causes: list[str]


class Break(NamedTuple):
    """A row that had figures, and has had none in these last runs."""

    track: Track
    points: Sequence[Point]


class Overview:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = traces.in_order(entries)
        self.tracks = traces.tracks(self.entries)
        self._in_any_trace: dict[Track, list[Change]] = defaultdict(list)
        self.changes_of: dict[Track, list[Change]] = defaultdict(list)
        """A step that several kinds of machine show is here once, as the first showed it."""
        found = changes.find(self.tracks)
        for change in sorted(found, key=lambda each: (each.after.run, -each.before.run)):
            self._in_any_trace[change.track].append(change)
            if not any(map(change.repeats, self.changes_of[change.track])):
                self.changes_of[change.track].append(change)
        self.changes = [change for change in found if change in self.changes_of[change.track]]

    def is_undone(self, change: Change) -> bool:
        """Whether later improvements have taken back nine tenths of a slowdown."""
        later = (c for c in self._in_any_trace[change.track] if c.first.run > change.first.run)
        comparable = [
            c for c in later if c.trace is change.trace or c.trace.baseline or change.trace.baseline
        ]
        costs = (math.log(c.cost) for c in sorted(comparable, key=lambda c: c.first.run))
        size = math.log(change.cost)
        doubt = math.log(change.step.high / change.step.low) / 2
        left = min(itertools.accumulate(costs, initial=size))
        return size > 0 and left <= min(max(0.1 * size, doubt), 0.5 * size)

    @cached_property
    def regressions(self) -> list[Change]:
        return [each for each in self.changes if each.cost > 1 and not self.is_undone(each)]

    @cached_property
    def undone(self) -> list[Change]:
        return list(filter(self.is_undone, self.changes))

    @cached_property
    def improvements(self) -> list[Change]:
        return [change for change in reversed(self.changes) if change.cost < 1]

    def _jumps(self, track: Track) -> Iterator[Jump]:
        if not track.is_followed or (last := track.measured[-1]).run < len(self.entries) - 1:
            return
        has_other_work = causes.has_other_work(track.measured[-RUNS_TO_CONFIRM:][0], last)
        for trace in track.absolute if has_other_work else changes.leading(track):
            ratio = trace.points[-1] is last and steps.last_jump(trace.values, trace.steps)
            if ratio and (ratio > 1) == (track.scale.better == "lower"):
                yield Jump(
                    track, trace, ratio, causes.between(trace.points[-RUNS_TO_CONFIRM:][0], last)
                )

    @cached_property
    def jumps(self) -> list[Jump]:
        found = (jump for track in self.tracks for jump in self._jumps(track))
        return sorted(found, key=lambda jump: -abs(math.log(jump.ratio)))

    @cached_property
    def breaks(self) -> list[Break]:
        """A percentile of too few calls is a gap, but no failure."""
        found, vanished = [], set(self.vanished)
        for track in self.tracks:
            if track.measured and track not in vanished:
                later = (point for point in track.points if point.run > track.measured[-1].run)
                if failed := [point for point in later if point.reading.status != "few_calls"]:
                    found.append(Break(track, failed))
        return found

    @cached_property
    def vanished(self) -> list[Track]:
        """The rows that have been absent for longer than ever before. Jobs may take turns."""
        found = []
        for track in self.tracks:
            runs = [-1, *(point.run for point in track.points)][-4 * RUNS_TO_CONFIRM :]
            gaps = [later - earlier for earlier, later in itertools.pairwise(runs) if earlier >= 0]
            if track.measured and len(self.entries) - 1 - track.last_run >= max(gaps, default=1):
                found.append(track)
        return found

    @cached_property
    def unfollowed(self) -> list[Track]:
        return [track for track in self.tracks if not track.is_followed]

    def _announcement(self, change: Change) -> Announcement:
        """Later runs may yet move a step to a slightly earlier run."""
        since = change.trace.points[max(change.step.earliest - 1 - RUNS_TO_CONFIRM, 0)]
        times = (
            since.entry.measured_at,
            change.first.entry.measured_at,
            self.entries[-1].measured_at,
        )
        return Announcement(change.track.key, change.kind, *times)

    def _announced(self, track: Track, announcements: Sequence[Announcement]) -> Iterator[Change]:
        """An announcement stands for the nearest slowdown in each trace, and for no other.

        It also stands for a slowdown that began in the same run in another metric of its case.
        """
        for told in announcements:
            nearest, since, until = {}, told.since, told.until
            if told.key != track.key:
                since, until = math.nextafter(told.first, 0), told.first
            for change in sorted(
                self._in_any_trace[track],
                key=lambda c: (c.kind == told.kind, -abs(c.first.entry.measured_at - told.first)),
            ):
                begun, sure = change.before.entry.measured_at, change.after.entry.measured_at
                is_related = told.key == track.key or told.kind == change.kind
                if change.cost > 1 and is_related and begun < until and sure > since:
                    nearest[change.trace] = change
            yield from nearest.values()

    def news(self, announcements: Iterable[Announcement]) -> dict[Announcement, Change | Break]:
        """Return the confirmed slowdowns and failures that have not been announced."""
        known, of_changes = set(), defaultdict(list)
        for told in announcements:
            if told.kind == _BROKEN:
                known.add((told.key, told.since))
            else:
                of_changes[told.key._replace(metric="")].append(told)
        found: dict[Announcement, Change | Break] = {}
        for change in self.regressions:
            of_case = of_changes[change.track.key._replace(metric="")]
            if change not in self._announced(change.track, of_case):
                found[self._announcement(change)] = change
        for each in self.breaks:
            key, since = each.track.key, each.track.measured[-1].entry.measured_at
            if len(each.points) >= RUNS_TO_CONFIRM and (key, since) not in known:
                first, until = each.points[0].entry.measured_at, self.entries[-1].measured_at
                found[Announcement(key, _BROKEN, since, first, until)] = each
        return found
