"""Findings and a gate's outcome as sentences, for the terminal, Markdown and the page alike."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from onnxbench.analysis import cautions, flags, gate, titles, wording
from onnxbench.analysis.findings import Caveats, Finding
from onnxbench.analysis.gate import Outcome, State, Test
from onnxbench.analysis.intervals import DIFFERENT_BEYOND, Ratio
from onnxbench.analysis.rows import Row, figure_beside
from onnxbench.report import provenance
from onnxbench.report.summary import Summary
from onnxbench.runs import optimizer
from onnxbench.runs.run import Run
from onnxbench.runs.series import Series

INTERVALS = "Ranges in brackets are 95% confidence intervals."
PAIRED = "* Adjusted for the machine's drift between rounds; summary.csv has the plain median."
_WITH_REASONS = {"Failed": State.REGRESSION, "Not judged": State.BLIND, "Left out": State.EXEMPT}


def _with_caveats(text: str, caveats: Caveats) -> str:
    if not (raised := [*caveats.disturbed, *caveats.flagged]):
        return text
    return f"{text.removesuffix('.')}. Warning: {', '.join(map(flags.label, raised))}."


def sentences(findings: Iterable[Finding]) -> list[str]:
    return [_with_caveats(finding.text, finding.caveats) for finding in findings]


def figure(series: Series, value: float) -> str:
    """Return a value with its unit, and with the mark that `PAIRED` explains if it needs that."""
    said = wording.quantity(value, series.unit)
    return said if said == wording.quantity(series.median, series.unit) else f"{said}*"


def compared(run: Run, rows: Iterable[Row]) -> str:
    """Say which libraries were measured, and on what."""
    measured = [row for row in rows if row.values and row.is_rival]
    if not measured:
        return "Nothing was measured."
    versions = provenance.libraries(run, measured)
    names = wording.listing(versions.values(), most=10)
    models = wording.listing((row.subject.name for row in measured), most=6)
    return f"{'Compared' if len(versions) > 1 else 'Measured'} {names} on {models}."


def opening(summary: Summary) -> str:
    """Say what was compared, and on which machine."""
    return f"{compared(summary.run, summary.rows)} Machine: {provenance.machine(summary.run)}."


def place(series: Series) -> str:
    return f"{series.implementation}, {titles.case(series)}"


def result_of(test: Test[Row]) -> Ratio | None:
    """Return the candidate's value over the baseline's, in the metric's own unit."""
    return test.cost and (test.cost.inverted() if test.series.higher_is_better else test.cost)


def figures_of(test: Test[Row]) -> tuple[str, str]:
    """Return the baseline's value and the candidate's. A side without a value gets its status."""
    ours, theirs = test.series, test.baseline
    before, after = (figure(s, s.median) if s.values else s.status for s in (theirs, ours))
    if result := result_of(test):
        after = figure(ours, figure_beside(ours, theirs, result.ratio))
    return before, after


def _disturbed(tests: Iterable[Test[Row]]) -> Caveats:
    rows = (row for test in tests if test.cost for row in (test.series, test.baseline))
    return Caveats(disturbed=Caveats.of(rows).disturbed)


def describe(test: Test[Row]) -> str:
    series, case = test.series, titles.case(test.series)
    if test.is_error:
        return f"{series.subject.title} on {series.implementation}: {test.reason}"
    if test.reason or not (result := result_of(test)):
        said = f"{case}, {series.implementation}: {test.reason.removesuffix('.')}."
    else:
        before, after = (each.removesuffix("*") for each in figures_of(test))
        case += f", on {series.implementation}" if test.is_of_variant else ""
        said = (
            f"{case}: {test.name} is {wording.bounded(result, series.unit)}, at {after} against "
            f"{before} for {test.baseline_name}."
        )
    return _with_caveats(said, _disturbed([test]))


def regressions(outcome: Outcome[Row]) -> list[str]:
    return list(map(describe, outcome.having(State.REGRESSION)))


def moved(outcome: Outcome[Row]) -> list[str]:
    """Describe the comparisons that got a verdict without failing the gate."""
    clear = outcome.having(State.CLEAR)
    return [describe(t) for t in clear if t.cost and t.cost.verdict in ("worse", "better")]


def unjudged(outcome: Outcome[Row]) -> list[str]:
    states = State.BLIND, State.OPEN, State.EXEMPT
    return [describe(test) for state in states for test in outcome.having(state)]


def unconfirmed(outcome: Outcome[Row]) -> list[Test[Row]]:
    """Return the open comparisons whose whole interval lies beyond the limit."""
    margin = outcome.gate.margin_percent
    limit = 1 + margin / 100 if margin else DIFFERENT_BEYOND
    return [t for t in outcome.having(State.OPEN) if t.cost and (t.cost.low or 0) > limit]


def _comparisons(total: int, tests: Sequence[Test[Row]]) -> str:
    """Return words such as `4 comparisons (2 cases, with 2 metrics each)`."""
    said, timed = wording.count(total, "comparison"), [test for test in tests if not test.is_error]
    cases = len({(test.series.subject, test.series.threads) for test in timed})
    metrics = len({test.series.metric for test in timed})
    if metrics < 2 or not cases * metrics == len(timed) == total:
        return said
    each = " each" * (cases > 1)
    return f"{said} ({wording.count(cases, 'case')}, with {metrics} metrics{each})"


def _passed(outcome: Outcome[Row], ours: str, theirs: str) -> str:
    clear = [test for test in outcome.having(State.CLEAR) if test.cost]
    where = f"any of {_comparisons(len(clear), clear)}" if len(clear) != 1 else "the one comparison"
    if margin := outcome.gate.margin_percent:
        return f"{ours} is not more than {margin:g}% worse than {theirs} in {where}."
    said = f"{ours} is not shown to be worse than {theirs} in {where}."
    worst = max((test.cost.high or 0 for test in clear if test.cost), default=0)
    if worst <= 1:
        return said
    return f"{said} The largest slowdown that is not ruled out is {worst - 1:.1%}."


def _failed(outcome: Outcome[Row], theirs: str) -> str:
    failed, margin = outcome.having(State.REGRESSION), outcome.gate.margin_percent
    ours = wording.listing((test.name for test in failed), most=4)
    how = "is worse than" if all(test.cost for test in failed) else "fails the comparison with"
    if margin and all(test.cost for test in failed):
        how = f"is more than {margin:g}% worse than"
    counts_errors = any(test.is_error for test in failed)
    total = sum(counts_errors or not test.is_error for test in outcome.tests)
    return f"{ours} {how} {theirs} in {len(failed):,} of {_comparisons(total, outcome.tests)}."


def _undecided(outcome: Outcome[Row], ours: str, theirs: str) -> str:
    plan, total = outcome.gate, max(outcome.gate.tests, len(outcome.tests))
    by = f"more than {plan.margin_percent:g}% " if plan.margin_percent else ""
    of_all = f"of {_comparisons(total, outcome.tests)}"
    said = f"whether {ours} is {by}worse than {theirs}"
    if lacks := len(outcome.having(State.BLIND)) + total - len(outcome.tests):
        return f"{said}: {lacks:,} {of_all} lacked a measurement or a check."
    return f"{said}: more samples are needed in {len(outcome.having(State.OPEN)):,} {of_all}."


def gate_outcome(outcome: Outcome[Row]) -> str:
    """Return the outcome in one or two sentences."""
    ours = wording.listing([test.name for test in outcome.tests] or outcome.gate.sides, most=4)
    theirs = wording.listing((test.baseline_name for test in outcome.tests), most=4)
    theirs = theirs or "the baseline"
    if outcome.status == gate.FAILED:
        said = f"The gate FAILED: {_failed(outcome, theirs)}"
    elif outcome.status == gate.PASSED:
        said = f"The gate passed: {_passed(outcome, ours, theirs)}"
    elif outcome.status == gate.NOTHING_JUDGED:
        said = f"The gate could judge nothing: no case has a result of both {ours} and {theirs}."
    else:
        said = f"The gate could not tell {_undecided(outcome, ours, theirs)}"
    return _with_caveats(said, _disturbed(outcome.tests))


def _closest(outcome: Outcome[Row], timed: Sequence[Test[Row]]) -> str:
    """Name the comparison of a passed gate whose interval reaches furthest towards a failure."""
    high, test = max(((t.cost.high or 0, t) for t in timed if t.cost), key=lambda each: each[0])
    series, limit = test.series, "the limit" if outcome.gate.margin_percent else "failing"
    case = titles.case(series) + f", on {series.implementation}" * test.is_of_variant
    gap = wording.gap(1 / high if series.higher_is_better else high, series.unit)
    said = f"{test.name} is at {'most' if high > 1 else 'least'} {gap} than {test.baseline_name}"
    return _with_caveats(f"Closest to {limit}: {case}, where {said}.", _disturbed([test]))


def _why_unconfirmed(outcome: Outcome[Row], tests: Sequence[Test[Row]]) -> str:
    """Failing takes more evidence than the intervals that are printed."""
    said = f"In {wording.count(len(tests), 'comparison')}, a worse result is not yet confirmed"
    have = max(len(test.series.values) for test in tests)
    needed = min(gate.fewest_rounds(outcome.gate.tests, test.series.alpha) for test in tests)
    if have < needed:
        return f"{said}: failing takes at least {needed} samples, and only {have} were taken."
    return f"{said}: failing takes a stricter test, which allows for the number of comparisons."


def gate_evidence(outcome: Outcome[Row]) -> list[str]:
    """Return what a table of values cannot show: the worst change, and each other reason."""
    said = []
    deciding = outcome.having(State.REGRESSION) or outcome.tests
    if timed := [test for test in deciding if test.cost and test.cost.low and not test.reason]:
        worst = max(timed, key=lambda test: test.cost.ratio if test.cost else 0)
        which = "confirmed case" if worst.state is State.REGRESSION else "case so far"
        is_passed = outcome.status == gate.PASSED
        said += [
            _closest(outcome, timed) if is_passed else f"The worst {which} is {describe(worst)}"
        ]
    if suspects := unconfirmed(outcome):
        said.append(_why_unconfirmed(outcome, suspects))
    for opening, state in _WITH_REASONS.items():
        firsts = {(t.name, t.reason): t for t in reversed(outcome.having(state)) if t.reason}
        said += [f"{opening}: {describe(test)}" for test in reversed(firsts.values())]
    return said + [describe(test) for test in outcome.having(State.CLEAR) if test.is_error][:1]


def _is_of_one_library(test: Test[Row], outcome: Outcome[Row]) -> bool:
    """Only two builds of one library have commits between them."""
    entries = outcome.gate.config.get("implementations") or {}
    names = (
        name.removesuffix(optimizer.unoptimized("")) for name in (test.name, test.baseline_name)
    )
    return len({(entries.get(name) or {}).get("adapter") or name for name in names}) == 1


def gate_advice(outcome: Outcome[Row]) -> str:
    """Return what to do next."""
    if outcome.status == gate.PASSED:
        return "Nothing needs to be done."
    if failed := outcome.having(State.REGRESSION):
        if not (slower := [test for test in failed if test.cost]):
            return "Fix the failures above, and run the gate again."
        if slower[0].is_of_variant:
            return (
                "To see which operator types gained the time, run "
                "`onnxbench explain OLD.onnx NEW.onnx --variants`."
            )
        said = (
            "To see which operators of a model lost the time, run `onnxbench explain MODEL` with "
            "the same config."
        )
        if any(_is_of_one_library(test, outcome) for test in slower):
            said = f"To find the commit that caused it, use `onnxbench bisect`. {said}"
        return said
    if outcome.having(State.BLIND) or not (waiting := outcome.having(State.OPEN)):
        return "Do not take this as a pass. Remove the causes above, and run the gate again."
    if early := [test.series for test in waiting if not (test.cost and test.cost.low)]:
        fewest = min(early, key=lambda series: len(series.values))
        said = (
            f"The first test needs {gate.fewest_rounds(1, fewest.alpha)} samples, and a comparison "
            f"has only {len(fewest.values)} so far."
        )
    else:
        samples, more_s = outcome.to_settle()
        said = (
            f"Settling would take about {samples:,} samples, or "
            f"{wording.duration(more_s)} more of measuring."
        )
    more = cautions.more_samples(test.series.plan for test in waiting)
    return f"Do not take this as a pass. {said} {more}"


def gate_lines(outcome: Outcome[Row]) -> list[str]:
    """Return the outcome, its evidence, and what to do next."""
    return [gate_outcome(outcome), *gate_evidence(outcome), gate_advice(outcome)]
