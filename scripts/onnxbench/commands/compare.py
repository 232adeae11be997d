"""`onnxbench compare`: judge the last run against the first."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter

from onnxbench.analysis import between_runs, wording
from onnxbench.analysis.between_runs import Change
from onnxbench.analysis.intervals import MIN_ROUNDS
from onnxbench.config import spelling
from onnxbench.errors import Refused
from onnxbench.report import terminal
from onnxbench.report.prose import place
from onnxbench.runs import loader

_HEADER = ("case", "base", "new", "new over base", "interval", "allowed", "verdict")
_ALL = 10**6
# Here `equivalent` would overstate it: the allowance can be far wider than 5%.
_WORDS = {"equivalent": "within the allowance", None: "with too few samples"}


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


def _line(change: Change) -> list[str]:
    unit, result = change.new.unit, change.result
    return [
        place(change.new),
        *(f"{wording.number(series.median)} {unit}" for series in (change.base, change.new)),
        f"{wording.number(result.ratio)}x, {wording.direction(result.ratio, unit)}",
        wording.interval(result.low, result.high),
        f"{change.allowed - 1:.0%}",
        _WORDS.get(result.verdict) or str(result.verdict),
    ]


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
        raise Refused("the runs cannot be compared: they were measured on different hardware.")
    outcome = between_runs.compare(base, new, margin)
    if not (outcome.changes or outcome.failing):
        raise Refused(
            "the runs cannot be compared: they share no case with the same model and inputs."
        )
    verdicts = Counter(change.result.verdict for change in outcome.changes)
    shown = [c for c in outcome.changes if arguments.all or c.result.verdict in ("worse", "better")]
    if shown:
        title = "apart, against " + ("the margin" if margin else "drift")
        terminal.table(out, f"Changes, judged {title}", _HEADER, list(map(_line, shown)))
    terminal.lines(out, "Vanished", map(place, outcome.vanished), _ALL)
    failing = (f"{place(series)}: {series.status}: {series.reason}" for series in outcome.failing)
    terminal.lines(out, "Now failing", failing, _ALL)
    terminal.lines(
        out,
        "Not compared: another model, other inputs, or lazy on one side",
        map(place, outcome.unlike),
    )
    counts = [f"{count} {_WORDS.get(verdict, verdict)}" for verdict, count in verdicts.items()]
    counts += [
        f"{len(outcome.vanished)} vanished",
        f"{len(outcome.failing)} now failing",
        f"{outcome.added} new",
    ]
    out.print(f"\nRows: {', '.join(counts)}.")
    if verdicts["worse"] or outcome.vanished or outcome.failing:
        return 1
    if verdicts[None]:
        raise Refused(
            f"the runs cannot be compared in full: a verdict takes {MIN_ROUNDS} samples. "
            "Take more, or give --margin."
        )
    return 0


def main(arguments: Namespace) -> int:
    with loader.blaming(arguments.base, *arguments.new):
        return _judge(arguments)
