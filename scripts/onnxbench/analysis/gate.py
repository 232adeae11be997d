"""A regression gate over one run. Bonferroni's correction holds its false alarms to 2.5%."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from onnxbench.analysis import intervals, wording
from onnxbench.analysis import series as each
from onnxbench.analysis.intervals import ALPHA, MIN_ROUNDS, Ratio
from onnxbench.analysis.series import Comparisons, Series
from onnxbench.contracts.manifest import Draft, GatePlan
from onnxbench.contracts.summary import GateOutcome

PASSED, FAILED, NOTHING_JUDGED, COULD_NOT_TELL = 0, 1, 2, 4


def fewest_rounds(tests: int, alpha: float = ALPHA) -> int:
    """With fewer, even losing every round would not be significant."""
    return max(math.ceil(math.log2(2 * tests / alpha)), MIN_ROUNDS)


def place(series: Series) -> str:
    case = wording.case(*series.label[1:])
    threads = wording.count(series.threads, "thread")
    return f"{series.implementation}, {series.benchmark} {case}, {threads}, {series.metric}"


@dataclass(frozen=True)
class Test:
    """One metric of a candidate, against its baseline."""

    series: Series
    baseline: Series
    finding: str
    """`clear`, `regression`, `open` for more samples, `blind` for want of a figure or a check,
    or `exempt` where nothing can be compared and nothing is amiss."""
    said: str = ""
    cost: Ratio | None = None
    """Its cost over the baseline's."""


def _is_unchecked(series: Series) -> bool:
    """Whether a check could not run. Outputs that prove nothing, such as random ones, did run."""
    if all(entry["checked"] for entry in series.entries):
        return False
    checks = [check for record in series.records for check in record.get("checks", {}).items()]
    return not checks or any(
        "max_error" not in check for name, check in checks if name != "weights"
    )


def _without_figures(series: Series, baseline: Series) -> Test:
    name, failure = baseline.implementation, f"{series.status}: {series.reason}"
    if baseline.values:
        return Test(
            series, baseline, "regression", f"{series.status} where {name} works: {series.reason}"
        )
    if series.status == "wrong_output":
        return Test(series, baseline, "regression", failure)
    finding = "exempt" if baseline.status == "unsupported" else "blind"
    finding = "blind" if series.status in ("crashed", "timed_out") else finding
    return Test(series, baseline, finding, f"{name} is {baseline.status}: {baseline.reason}")


def _said(series: Series, baseline: Series, cost: Ratio) -> str:
    ratio, low, high, _ = cost.inverted() if series.higher_is_better else cost
    return f"{ratio:.2f}x {baseline.implementation} ({wording.interval(low, high)})"


def test(series: Series, baseline: Series, gate: GatePlan) -> Test:
    if not (series.values and baseline.values):
        return _without_figures(series, baseline)
    if not each.are_alike(baseline, series):
        return Test(series, baseline, "blind", "the two met different hardware or inputs")
    if not each.can_be_judged(baseline, series):
        return Test(series, baseline, "exempt", "too few calls, or only one side is lazy")
    # One false alarm fails a gate, so an alarm is corrected for the number of tests. Passing takes
    # every test, so a slowdown slips through no more often than its own interval errs.
    cost, margin = each.compare_costs(baseline, series), gate.get("margin")
    strict = each.compare_costs(baseline, series, series.alpha / gate["tests"])
    if not (cost.low and cost.high):
        return Test(series, baseline, "open", "too few samples", cost)
    if strict.low and (strict.low > 1 + margin / 100 if margin else strict.verdict == "worse"):
        return Test(series, baseline, "regression", _said(series, baseline, strict), strict)
    if _is_unchecked(series):
        return Test(series, baseline, "blind", "its outputs could not be checked", cost)
    if margin:
        is_open = cost.high > 1 + margin / 100
    else:  # while it could not have failed
        is_open = not strict.low and cost.verdict not in ("better", "equivalent")
    return Test(
        series, baseline, "open" if is_open else "clear", _said(series, baseline, cost), cost
    )


def tests(among: list[Series], baselines: dict[str, str], gate: GatePlan) -> Iterator[Test]:
    """Those of one comparison. A wrong output fails the gate even on a metric that is not gated."""
    for series in among:
        is_gated = series.metric in (gate.get("metrics") or [series.metric])
        if series.implementation in gate["candidates"] and (
            is_gated or series.status == "wrong_output"
        ):
            baseline = each.baseline_of(series, among, baselines)
            if baseline and baseline.implementation != series.implementation:
                yield test(series, baseline, gate)


def _round_s(among: list[Series]) -> float:
    """How long one round of a comparison took."""
    spans: dict[object, list[float]] = {}
    for record in {id(r): r for series in among for r in series.records}.values():
        key = record.get("turns", {}).get("contest") or id(record)
        spans.setdefault(key, []).extend((record["started_at"], record["ended_at"]))
    rounds = max(len(series.records) for series in among)
    return sum(max(span) - min(span) for span in spans.values()) / max(rounds, 1)


def _settling(open_tests: list[tuple[Test, list[Series]]], gate: GatePlan) -> str:
    bound, most = math.log(1 + (gate.get("margin") or 0) / 100), 0
    more_s: dict[int, float] = {}
    for one, among in open_tests:
        rounds, needed = len(one.series.values), fewest_rounds(gate["tests"], one.series.alpha)
        if one.cost and one.cost.low and one.cost.high:
            reach = math.log(one.cost.high / one.cost.low) / 2
            room = max(abs(bound - math.log(one.cost.ratio)), 1e-3)
            needed = max(intervals.rounds_for(rounds, reach, room), needed * (one.cost.low > 1))
        most = max(most, needed)
        more_s[id(among)] = max(more_s.get(id(among), 0.0), (needed - rounds) * _round_s(among))
    return (
        f"Settling would take about {most:,} samples, or {wording.duration(sum(more_s.values()))} "
        "more of measuring."
    )


def _outcome(found: list[tuple[Test, list[Series]]], gate: GatePlan) -> tuple[int, str]:
    tested = f"{wording.listing(gate['candidates'])}, {wording.count(gate['tests'], 'comparison')}"
    findings, margin = [one.finding for one, _ in found], gate.get("margin")
    if failed := findings.count("regression"):
        beyond = f" at a margin of {margin:g}%" if margin else ""
        return (
            FAILED,
            f"The gate FAILED with {wording.count(failed, 'regression')}{beyond} ({tested}).",
        )
    bounded = [(one.cost.high, place(one.series)) for one, _ in found if one.cost and one.cost.high]
    worst, where = max(bounded, default=(1.0, ""))
    largest = f" The largest slowdown that is not ruled out is {worst - 1:.1%} ({where})."
    largest = largest if worst > 1 else " Every slowdown is ruled out." * bool(bounded)
    if blind := findings.count("blind"):
        lacking = f"{wording.count(blind, 'comparison')} lacked a baseline or a check"
        return COULD_NOT_TELL, f"The gate could not tell ({tested}): {lacking}."
    if open_tests := [pair for pair in found if pair[0].finding == "open"]:
        said = f"The gate could not tell ({tested}): {len(open_tests)} did not settle."
        return COULD_NOT_TELL, f"{said}{largest} {_settling(open_tests, gate)}"
    if "clear" not in findings:
        return NOTHING_JUDGED, f"The gate could judge nothing ({tested})."
    within = f": a slowdown beyond {margin:g}% is ruled out" if margin else ""
    return PASSED, f"The gate passed ({tested}){within}.{largest}"


def judge(manifest: Draft, comparisons: Comparisons) -> GateOutcome | None:
    if not (gate := manifest["gate"]):
        return None
    found = [
        (one, among)
        for among in comparisons
        if (facts := manifest["benchmarks"][among[0].benchmark]).get("ranked", True)
        for one in tests(among, facts["baselines"], gate)
    ]

    def lines(*findings: str, verdicts: tuple[str, ...] = ()) -> list[str]:
        return [
            f"{place(one.series)}: {one.said}"
            for one, _ in found
            if one.finding in findings
            and (not verdicts or (one.cost and one.cost.verdict in verdicts))
        ]

    status, outcome = _outcome(found, gate)
    return {
        "candidates": gate["candidates"],
        "tests": gate["tests"],
        "judged": sum(bool(one.cost and one.cost.verdict) for one, _ in found),
        "regressions": lines("regression"),
        "unjudged": lines("blind") + lines("open") + lines("exempt"),
        "moved": lines("clear", verdicts=("worse", "better")),
        "status": status,
        "outcome": outcome,
    }
