"""A row of the summary: one series with its interval, ratio, verdict and flags."""

from __future__ import annotations

import statistics
from typing import TYPE_CHECKING, cast

from onnxbench.analysis import flags, intervals, versions
from onnxbench.analysis import series as each
from onnxbench.analysis.series import LABEL, Series
from onnxbench.contracts.manifest import Draft
from onnxbench.contracts.summary import Figures, Judgement, Row
from onnxbench.records import FLOOR

if TYPE_CHECKING:
    from onnxbench.definition import AnyDefinition

COLUMNS = (
    *LABEL,
    *("implementation", "version", "threads", "metric", "unit", "status", "reason", "samples"),
    *("median", "ci_low", "ci_high", "baseline", "ratio", "ratio_low", "ratio_high", "verdict"),
    *("floor_ratio", "flags", "baseline_threads", "samples_needed", "max_error"),
    *("speedup_over", "speedup", "speedup_low", "speedup_high"),
)
SPREAD_COLUMNS = ("mean", "min", "max", "stdev")


def figures(series: Series) -> Figures:
    values = list(series.values.values())
    low, high = intervals.median_interval(values)
    checks = [check for record in series.records for check in record.get("checks", {}).values()]
    errors = [error for check in checks if (error := check.get("max_error")) is not None]
    return {
        "median": series.median,
        "ci_low": low,
        "ci_high": high,
        "mean": statistics.fmean(values),
        "min": min(values),
        "max": max(values),
        "stdev": statistics.stdev(values) if len(values) > 1 else None,
        "max_error": max(errors, default=None),
        "model_bytes": series.records[-1].get("model_bytes"),
    }


def _against(series: Series, baseline: Series, raised: list[str]) -> Judgement:
    named: Judgement = {"baseline": baseline.implementation, "baseline_threads": baseline.threads}
    if baseline is series:
        return {**named, "ratio": 1.0}
    if not each.are_alike(baseline, series):
        raised += ["not_pooled"] if baseline.values else []
        return named
    result, apart = each.compare(baseline, series), each.are_apart(baseline, series)
    pythons = {s.records[-1].get("python", "").rpartition(".")[0] for s in (baseline, series)}
    raised += ["apart"] * apart + ["lazy"] * baseline.lazy + ["other_python"] * (len(pythons) > 1)
    raised += ["few_calls"] * baseline.has_few_calls
    return {
        **named,
        "ratio": result.ratio,
        "ratio_low": result.low,
        "ratio_high": result.high,
        "verdict": result.verdict,
        "samples_needed": intervals.rounds_to_settle(
            result, len(series.values), series.drift if apart else 1.0
        ),
    }


def _speedup(series: Series, among: list[Series], manifest: Draft) -> Judgement:
    """How many times faster it is than the library that it accelerates."""
    facts = manifest["implementations"].get(series.implementation)
    plain = facts["accelerates"] if facts else None
    other = each.counterpart(series, among, plain)
    if not other or series.is_memory or not each.are_alike(other, series):
        return {}
    result = each.compare(other, series)
    ratio, low, high, _ = result if series.higher_is_better else result.inverted()
    return {"speedup_over": plain, "speedup": ratio, "speedup_low": low, "speedup_high": high}


def cell(row: Row, column: str) -> object:
    """The value in a column of the tables, be it a common one or its benchmark's."""
    return row[column] if column in row else row["more"].get(column)  # type: ignore[literal-required]


def row(
    series: Series,
    among: list[Series],
    manifest: Draft,
    overlapped: set[int],
    benchmark: AnyDefinition,
) -> Row:
    """`among` holds the series of the same comparison."""
    empty = dict.fromkeys((*COLUMNS, *SPREAD_COLUMNS, "model_bytes"))
    made = cast(Row, empty | dict(zip(LABEL, series.label, strict=True)))
    made |= {
        "implementation": series.implementation,
        "version": next((r["version"] for r in reversed(series.records) if r.get("version")), ""),
        "role": series.role,
        "threads": series.threads,
        "metric": series.metric,
        "unit": series.described["unit"],
        "status": series.status,
        "reason": series.reason,
        "lazy": series.lazy,
        "samples": len(series.records),
        "more": series.parameters,
    }
    raised = flags.of(series, overlapped)
    if series.values:
        made = {**made, **figures(series), "more": {**made["more"], **benchmark.columns(series)}}
        raised += benchmark.raised(series)
    if series.values and benchmark.ranked:
        made = {**made, **_speedup(series, among, manifest)}
        made["more"] = {**made["more"], **versions.columns(series, among, manifest)}
        baselines = manifest["benchmarks"][series.benchmark]["baselines"]
        if baseline := each.baseline_of(series, among, baselines):
            made = {**made, **_against(series, baseline, raised)}
        floor = each.counterpart(series, among, FLOOR)
        if floor and floor is not series and each.are_alike(floor, series):
            made["floor_ratio"] = series.median / floor.median
    made["flags"] = [flag for flag in dict.fromkeys([*flags.ADVICE, *raised]) if flag in raised]
    made["doubts"] = flags.doubts(made["flags"], series, among)
    return made
