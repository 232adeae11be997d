"""A regression gate over one run. Bonferroni's correction holds its false alarms to 2.5%."""

from __future__ import annotations

import math

from onnxbench.analysis import series as each
from onnxbench.analysis import wording
from onnxbench.analysis.intervals import ALPHA, MIN_ROUNDS
from onnxbench.analysis.series import Series
from onnxbench.records import Json


def fewest_rounds(tests: int) -> int:
    """With fewer, even losing every round would not be significant."""
    return max(math.ceil(math.log2(2 * tests / ALPHA)), MIN_ROUNDS)


def place(series: Series) -> str:
    case = wording.case(*series.label[1:])
    threads = wording.count(series.threads, "thread")
    return f"{series.implementation}, {series.benchmark} {case}, {threads}, {series.metric}"


def judge(manifest: Json, comparisons: list[list[Series]]) -> Json:
    """`regressions` in words, how many comparisons were `judged`, and those that could not be."""
    gate = manifest["gate"]
    regressions, unjudged, judged = [], [], 0
    for among in comparisons:
        baselines = manifest["benchmarks"][among[0].benchmark]["baselines"]
        for series in among:
            if series.implementation not in gate["candidates"]:
                continue
            baseline = each.baseline_of(series, among, baselines)
            if baseline is None or baseline is series:
                continue
            name = baseline.implementation
            if baseline.values and not series.values:
                regressions.append(
                    f"{place(series)}: {series.status} where {name} works: {series.reason}"
                )
            elif not each.are_alike(baseline, series):
                unjudged.append(f"{place(series)}: {name} has no figure to compare with")
            elif (result := each.compare(baseline, series, ALPHA / gate["tests"])).verdict is None:
                unjudged.append(f"{place(series)}: too few samples, or only one side is lazy")
            else:
                judged += 1
                if result.verdict == "worse":
                    bounds = wording.interval(result.low, result.high)
                    regressions.append(f"{place(series)}: {result.ratio:.2f}x {name} ({bounds})")
    return {**gate, "judged": judged, "regressions": regressions, "unjudged": unjudged}
