"""Rows as the JSON that Bencher and github-action-benchmark read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from onnxbench.analysis import wording
from onnxbench.analysis.rows import Row
from onnxbench.errors import Refused
from onnxbench.store import digests

_NANOSECONDS = {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1.0}
_LONGEST_NAME, _LONGEST_MEASURE = 1024, 64
"""Bencher's limits, in bytes."""


def _name(row: Row) -> str:
    """It holds no version and no digest, so it is the same in every run."""
    subject = row.subject
    parts = [subject.benchmark, subject.workload, subject.variant, subject.size, row.implementation]
    return "/".join([*filter(None, parts), f"threads={row.threads}"])


def _fitted(name: str, longest: int) -> str:
    encoded = name.encode(errors="replace")
    if len(encoded) <= longest:
        return name
    return f"{encoded[: longest - 9].decode(errors='ignore')}~{digests.of_value(name)[:8]}"


def _require_distinct(rows: Iterable[Row]) -> None:
    seen = set()
    for row in rows:
        if (name := f"{_name(row)}/{row.metric}") in seen:
            raise Refused(f"two rows would both be called {name}. Rename one of their models.")
        seen.add(name)


def bencher(rows: list[Row]) -> dict[str, dict[str, dict[str, float]]]:
    """Bencher's own measure `latency` is in nanoseconds, so every time is.

    A measure has no unit in this format, so the name of any other says it.
    """
    _require_distinct(rows)
    found: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
    for row in rows:
        factor, unit = _NANOSECONDS.get(row.unit, 1), "ns" if row.unit in _NANOSECONDS else row.unit
        measure = "latency" if (row.metric, unit) == ("latency", "ns") else f"{row.metric} ({unit})"
        named = zip(
            ("value", "lower_value", "upper_value"), (row.median, *row.interval), strict=True
        )
        metric = {name: value * factor for name, value in named if value is not None}
        found[_fitted(_name(row), _LONGEST_NAME)][_fitted(measure, _LONGEST_MEASURE)] = metric
    return found


def github_action_benchmark(rows: list[Row]) -> list[dict[str, object]]:
    """Its range is symmetric, so it is the longer side of the interval."""
    _require_distinct(rows)
    found = []
    for row in rows:
        (low, high), samples = row.interval, wording.count(len(row.values), "sample")
        item = {"name": f"{_name(row)}/{row.metric}", "unit": row.unit, "value": row.median}
        extra = [f"{row.implementation} {row.version}".rstrip(), f"Median of {samples}"]
        if low is not None and high is not None:
            item["range"] = f"± {max(row.median - low, high - row.median):#.4g}"
            extra.append(f"95% interval: {wording.interval(low, high)} {row.unit}")
        if row.doubts:
            extra.append(f"Flags: {', '.join(row.doubts)}")
        found.append({**item, "extra": "\n".join(extra)})
    return found
