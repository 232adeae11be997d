"""`onnxbench compare`: judge the last run against the first."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter

from onnxbench.analysis import between_runs, gate, wording
from onnxbench.analysis.between_runs import Judgement
from onnxbench.analysis.gate import State, Test
from onnxbench.analysis.intervals import MIN_ROUNDS, Ratio
from onnxbench.config import spelling
from onnxbench.errors import Refused
from onnxbench.report import terminal
from onnxbench.report.prose import place
from onnxbench.runs import loader
from onnxbench.runs.series import Series

_HEADER = ("case", "base", "new", "new over base", "interval", "allowed", "verdict")
_ALL = 10**6
_WITHIN = "within the allowance"
_TITLES = {
    "Vanished or now failing": (State.REGRESSION,),
    "Not judged": (State.BLIND, State.OPEN),
    "Left out": (State.EXEMPT,),
}


def _margin(written: str | None) -> float | None:
    if written is None:
        return None
    try:
        percent = spelling.number(written.strip().removesuffix("%"))
    except ValueError:
        percent = -1
    if percent < 0:
        raise Refused(f"--margin {written}: expected a percentage of 0 or more, such as 10")
    return 1 + percent / 100


def _verdict(test: Test[Series], allowed: float) -> str:
    """`equivalent` would overstate it, since the allowance can be far wider than 5%."""
    if test.state is State.CLEAR:
        is_better = test.cost and test.cost.high and test.cost.high < 1 / allowed
        return "better" if is_better else _WITHIN
    return "worse" if test.state is State.REGRESSION else "undecided"


def _line(test: Test[Series], cost: Ratio, allowed: float) -> list[str]:
    new, unit = test.series, test.series.unit
    ratio, low, high, _ = cost.inverted() if new.higher_is_better else cost
    return [
        place(new),
        *(f"{wording.number(series.median)} {unit}" for series in (test.baseline, new)),
        f"{wording.number(ratio)}x, {wording.direction(ratio, unit)}",
        wording.interval(low, high),
        f"{allowed - 1:.0%}",
        _verdict(test, allowed),
    ]


def _show(judgement: Judgement, against: str, show_all: bool) -> None:
    out, tests = terminal.console(), judgement.tests
    timed = [
        _line(t, t.cost, judgement.allowed(t.series)) for t in tests if t.cost and not t.reason
    ]
    if shown := [line for line in timed if show_all or line[-1] != _WITHIN]:
        terminal.table(out, f"Changes, judged apart, against {against}", _HEADER, shown)
    counts = Counter(line[-1] for line in timed)
    for title, states in _TITLES.items():
        said = [f"{place(t.series)}: {t.reason}" for t in tests if t.reason and t.state in states]
        counts[title.lower()] = len(said)
        terminal.lines(out, title, said, 12 if State.EXEMPT in states else _ALL)
    counts["new"] = judgement.added
    out.print(f"\nRows: {', '.join(f'{count} {words}' for words, count in counts.items())}.")


def _judge(arguments: Namespace) -> int:
    margin, out = _margin(arguments.margin), terminal.console()
    paths = [arguments.base, *arguments.new]
    runs, names = [loader.read(path).run for path in paths], list(map(str, paths))
    base, new = runs[0], runs[-1]
    differences = between_runs.differences(base, new) or ["Nothing."]
    terminal.lines(out, f"What differs from {names[0]} to {names[-1]}", differences, _ALL)
    if len(runs) > 2:
        from onnxbench.report import history

        terminal.lines(out, "History", map(str, history.draw(runs, names, arguments.output)), _ALL)
    if between_runs.hardware(base) != between_runs.hardware(new):
        raise Refused(
            "the runs cannot be compared: they were measured on different hardware. "
            "`onnxbench history` follows runs across machines."
        )
    judgement = between_runs.compare(base, new, margin)
    _show(judgement, "the margin" if margin else "drift", arguments.all)
    status, costs = gate.status(judgement.tests), [t.cost for t in judgement.tests if t.cost]
    if status == gate.FAILED:
        return status
    if not costs:
        raise Refused(
            "the runs cannot be compared: no case was measured in each of them separately, with "
            "the same model and inputs. `onnxbench history` follows a model across exports."
        )
    if not all(cost.low for cost in costs):
        raise Refused(
            f"the runs cannot be compared in full: a verdict takes {MIN_ROUNDS} samples. "
            "Take more, or give --margin."
        )
    if status == gate.COULD_NOT_TELL:
        out.print("A slowdown could not be ruled out. Take more samples, or gate in a single run.")
    return status


def main(arguments: Namespace) -> int:
    with loader.blaming(arguments.base, *arguments.new):
        return _judge(arguments)
