"""profile.csv, by region, and profile_operators.csv, by operator type."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnxbench.analysis.rows import Results
from onnxbench.benchmarks.profile import reading, regions, sentences
from onnxbench.benchmarks.profile.regions import LineUp, Region, Rival

Cells = dict[str, str | float | bool | None]
_WHO = ["workload", "size", "implementation", "threads"]
_TIMES = ["median_ms", "share", "baseline", "difference_ms", "difference_low", "difference_high"]
_MORE = ["baseline_threads", "ci_low", "ci_high", "samples", "profiler_slowdown", "trusted"]
BY_REGION = [*_WHO, "region", "operators", "nodes", *_TIMES, "shape", "kernels", *_MORE]
BY_OPERATOR = [*_WHO, "operator_type", "regions", *_TIMES, *_MORE]


def _rows(
    comparison: LineUp, parts: Sequence[list[Region]]
) -> Iterator[tuple[Rival, list[Region], Cells]]:
    """For each rival, the parts from the longest to the shortest."""
    for rival in comparison.rivals:
        baseline = comparison.baselines.get(rival)
        about: Cells = {
            "workload": comparison.subject.workload,
            "size": comparison.subject.size,
            "implementation": rival.implementation,
            "threads": rival.threads,
            "baseline": baseline.implementation if baseline else None,
            "baseline_threads": baseline.threads if baseline else None,
            "samples": len(rival.tables),
            "profiler_slowdown": rival.slowdown,
            "trusted": not sentences.doubts(comparison, rival),
        }
        timed = [(regions.summed(part, rival), part) for part in parts]
        for times, part in sorted(timed, key=lambda pair: -regions.level(pair[0]).value):
            level = regions.level(times)
            gap = comparison.gap(part, rival) if baseline else (None, None, None)
            figures: Cells = {
                **dict(zip(("median_ms", "ci_low", "ci_high"), level, strict=True)),
                **dict(zip(_TIMES[-3:], gap, strict=True)),
                "share": regions.share(times, rival),
            }
            yield rival, part, about | figures


def _by_region(comparison: LineUp) -> Iterator[Cells]:
    for rival, (region,), cells in _rows(comparison, [[each] for each in comparison.regions]):
        yield cells | {
            "region": region.name,
            "operators": ";".join(node["operator"] for node in region.nodes),
            "nodes": ";".join(node["name"] for node in region.nodes),
            "shape": region.shape,
            "kernels": ";".join(region.kernels[rival]),
        }


def _by_operator(comparison: LineUp) -> Iterator[Cells]:
    parts = regions.grouped(comparison.regions, lambda region: region.operator_type)
    for _, part, cells in _rows(comparison, parts):
        count = sum(bool(region.nodes) for region in part)
        yield cells | {"operator_type": part[0].operator_type, "regions": count}


def by_region(results: Results) -> list[Cells]:
    return [row for each in reading.comparisons(results) for row in _by_region(each)]


def by_operator(results: Results) -> list[Cells]:
    return [row for each in reading.comparisons(results) for row in _by_operator(each)]
