"""A row of the summary: one series with its interval, ratio, verdict and flags."""

from __future__ import annotations

import statistics

from onnxbench.analysis import flags, intervals
from onnxbench.analysis import series as each
from onnxbench.analysis.series import LABEL, Series
from onnxbench.records import FLOOR, Json

COLUMNS = (
    *LABEL,
    *("implementation", "version", "threads", "metric", "unit", "status", "reason", "samples"),
    *("median", "ci_low", "ci_high", "baseline", "ratio", "ratio_low", "ratio_high", "verdict"),
    *("floor_ratio", "flags", "baseline_threads", "samples_needed", "max_error"),
    *("speedup_over", "speedup", "speedup_low", "speedup_high"),
)
SPREAD_COLUMNS = ("mean", "min", "max", "stdev")


def figures(series: Series) -> Json:
    values = list(series.values.values())
    low, high = intervals.median_interval(values)
    checks = [check for record in series.records for check in record.get("checks", {}).values()]
    errors = [check["max_error"] for check in checks if check.get("max_error") is not None]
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


def _against(series: Series, baseline: Series, raised: list[str]) -> Json:
    named = {"baseline": baseline.implementation, "baseline_threads": baseline.threads}
    if baseline is series:
        return {**named, "ratio": 1.0}
    if not each.are_alike(baseline, series):
        raised += ["not_pooled"] if baseline.values else []
        return named
    result, apart = each.compare(baseline, series), each.are_apart(baseline, series)
    pythons = {s.records[-1].get("python", "").rpartition(".")[0] for s in (baseline, series)}
    raised += ["apart"] * apart + ["lazy"] * baseline.lazy + ["other_python"] * (len(pythons) > 1)
    return {
        **named,
        **dict(zip(("ratio", "ratio_low", "ratio_high", "verdict"), result, strict=True)),
        "samples_needed": intervals.rounds_to_settle(
            result, len(series.values), series.drift if apart else 1.0
        ),
    }


def _speedup(series: Series, among: list[Series], manifest: Json) -> Json:
    """How many times faster it is than the library that it accelerates."""
    plain = manifest["implementations"].get(series.implementation, {}).get("accelerates")
    other = each.counterpart(series, among, plain)
    if not other or series.is_memory or not each.are_alike(other, series):
        return {}
    result = each.compare(other, series)
    ratio, low, high, _ = result if series.higher_is_better else result.inverted()
    return {"speedup_over": plain, "speedup": ratio, "speedup_low": low, "speedup_high": high}


def row(series: Series, among: list[Series], manifest: Json, overlapped: set[int]) -> Json:
    """`among` holds the series of the same comparison."""
    made: Json = {
        **dict.fromkeys((*COLUMNS, *SPREAD_COLUMNS, "model_bytes")),
        **dict(zip(LABEL, series.label, strict=True)),
        **{
            k: getattr(series, k) for k in ("implementation", "role", "threads", "metric", "status")
        },
        "version": next((r["version"] for r in reversed(series.records) if r.get("version")), ""),
        "unit": series.described["unit"],
        "reason": series.reason,
        "lazy": series.lazy,
        "samples": len(series.records),
    }
    raised = flags.of(series, overlapped)
    if series.values:
        made |= figures(series) | _speedup(series, among, manifest)
        baselines = manifest["benchmarks"][series.benchmark]["baselines"]
        if baseline := each.baseline_of(series, among, baselines):
            made |= _against(series, baseline, raised)
        floor = each.counterpart(series, among, FLOOR)
        if floor and floor is not series and each.are_alike(floor, series):
            made["floor_ratio"] = series.median / floor.median
    return {**made, "flags": [flag for flag in flags.ADVICE if flag in raised]}
