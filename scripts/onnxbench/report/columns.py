"""The columns of summary.csv and of the samples, which the workbook and the DataFrames share."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Iterator

from onnxbench.analysis.rows import Row

Cells = dict[str, object]

_LABEL = dict.fromkeys(("benchmark", "workload", "variant", "size"), str)
SUMMARY: dict[str, type] = {
    **_LABEL,
    "implementation": str,
    "version": str,
    "threads": int,
    "metric": str,
    "unit": str,
    "status": str,
    "reason": str,
    "samples": int,
    "median": float,
    "ci_low": float,
    "ci_high": float,
    "baseline": str,
    "ratio": float,
    "ratio_low": float,
    "ratio_high": float,
    "verdict": str,
    "floor_ratio": float,
    "flags": str,
    "baseline_threads": int,
    "samples_needed": int,
    "max_error": float,
    "speedup_over": str,
    "speedup": float,
    "speedup_low": float,
    "speedup_high": float,
}
"""The columns that every row has, each with its type."""
SPREAD: dict[str, type] = dict.fromkeys(("mean", "min", "max", "stdev"), float)
SAMPLES: dict[str, type] = {
    **_LABEL,
    "implementation": str,
    "threads": int,
    "metric": str,
    "unit": str,
    "attempt": int,
    "round": int,
    "status": str,
    "value": float,
    "started_at": float,
    "node": str,
}


def _case(row: Row) -> Cells:
    subject = row.subject
    return {
        "benchmark": subject.benchmark,
        "workload": subject.workload,
        "variant": subject.variant,
        "size": subject.size,
        "implementation": row.implementation,
        "threads": row.threads,
        "metric": row.metric,
        "unit": row.unit,
    }


def added(row: Row) -> Cells:
    """Return the cells that come after the common ones: its benchmark's, then its release's."""
    cells = dict(row.more)
    if row.previous:
        cells["previous"] = row.previous.other.implementation
        names = ("previous_ratio", "previous_low", "previous_high", "previous_verdict")
        cells.update(zip(names, row.previous.result, strict=True))
    return cells


def added_names(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in added(row)))


def common(row: Row) -> Cells:
    """Return the cells of `SUMMARY` and `SPREAD`. A row that failed has None for its figures."""
    cells: Cells = dict.fromkeys([*SUMMARY, *SPREAD]) | _case(row)
    cells.update(version=row.version, status=row.status, reason=row.reason)
    cells.update(samples=len(row.records), flags=list(row.flags))
    if not (values := list(row.values.values())):
        return cells
    cells.update(median=row.median, ci_low=row.interval[0], ci_high=row.interval[1])
    cells.update(mean=statistics.fmean(values), min=min(values), max=max(values))
    cells.update(stdev=statistics.stdev(values) if len(values) > 1 else None)
    cells.update(baseline=row.baseline_name, baseline_threads=row.baseline_threads)
    cells.update(ratio=row.ratio, ratio_low=row.ratio_low, ratio_high=row.ratio_high)
    cells.update(verdict=row.verdict, samples_needed=row.samples_needed)
    cells.update(floor_ratio=row.floor_ratio, max_error=row.max_error)
    if row.unaccelerated and (speedup := row.speedup):
        cells.update(speedup_over=row.unaccelerated.other.implementation, speedup=speedup.ratio)
        cells.update(speedup_low=speedup.low, speedup_high=speedup.high)
    return cells


def of_row(row: Row) -> Cells:
    return added(row) | common(row)


def of_samples(rows: Iterable[Row]) -> Iterator[Cells]:
    for row in rows:
        for record, entry in zip(row.records, row.entries, strict=True):
            yield _case(row) | {
                "attempt": record["attempt"],
                "round": record["round"],
                "status": entry["status"],
                "value": entry.get("value"),
                "started_at": record["started_at"],
                "node": record["host"]["node"],
            }
