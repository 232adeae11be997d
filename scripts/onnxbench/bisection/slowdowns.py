"""Read from a summary how much slower one implementation is than its baseline."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from onnxbench.analysis import wording
from onnxbench.analysis.rows import Row
from onnxbench.report.summary import Summary
from onnxbench.runs.outline import Subject


@dataclass(frozen=True)
class Place:
    """What the rows of all commits have in common."""

    subject: Subject
    threads: int
    metric: str


@dataclass(frozen=True)
class Slowdown:
    """A cost over the baseline's, so that above 1 is worse for any metric."""

    place: Place
    ratio: float
    low: float
    high: float
    verdict: str

    def __str__(self) -> str:
        return f"{self.ratio:.2f}x ({wording.interval(self.low, self.high)})"

    @property
    def where(self) -> str:
        subject, threads = self.place.subject, wording.count(self.place.threads, "thread")
        return f"{subject.benchmark} {subject}, {threads}, {self.place.metric}"


def _place(row: Row) -> Place:
    return Place(row.subject, row.threads, row.metric)


def of(summary: Summary, name: str, metrics: Collection[str]) -> dict[Place, Slowdown]:
    """Return an implementation's slowdowns that have an interval and a verdict."""
    found = {}
    for row in summary.rows:
        ratio, low, high = row.ratio, row.ratio_low, row.ratio_high
        is_wanted = row.implementation == name and row.metric in metrics
        if is_wanted and ratio and low and high and row.verdict:
            if row.higher_is_better:
                ratio, low, high = 1 / ratio, 1 / high, 1 / low
            found[_place(row)] = Slowdown(_place(row), ratio, low, high, row.verdict)
    return found


def failure(summary: Summary, name: str, place: Place | None = None) -> str | None:
    """Say why it has no figure at that place, or else none at all."""
    rows = [r for r in summary.rows if r.implementation == name and place in (None, _place(r))]
    if rows and all(row.status != "ok" for row in rows):
        return f"{rows[0].status}: {rows[0].reason}"
    return None


def is_slow(found: Slowdown, ends: Slowdown, margin: float | None) -> bool | None:
    """Whether a commit has the slowdown of the two ends. None if its interval allows both.

    Without a margin it must have a third of it, so that a small drift does not take the blame.
    """
    if found.ratio > (1 + margin / 100 if margin else ends.ratio ** (1 / 3)):
        return True if found.low > 1 else None
    return False if found.high < ends.ratio else None
