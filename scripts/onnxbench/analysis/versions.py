"""An ordered series of implementations, such as releases: each against the one before it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping

from onnxbench.analysis import series as each
from onnxbench.analysis import wording
from onnxbench.analysis.series import Comparisons, Series
from onnxbench.contracts.case import Parameters
from onnxbench.contracts.manifest import Draft
from onnxbench.contracts.summary import Summary

QUESTION = "Which release changed it?"
SUFFIX = "-versions"
"""Of the figure's name."""


def of(plan: Draft | Summary) -> Mapping[str, list[str]]:
    """The implementations of each series, in order."""
    found: Mapping[str, list[str]] = plan["config"].get("series") or {}
    return found


def figure_names(plan: Draft, benchmark: str) -> list[str]:
    own = (c for c in plan["comparisons"] if c["benchmark"] == benchmark)
    taking_part = {case["implementation"] for comparison in own for case in comparison["cases"]}
    has_series = any(len(taking_part.intersection(names)) > 1 for names in of(plan).values())
    is_ranked = plan["benchmarks"][benchmark].get("ranked", True)
    return [benchmark + SUFFIX] if has_series and is_ranked else []


def previous(series: Series, among: list[Series], plan: Draft) -> Series | None:
    """The nearest earlier one in its series that has a figure."""
    for names in of(plan).values():
        if series.implementation in names:
            for name in reversed(names[: names.index(series.implementation)]):
                other = each.counterpart(series, among, name)
                if other and each.are_alike(other, series):
                    return other
    return None


def columns(series: Series, among: list[Series], plan: Draft) -> Parameters:
    if not (before := previous(series, among, plan)):
        return {}
    result = each.compare(before, series)
    return {
        "previous": before.implementation,
        "previous_ratio": result.ratio,
        "previous_low": result.low,
        "previous_high": result.high,
        "previous_verdict": result.verdict,
    }


def _step(before: Series, series: Series) -> str:
    result, unit = each.compare(before, series), series.described["unit"]
    threads = wording.count(series.threads, "thread")
    return (
        f"{series.benchmark} {wording.case(*series.label[1:])}, {threads}: {series.metric} got "
        f"{result.verdict} from {before.implementation} to {series.implementation}, "
        f"{wording.number(before.median)} to {wording.number(series.median)} {unit} "
        f"({result.ratio:.2f}x, {wording.interval(result.low, result.high)})."
    )


def answers(plan: Draft, comparisons: Comparisons) -> Iterator[tuple[str, str]]:
    """The steps, the largest first; and for a series with none, how sure that is."""
    for name, members in of(plan).items():
        pairs = [
            (before, series)
            for among in comparisons
            for series in among
            if series.implementation in members
            and plan["benchmarks"][series.benchmark].get("ranked", True)
            and (before := previous(series, among, plan))
            and each.can_be_judged(before, series)
        ]
        results = list(itertools.starmap(each.compare, pairs))
        steps = [
            (max(result.ratio, 1 / result.ratio), _step(*pair))
            for pair, result in zip(pairs, results, strict=True)
            if result.verdict in ("better", "worse")
        ]
        yield from ((QUESTION, said) for _, said in sorted(steps, reverse=True))
        if unsure := sum(result.verdict in (None, "inconclusive") for result in results):
            yield (
                QUESTION,
                f"{name}: {unsure} of {len(results)} comparisons with the release before are not "
                "settled, so a step may hide there. Take more samples.",
            )
        elif results and not steps:
            yield QUESTION, f"{name}: every release is within 5% of the one before it."
