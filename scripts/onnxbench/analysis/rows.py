"""A row of the summary: a series with its interval, ratio, verdict and flags."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from onnxbench.analysis import comparing, flags, intervals, wording
from onnxbench.analysis.intervals import Ratio
from onnxbench.contracts.case import Parameters
from onnxbench.records import FLOOR
from onnxbench.runs import optimizer
from onnxbench.runs.moments import Moment
from onnxbench.runs.outline import BenchmarkPlan, Outline
from onnxbench.runs.run import Run
from onnxbench.runs.series import Series


def figure_beside(series: Series, baseline: Series, ratio: float) -> float:
    """Return the value to print for a series, beside its baseline's median and their ratio.

    A ratio is taken round by round, which cancels the machine's drift. Where the two medians tell
    another story, the value is the baseline's median times that ratio.
    """
    if wording.gap(series.median / baseline.median, "") == wording.gap(ratio, ""):
        return series.median
    return baseline.median * ratio


class RowHooks(Protocol):
    """What a benchmark adds to its rows. `Definition` describes both methods."""

    def columns(self, series: Series) -> Parameters: ...

    def raised(self, series: Series) -> Iterable[str]: ...


@dataclass(frozen=True)
class Against:
    """A row over another series, in the metric's own unit."""

    other: Series
    result: Ratio


@dataclass(frozen=True, eq=False, kw_only=True)
class Row(Series):
    baseline: Series | None = None
    ratio: float | None = None
    """This row over its baseline. The baseline's own row has 1."""
    ratio_low: float | None = None
    ratio_high: float | None = None
    verdict: str | None = None
    samples_needed: int | None = None
    floor_ratio: float | None = None
    unaccelerated: Against | None = None
    """An accelerated library against its plain one."""
    previous: Against | None = None
    """A release against the one before it."""
    flags: Sequence[str] = ()
    doubts: Sequence[str] = ()
    """The flags that could change a conclusion."""
    more: Parameters = dataclasses.field(default_factory=dict)
    """The columns that its benchmark adds."""

    @property
    def is_baseline(self) -> bool:
        return self.baseline_name == self.implementation

    @property
    def baseline_name(self) -> str | None:
        return self.baseline.implementation if self.baseline else None

    @property
    def baseline_threads(self) -> int | None:
        return self.baseline.threads if self.baseline else None

    @property
    def is_headline(self) -> bool:
        """Whether it has a figure in one of the metrics that conclusions are drawn from."""
        return self.status == "ok" and self.metric in self.plan.headline

    @property
    def result(self) -> Ratio | None:
        """Its ratio to its baseline, with interval and verdict. The baseline's own row has none."""
        if self.ratio is None or self.is_baseline:
            return None
        return Ratio(self.ratio, self.ratio_low, self.ratio_high, self.verdict)

    @property
    def figure(self) -> float:
        """The value to print beside its ratio. It is the median, unless that would disagree."""
        if self.baseline and (result := self.result):
            return figure_beside(self, self.baseline, result.ratio)
        return self.median

    @cached_property
    def interval(self) -> tuple[float | None, float | None]:
        """The confidence interval of its median."""
        return intervals.median_interval(list(self.values.values()))

    @property
    def max_error(self) -> float | None:
        checks = (check for record in self.records for check in record.get("checks", {}).values())
        errors = [error for check in checks if (error := check.get("max_error")) is not None]
        return max(errors) if errors and self.values else None

    @property
    def model_bytes(self) -> int | None:
        return self.newest.get("model_bytes") if self.values else None

    @property
    def speedup(self) -> Ratio | None:
        """How many times as fast it is as the library that it accelerates."""
        if not self.unaccelerated:
            return None
        result = self.unaccelerated.result
        return result if self.higher_is_better else result.inverted()


Comparisons = Sequence[Sequence[Row]]
"""The rows of each comparison."""


@dataclass(frozen=True, eq=False)
class Results:
    """What one benchmark measured. Its findings and outputs are made from this."""

    run: Run
    plan: BenchmarkPlan
    comparisons: Comparisons

    @cached_property
    def rows(self) -> list[Row]:
        return [row for among in self.comparisons for row in among]


def previous_release(
    series: Series, among: Sequence[comparing.S], releases: Mapping[str, Sequence[str]]
) -> comparing.S | None:
    """Return the nearest earlier release in its series that has a figure."""
    for names in releases.values():
        if series.implementation in names:
            for name in reversed(names[: names.index(series.implementation)]):
                other = comparing.counterpart(series, among, name)
                if other and comparing.are_alike(other, series):
                    return other
    return None


def _against(series: Series, other: Series | None) -> Against | None:
    if other and comparing.are_alike(other, series):
        return Against(other, comparing.compare(other, series))
    return None


def _flags_of_pair(series: Series, baseline: Series) -> list[str]:
    if not comparing.are_alike(baseline, series):
        return ["not_pooled"] if comparing.are_alike(baseline, baseline) else []
    pythons = {each.newest.get("python", "").rpartition(".")[0] for each in (baseline, series)}
    raised = {
        "apart": comparing.are_apart(baseline, series),
        "lazy": baseline.lazy,
        "other_python": len(pythons) > 1,
        "few_calls": baseline.has_few_calls,
    }
    return [flag for flag, is_raised in raised.items() if is_raised]


def _judged(row: Row, series: Series, among: Sequence[Series], outline: Outline) -> Row:
    baseline = comparing.baseline_of(series, among)
    if (
        baseline
        and baseline.values
        and not optimizer.are_alike(baseline.optimizer, series.optimizer)
    ):
        baseline, row = None, dataclasses.replace(row, flags=[*row.flags, "unlike_optimizer"])
    floor = comparing.counterpart(series, among, FLOOR)
    plain = comparing.counterpart(series, among, outline.accelerates.get(series.implementation))
    has_floor = floor and floor is not series and comparing.are_alike(floor, series)
    row = dataclasses.replace(
        row,
        baseline=baseline,
        ratio=1.0 if baseline is series else None,
        floor_ratio=series.median / floor.median if floor and has_floor else None,
        unaccelerated=None if series.is_memory else _against(series, plain),
        previous=_against(series, previous_release(series, among, outline.releases)),
    )
    if baseline is None or baseline is series:
        return row
    row = dataclasses.replace(row, flags=[*row.flags, *_flags_of_pair(series, baseline)])
    if not (against := _against(series, baseline)):
        return row
    ratio, low, high, verdict = against.result
    widened_by = comparing.drift(series) if "apart" in row.flags else 1.0
    needed = intervals.rounds_to_settle(against.result, len(series.values), widened_by)
    return dataclasses.replace(
        row, ratio=ratio, ratio_low=low, ratio_high=high, verdict=verdict, samples_needed=needed
    )


def _row(
    series: Series, among: Sequence[Series], run: Run, overlapped: Set[Moment], hooks: RowHooks
) -> Row:
    own = {field.name: getattr(series, field.name) for field in dataclasses.fields(series)}
    if not series.values:
        return Row(**own, more=series.subject.parameters)
    row = Row(
        **own,
        flags=[*flags.of(series, overlapped), *hooks.raised(series)],
        more={**series.subject.parameters, **hooks.columns(series)},
    )
    if series.plan.ranked:
        row = _judged(row, series, among, run.outline)
    raised = [flag for flag in dict.fromkeys([*flags.ADVICE, *row.flags]) if flag in row.flags]
    return dataclasses.replace(row, flags=raised, doubts=flags.doubts(raised, series, among))


def results(run: Run, benchmark: str, hooks: RowHooks) -> Results:
    overlapped = flags.overlapping(run.records.values(), run.manifest["job_spans"])
    comparisons = [
        [_row(series, among, run, overlapped, hooks) for series in among]
        for among in run.comparisons
        if among[0].plan.name == benchmark
    ]
    return Results(run, run.outline.benchmarks[benchmark], comparisons)
