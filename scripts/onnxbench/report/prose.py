"""Findings and a gate's outcome as sentences, for the terminal, Markdown and the page alike."""

from __future__ import annotations

from collections.abc import Iterable

from onnxbench.analysis import gate, wording
from onnxbench.analysis.findings import Caveats, Finding
from onnxbench.analysis.gate import Outcome, State, Test
from onnxbench.analysis.rows import Row
from onnxbench.runs.series import Series


def _with_caveats(text: str, caveats: Caveats) -> str:
    notes = []
    if caveats.disturbed:
        notes.append(f"the samples were disturbed ({', '.join(caveats.disturbed)})")
    if caveats.flagged:
        notes.append(f"flagged {wording.listing(caveats.flagged)}")
    if not notes:
        return text
    return "; ".join([text.removesuffix("."), *notes]) + ("." if text.endswith(".") else "")


def sentences(findings: Iterable[Finding]) -> list[str]:
    return [_with_caveats(finding.text, finding.caveats) for finding in findings]


def place(series: Series) -> str:
    threads = wording.count(series.threads, "thread")
    return (
        f"{series.implementation}, {series.plan.name} {series.subject}, {threads}, {series.metric}"
    )


def _disturbed(tests: Iterable[Test[Row]]) -> Caveats:
    rows = (row for test in tests if test.cost for row in (test.series, test.baseline))
    return Caveats(disturbed=Caveats.of(rows).disturbed)


def _line(test: Test[Row]) -> str:
    said = test.reason
    if test.cost and not said:
        ratio, low, high, _ = test.cost.inverted() if test.series.higher_is_better else test.cost
        said = f"{ratio:.2f}x {test.baseline.implementation} ({wording.interval(low, high)})"
    return _with_caveats(f"{place(test.series)}: {said}", _disturbed([test]))


def regressions(outcome: Outcome[Row]) -> list[str]:
    return list(map(_line, outcome.having(State.REGRESSION)))


def moved(outcome: Outcome[Row]) -> list[str]:
    """Describe the comparisons that got a verdict without failing the gate."""
    clear = outcome.having(State.CLEAR)
    return [_line(test) for test in clear if test.cost and test.cost.verdict in ("worse", "better")]


def unjudged(outcome: Outcome[Row]) -> list[str]:
    states = State.BLIND, State.OPEN, State.EXEMPT
    return [_line(test) for state in states for test in outcome.having(state)]


def _largest(outcome: Outcome[Row]) -> str:
    bounded = [(t.cost.high, place(t.series)) for t in outcome.tests if t.cost and t.cost.high]
    if not bounded:
        return ""
    worst, where = max(bounded)
    if worst <= 1:
        return " Every slowdown is ruled out."
    return f" The largest slowdown that is not ruled out is {worst - 1:.1%} ({where})."


def _verdict(outcome: Outcome[Row]) -> str:
    plan, margin = outcome.gate, outcome.gate.margin_percent
    tested = f"{wording.listing(plan.candidates)}, {wording.count(plan.tests, 'comparison')}"
    if outcome.status == gate.FAILED:
        failed = wording.count(len(outcome.having(State.REGRESSION)), "regression")
        beyond = f" at a margin of {margin:g}%" if margin else ""
        return f"The gate FAILED with {failed}{beyond} ({tested})."
    if outcome.status == gate.PASSED:
        within = f": a slowdown beyond {margin:g}% is ruled out" if margin else ""
        return f"The gate passed ({tested}){within}.{_largest(outcome)}"
    if outcome.status == gate.NOTHING_JUDGED:
        return f"The gate could judge nothing ({tested})."
    if lacks := len(outcome.having(State.BLIND)) + max(plan.tests - len(outcome.tests), 0):
        lacking = f"{wording.count(lacks, 'comparison')} lacked a figure or a check"
        return f"The gate could not tell ({tested}): {lacking}."
    samples, more_s = outcome.to_settle()
    return (
        f"The gate could not tell ({tested}): {len(outcome.having(State.OPEN))} did not settle."
        f"{_largest(outcome)} Settling would take about {samples:,} samples, or "
        f"{wording.duration(more_s)} more of measuring."
    )


def gate_outcome(outcome: Outcome[Row]) -> str:
    return _with_caveats(_verdict(outcome), _disturbed(outcome.tests))


def gate_lines(outcome: Outcome[Row]) -> list[str]:
    """Return the outcome, then what moved."""
    return [
        gate_outcome(outcome),
        *(f"Regression: {line}" for line in regressions(outcome)),
        *(f"Moved: {line}" for line in moved(outcome)),
        *(f"Not judged: {line}" for line in unjudged(outcome)),
    ]
