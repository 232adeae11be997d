"""From the benchmark's records to comparisons of regions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from onnxbench.analysis import comparing
from onnxbench.analysis.rows import Results, Row
from onnxbench.benchmarks.profile import regions
from onnxbench.benchmarks.profile.regions import LineUp, Rival

if TYPE_CHECKING:
    from onnxbench.benchmarks.profile.graph import NodeRow


def _comparison(among: Sequence[Row]) -> LineUp | None:
    plain = {(s.implementation, s.threads): s.values for s in among if s.metric == "plain_call"}
    profiled = [s for s in among if s.metric == "profiled_call" and s.values and s.is_rival]
    profiled = [s for s in profiled if comparing.are_alike(s, profiled[0])]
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
        baseline = comparing.baseline_of(one, profiled)
        baseline = baseline or comparing.counterpart(one, profiled, profiled[0].implementation)
        if baseline and baseline is not one:
            rival = rivals[one.implementation, one.threads]
            pairs[rival] = rivals[baseline.implementation, baseline.threads]
            if comparing.are_apart(baseline, one):
                apart.add(rival)
    (survey,) = profiled[0].newest["tables"]["survey"]
    lined_up = regions.line_up(list(rivals.values()))
    subject, lined = profiled[0].subject, list(rivals.values())
    return LineUp(subject, profiled, lined, pairs, frozenset(apart), lined_up, survey["key"])


def comparisons(results: Results) -> list[LineUp]:
    """One for each model and input on which anybody was profiled."""
    return [each for each in map(_comparison, results.comparisons) if each]
