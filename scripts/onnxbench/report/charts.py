"""The page's own bar charts. They are HTML, so they fit any screen and follow its colours."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from onnxbench.analysis import wording
from onnxbench.analysis.rows import Results, Row
from onnxbench.report import headlines, prose, style
from onnxbench.runs import optimizer

_MOST_BARS = 24
_SHARES_AN_AXIS_WITHIN = 5
_ROUND_ENDS = (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10)


@dataclass(frozen=True)
class Case:
    title: str
    rows: Sequence[Row]
    end: float
    """The value at the right end of its axis."""


@dataclass(frozen=True)
class Chart:
    title: str
    cases: Sequence[Case]
    better: str
    has_threads: bool
    """Whether the thread count tells its bars apart."""
    is_secondary: bool
    """Whether it shows the runtimes with their optimizers off, as few people run them."""


def ends(row: Row) -> tuple[float, float]:
    """Return the two ends of a row's error bar."""
    below, above = style.reach(row)
    return row.median - below, row.median + above


def _axis_end(rows: Sequence[Row]) -> float:
    largest = max((max(ends(row)[1], row.figure) for row in rows if row.values), default=0)
    if largest <= 0:
        return 1
    power: float = 10.0 ** math.floor(math.log10(largest))
    return next((end * power for end in _ROUND_ENDS if end * power >= largest), largest)


def note(charts: Sequence[Chart]) -> str:
    """Say how to read these charts."""
    rows = [row for chart in charts for case in chart.cases for row in case.rows if row.values]
    has_intervals = all(row.interval[0] is not None for row in rows)
    spread = "its 95% confidence interval" if has_intervals else "the range of the samples"
    said = f"A bar is the median, and the thin line is {spread}."
    if baselines := wording.listing(row.baseline_name or "" for row in rows if row.result):
        said += f" Ratios are against the baseline, {baselines}, with 95% intervals in brackets."
    if any(wording.number(row.figure) != wording.number(row.median) for row in rows):
        said += f" {prose.PAIRED}"
    return said


def _chart(rows: Sequence[Row], contests: Sequence[Sequence[Row]]) -> Chart:
    has_optimized = any(row.optimizer == optimizer.ON for each in contests for row in each)
    cases = headlines.by_subject(rows)
    own = {subject: _axis_end(some) for subject, some in cases.items()}
    if max(own.values()) <= _SHARES_AN_AXIS_WITHIN * min(own.values()):
        own = dict.fromkeys(own, max(own.values()))
    return Chart(
        headlines.of_contest(rows, contests),
        [Case(subject.title, some, own[subject]) for subject, some in cases.items()],
        rows[0].described.better,
        any(row.threads > 1 for row in rows),
        has_optimized and any(row.optimizer == optimizer.OFF for row in rows),
    )


def of(results: Results) -> list[Chart]:
    """Return a chart for each headline metric, and one of memory if there would be only one.

    There are none if bars would not do: in a benchmark that ranks nothing, or with many cases.
    """
    rows = results.rows if results.plan.ranked else []
    contests = headlines.contests(row for row in rows if row.metric in results.plan.headline)
    if any(len(own) > _MOST_BARS for own in contests):
        return []
    found = [_chart(own, contests) for own in contests]
    if sum(not each.is_secondary for each in found) == 1 and contests[0][0].metric != "peak_rss":
        memory = headlines.contests(row for row in rows if row.metric == "peak_rss")
        found += [_chart(own, memory) for own in memory]
    return found
