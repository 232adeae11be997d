"""Whether more samples of a contest could still change what it says."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from onnxbench.analysis import gate, sequential, versions
from onnxbench.analysis import series as each
from onnxbench.analysis.series import Comparisons, Series
from onnxbench.contracts.manifest import Draft


def _pairs(plan: Draft, contest: Comparisons) -> Iterator[tuple[Series | None, Series]]:
    """Each rival with its baseline, its earlier version, and itself on the group's first point."""
    baselines = plan["benchmarks"][contest[0][0].benchmark]["baselines"]
    metrics = plan["config"].get("metrics")
    for among in contest:
        for series in among:
            if series.is_rival and series.metric in (metrics or [series.metric]):
                yield each.baseline_of(series, among, baselines), series
                yield versions.previous(series, among, plan), series
                yield each.counterpart(series, contest[0], series.implementation), series


def _is_open(one: gate.Test, has_margin: bool) -> bool:
    """Without a margin, a test is clear until it fails, which more samples may yet show."""
    if one.finding == "clear" and not has_margin:
        return bool(one.cost and one.cost.verdict not in ("better", "equivalent"))
    return one.finding == "open"


def is_settled(plan: Draft, contest: Comparisons) -> bool:
    """In a gate, only what is gated counts."""
    contest = [among for among in contest if among]
    facts = plan["benchmarks"][contest[0][0].benchmark] if contest else None
    if not facts or not facts.get("ranked", True):
        return True
    if gated := plan["gate"]:
        tests = (gate.tests(among, facts["baselines"], gated) for among in contest)
        has_margin = bool(gated.get("margin"))
        return not any(_is_open(one, has_margin) for one in itertools.chain.from_iterable(tests))
    return all(
        sequential.is_settled(each.compare(other, series))
        for other, series in _pairs(plan, contest)
        if other
        and other is not series
        and each.are_alike(other, series, same_model=False)
        and each.can_be_judged(other, series)
    )
