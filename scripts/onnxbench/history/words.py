"""The sentences that the terminal and the page of a history share."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from onnxbench.analysis import titles, wording
from onnxbench.analysis.intervals import Ratio
from onnxbench.analysis.steps import RUNS_TO_CONFIRM
from onnxbench.history.changes import DRIFT, Change
from onnxbench.history.entry import Entry
from onnxbench.history.overview import Break, Jump, Overview
from onnxbench.history.traces import Point, Track

_STATUSES = {
    "unchecked": "gave outputs that could not be checked",
    "few_calls": "had too few calls for this percentile",
}


class Item(NamedTuple):
    """What is said of one row."""

    track: Track
    headline: str
    details: Sequence[str] = ()
    command: str | None = None


class Section(NamedTuple):
    title: str
    tone: str
    items: Sequence[Item]


def date(entry: Entry) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(entry.measured_at))


def name(entry: Entry) -> str:
    """Return a run's label, with a whole git hash cut short, and its date."""
    label = re.sub(r"\b([0-9a-f]{12})[0-9a-f]{28}\b", r"\1", entry.label)
    return label if date(entry) in label else f"{label} ({date(entry)})"


def cause(causes: Sequence[str]) -> str:
    return "; ".join(causes) or "nothing that the runs record"


def of_change(change: Change) -> Item:
    step, first = change.step, name(change.first.entry)
    verdict = "worse" if change.cost > 1 else "better"
    amount = wording.change(
        Ratio(step.ratio, step.low, step.high, verdict), change.track.scale.unit
    )
    if change.kind == DRIFT:
        runs = wording.count(step.latest - step.index + 1, "run")
        where = f"It drifted over {runs}, from {first} to {name(change.after.entry)}"
    else:
        where = f"The first run at the new level is {first}"
        if step.earliest < step.latest:
            where = (
                f"The first run at the new level is probably {first}. The change came after "
                f"{name(change.before.entry)} and no later than {name(change.after.entry)}"
            )
    details = [f"{where}.", f"What changed: {cause(change.causes)}."]
    headline = f"{amount}{', by slow drift' * (change.kind == DRIFT)}, {change.trace.basis}"
    return Item(change.track, headline, details, change.bisect_command)


def _of_jump(jump: Jump) -> Item:
    headline = (
        f"{wording.gap(jump.ratio, jump.track.scale.unit)} in the last run, {jump.trace.basis}"
    )
    return Item(jump.track, headline, [f"What changed: {cause(jump.causes)}."])


def _outcome(point: Point) -> str:
    status = point.reading.status
    return _STATUSES.get(status) or titles.status(status)


def of_break(broken: Break) -> Item:
    runs, since = wording.count(len(broken.points), "run"), name(broken.points[0].entry)
    return Item(
        broken.track, f"no figure in {runs}, since {since}; it {_outcome(broken.points[-1])}"
    )


def _of_unfollowed(track: Track) -> Item:
    return Item(
        track, "its figure reaches zero" if track.measured else f"it {_outcome(track.points[-1])}"
    )


def sections(overview: Overview) -> list[Section]:
    """Return the sections that have something to say, the most urgent first."""
    vanished = [
        Item(track, f"last seen in {name(overview.entries[track.last_run])}")
        for track in overview.vanished
    ]
    unconfirmed = f"Not confirmed yet, which takes at least {RUNS_TO_CONFIRM} runs"
    found = [
        Section("Regressions", "worse", list(map(of_change, overview.regressions))),
        Section("Now failing", "worse", list(map(of_break, overview.breaks))),
        Section(unconfirmed, "doubt", list(map(_of_jump, overview.jumps))),
        Section("No longer measured", "doubt", vanished),
        Section("Improvements", "better", list(map(of_change, overview.improvements))),
        Section("Regressions that were undone", "quiet", list(map(of_change, overview.undone))),
        Section("Not followed", "quiet", list(map(_of_unfollowed, overview.unfollowed))),
    ]
    return [section for section in found if section.items]


def outcome(overview: Overview) -> str:
    followed = [track for track in overview.tracks if track.is_followed]
    runs = wording.count(len(overview.entries), "run")
    extent = f"{len(followed):,} series over {runs}"
    traces = ([*track.absolute, *track.relative] for track in followed)
    short = sum(max(len(t.values) for t in own) < 2 * RUNS_TO_CONFIRM for own in traces)
    needs = f"A step needs {2 * RUNS_TO_CONFIRM} comparable runs"
    if short == len(followed):
        said = [f"The history has {extent}. {needs}, so none can be confirmed yet."]
    elif overview.regressions:
        said = [f"Found {wording.count(len(overview.regressions), 'regression')} in {extent}."]
    else:
        said = [f"No regression is confirmed in {extent}."]
    if 0 < short < len(followed):
        said.append(f"{needs}, and {short:,} series {'has' if short == 1 else 'have'} fewer.")
    if overview.breaks:
        said.append(f"The last run has no figure for {len(overview.breaks):,} series.")
    return " ".join(said)
