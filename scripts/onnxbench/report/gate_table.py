"""A gate's comparisons as a table, with both values of each. The worst come first."""

from __future__ import annotations

from dataclasses import dataclass

from onnxbench.analysis import titles, wording
from onnxbench.analysis.gate import Outcome, State, Test
from onnxbench.analysis.rows import Row
from onnxbench.report import prose

_OUTCOMES = {
    State.REGRESSION: "FAILED",
    State.BLIND: "not judged",
    State.OPEN: "needs more samples",
    State.CLEAR: "passed",
    State.EXEMPT: "left out",
}


@dataclass(frozen=True)
class GateTable:
    header: list[str]
    rows: list[list[str]]
    """Each has the case, the metric, the two values, the change and the outcome."""
    have_intervals: list[bool]
    """For each row, whether its change has a confidence interval."""

    def legend(self, shown: int) -> str:
        """Return the notes for a table of only the first rows."""
        notes = [prose.INTERVALS] if any(self.have_intervals[:shown]) else []
        if any(row[3].endswith("*") for row in self.rows[:shown]):
            notes.append(prose.PAIRED)
        if (left_out := len(self.rows) - shown) > 0:
            more = wording.count(left_out, "more comparison")
            notes.append(f"The full report has {more}, none with a worse outcome.")
        return " ".join(notes)


def _row(test: Test[Row], names_sides: bool, is_unconfirmed: bool) -> list[str]:
    series, result = test.series, prose.result_of(test)
    case = f"{series.subject.title}, {wording.count(series.threads, 'thread')}"
    if test.is_of_variant:
        case += f", on {series.implementation}"
    elif names_sides:
        case += f", {test.name} against {test.baseline_name}"
    change = wording.bounded(result, series.unit) if result else ""
    outcome = "worse, not yet confirmed" if is_unconfirmed else _OUTCOMES[test.state]
    if test.is_error:
        return [case, "error of the outputs", "", "", "", outcome]
    return [case, titles.statistic(series), *prose.figures_of(test), change, outcome]


def of(outcome: Outcome[Row]) -> GateTable:
    def badness(test: Test[Row]) -> tuple[int, float]:
        return list(_OUTCOMES).index(test.state), -test.cost.ratio if test.cost else -float("inf")

    pairs = {(test.baseline_name, test.name) for test in outcome.tests}
    sides = next(iter(pairs)) if len(pairs) == 1 else ("Baseline", "Candidate")
    tests, unconfirmed = sorted(outcome.tests, key=badness), prose.unconfirmed(outcome)
    rows = [_row(test, len(pairs) > 1, test in unconfirmed) for test in tests]
    have_intervals = [bool(test.cost and test.cost.low) for test in tests]
    return GateTable(["Case", "Metric", *sides, "Change", "Outcome"], rows, have_intervals)
