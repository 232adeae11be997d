"""profile.csv, by region, and profile_operators.csv, by operator type."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnxbench.benchmarks.profile import regions, sentences
from onnxbench.benchmarks.profile.regions import Comparison, Region, Rival

Cells = dict[str, str | float | bool | None]
_WHO = ["workload", "size", "implementation", "threads"]
_TIMES = ["median_ms", "share", "baseline", "difference_ms", "difference_low", "difference_high"]
_MORE = ["baseline_threads", "ci_low", "ci_high", "samples", "profiler_slowdown", "trusted"]
BY_REGION = [*_WHO, "region", "operators", "nodes", *_TIMES, "shape", "kernels", *_MORE]
BY_OPERATOR = [*_WHO, "operator_type", "regions", *_TIMES, *_MORE]


def _rows(
    comparison: Comparison, parts: Sequence[list[Region]]
) -> Iterator[tuple[Rival, list[Region], Cells]]:
    """For each rival, the parts from the longest to the shortest."""
    for rival in comparison.rivals:
        baseline = comparison.baselines.get(rival)
        about: Cells = {
            "workload": comparison.workload,
            "size": comparison.size,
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


def by_region(comparison: Comparison) -> Iterator[Cells]:
    for rival, (region,), cells in _rows(comparison, [[each] for each in comparison.regions]):
        yield cells | {
            "region": region.name,
            "operators": ";".join(node["operator"] for node in region.nodes),
            "nodes": ";".join(node["name"] for node in region.nodes),
            "shape": region.shape,
            "kernels": ";".join(region.kernels[rival]),
        }


def by_operator(comparison: Comparison) -> Iterator[Cells]:
    parts = regions.grouped(comparison.regions, lambda region: region.operator_type)
    for _, part, cells in _rows(comparison, parts):
        count = sum(bool(region.nodes) for region in part)
        yield cells | {"operator_type": part[0].operator_type, "regions": count}
