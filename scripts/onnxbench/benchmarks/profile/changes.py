"""Name the operator types in which a later file of a model takes longer than the first.

Two files have different graphs, so their regions cannot be lined up. Their operator types can.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from onnxbench.analysis import comparing, eligibility, wording
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.wording import number
from onnxbench.benchmarks.profile import regions, sentences
from onnxbench.benchmarks.profile.regions import Estimate, LineUp, Region, Rival, Times

QUESTION = "Which operator types gained or lost time?"
K = TypeVar("K")
_MOST_TYPES = 4
_LEAST_COMMON = 0.5
"""The share of the call that both files must have in common for their drift to be told."""
_WORTH_NAMING = 0.1
"""As a share of the largest change."""


class Change(NamedTuple):
    operator_type: str
    ms: Estimate
    """The later file's time in this type, less the first file's."""
    before: int
    after: int
    """How many kernels, or groups of fused nodes, each file has of it."""

    def __str__(self) -> str:
        said = f"{self.operator_type}, {_with_interval(self.ms)}"
        if self.before == self.after:
            return said
        return f"{said}, in {wording.count(self.after, 'place')} where there were {self.before}"


def _with_interval(gap: Estimate) -> str:
    said = f"{number(abs(gap.value))} ms {'more' if gap.value > 0 else 'less'}"
    if gap.low is None or gap.high is None:
        return said
    low, high = (gap.low, gap.high) if gap.value > 0 else (-gap.high, -gap.low)
    return f"{said} ({wording.interval(low, high)} ms)"


def _grouped(rival: Rival, key: Callable[[Region], K]) -> dict[K, list[Region]]:
    """Its own regions are used, since lining it up with other runtimes would merge them."""
    return {key(part[0]): part for part in regions.grouped(regions.line_up([rival])[:-1], key)}


def _luck(first: Rival, later: Rival) -> Times:
    """Return, for each round, how much slower the later file ran the work that both files have.

    That is the machine's drift, unless it goes the same way in all rounds, which gives none.
    """
    before, after = (_grouped(r, lambda each: (each.operators, each.shape)) for r in (first, later))
    common, factors = before.keys() & after.keys(), {}
    theirs = regions.summed((region for key in common for region in before[key]), first)
    ours = [(regions.summed(after[k], later), len(before[k]) / len(after[k])) for k in common]
    for round_ in theirs.keys() & later.tables.keys():
        ours_ms = sum(times[round_] * weight for times, weight in ours)
        if ours_ms and theirs[round_] > _LEAST_COMMON * first.profiled_ms[round_]:
            factors[round_] = ours_ms / theirs[round_]
    is_drift = min(factors.values(), default=1) < 1 < max(factors.values(), default=1)
    return factors if is_drift else {}


def changes(first: Rival, later: Rival) -> list[Change]:
    """Return the change in each operator type, the largest gain in time first."""
    before, after = (_grouped(each, lambda region: region.operator_type) for each in (first, later))
    luck, found = _luck(first, later), []
    for name in before | after:
        theirs, ours = before.get(name, []), after.get(name, [])
        ours_ms = {r: ms / luck.get(r, 1) for r, ms in regions.summed(ours, later).items()}
        gap = regions.difference(regions.summed(theirs, first), ours_ms)
        found.append(Change(name, gap, len(theirs), len(ours)))
    return sorted(found, key=lambda change: -change.ms.value)


def _named(found: list[Change]) -> list[Change]:
    """Keep the largest changes that lie beyond the noise, or that a change in number explains."""
    sure = [c for c in found if not c.ms.could_be_zero or (c.after - c.before) * c.ms.value > 0]
    least = _WORTH_NAMING * max((abs(each.ms.value) for each in sure), default=0)
    return [each for each in sure if abs(each.ms.value) >= least][:_MOST_TYPES]


def _where(first: Rival, later: Rival) -> str:
    found = changes(first, later)
    gained = _named([each for each in found if each.ms.value > 0])
    saved = _named([each for each in reversed(found) if each.ms.value < 0])
    said = "No operator type clearly gained time."
    if gained:
        said = f"These operator types gained time: {'; '.join(map(str, gained))}."
    elif found and found[0].ms.value > 0:
        said += f" The nearest is {found[0]}; more --samples would tell."
    if saved:
        said += f" These take less: {'; '.join(map(str, saved))}."
    return said


def _finding(first: LineUp, theirs: Rival, later: LineUp, ours: Rival) -> Finding:
    total = regions.difference(theirs.plain_ms, ours.plain_ms)
    before, after = (number(regions.level(each.plain_ms).value) for each in (theirs, ours))
    text = (
        f"On {ours.implementation} with {wording.count(ours.threads, 'thread')}, "
        f"{later.subject.title} takes {after} ms where {first.subject.name} takes {before} ms, "
        f"which is {'no clear difference: ' if total.could_be_zero else ''}"
        f"{_with_interval(total)}. {_where(theirs, ours)}"
    )
    if comparing.are_apart(first.rows[0], later.rows[0]):
        text += " The files were measured at different times; run with --together."
    if doubts := [*sentences.doubts(first, theirs), *sentences.doubts(later, ours)]:
        text += f" Do not trust this split: {wording.listing(doubts)}."
    return Finding(QUESTION, text, [*first.rows, *later.rows], is_decision=True)


def findings(found: Sequence[LineUp]) -> Iterator[Finding]:
    """Yield one for each later file, size, runtime and thread count."""
    by_place = {(each.subject.group, each.subject.workload): each for each in found}
    for later in found:
        first = by_place.get((later.subject.group, eligibility.original_of(later.rows[0]) or ""))
        if first is None:
            continue
        same = {(rival.implementation, rival.threads): rival for rival in first.rivals}
        for ours in later.rivals:
            if theirs := same.get((ours.implementation, ours.threads)):
                yield _finding(first, theirs, later, ours)
