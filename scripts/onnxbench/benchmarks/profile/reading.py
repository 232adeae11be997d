"""From the benchmark's records to comparisons of regions."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from onnxbench.analysis import series
from onnxbench.benchmarks.profile import regions
from onnxbench.benchmarks.profile.regions import Comparison, Rival

if TYPE_CHECKING:
    from onnxbench.analysis.series import Results, Series
    from onnxbench.benchmarks.profile.graph import NodeRow


def _comparison(among: list[Series], baselines: dict[str, str]) -> Comparison | None:
    plain = {(s.implementation, s.threads): s.values for s in among if s.metric == "plain_call"}
    profiled = [s for s in among if s.metric == "profiled_call" and s.values and s.is_rival]
    profiled = [s for s in profiled if series.are_alike(s, profiled[0])]
    if not profiled:
        return None
    rivals = {
        (s.implementation, s.threads): Rival(
            s.implementation,
            s.threads,
            plain[s.implementation, s.threads],
            s.values,
            {r["round"]: cast("list[NodeRow]", r["tables"]["profile"]) for r in s.records},
        )
        for s in profiled
    }
    pairs, apart = {}, set()
    for one in profiled:
        # Others can still be compared where the baseline has no profile.
        baseline = series.baseline_of(one, profiled, baselines)
        baseline = baseline or series.counterpart(one, profiled, profiled[0].implementation)
        if baseline and baseline is not one:
            rival = rivals[one.implementation, one.threads]
            pairs[rival] = rivals[baseline.implementation, baseline.threads]
            if series.are_apart(baseline, one):
                apart.add(rival)
    _, workload, _, size = profiled[0].label
    (survey,) = profiled[0].newest["tables"]["survey"]
    lined_up = regions.line_up(list(rivals.values()))
    return Comparison(
        workload, size, list(rivals.values()), pairs, frozenset(apart), lined_up, survey["key"]
    )


def comparisons(results: Results) -> list[Comparison]:
    """One for each model and input on which anybody was profiled."""
    found = (
        _comparison(among, results.manifest["benchmarks"][among[0].benchmark]["baselines"])
        for among in results.comparisons
    )
    return [each for each in found if each]
