"""The scoreboard: each implementation against its baseline, benchmark by benchmark."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from onnxbench.analysis import flags, wording
from onnxbench.analysis.findings import Caveats
from onnxbench.analysis.rows import Row
from onnxbench.report import cells
from onnxbench.report.summary import Summary
from onnxbench.runs import optimizer

_MOST_LINES = 10
_GRAINS: tuple[Callable[[Row], str], ...] = (
    lambda row: str(row.subject),
    lambda row: row.subject.workload,
    lambda _: "",
)
"""A line holds one case if all then fit, or else a workload, or else a whole benchmark."""
_NO_VERDICT, _DISTURBED = "?", "*"
_UNDECIDED = {None, "inconclusive"}


@dataclass(frozen=True)
class Score:
    implementation: str
    text: str
    tone: str
    """`better` or `worse` if that is the verdict in every case, and otherwise empty."""


@dataclass(frozen=True)
class Line:
    title: str
    against: str
    """The baseline, with its thread count, and its figure if that is a single one."""
    scores: list[Score]
    marks: set[str]
    """The marks that it shows, which the legend must explain."""

    def of(self, implementation: str) -> list[Score]:
        return [score for score in self.scores if score.implementation == implementation]


@dataclass(frozen=True)
class Board:
    lines: list[Line]
    implementations: list[str]
    legend: str


def _figures(rows: list[Row]) -> str:
    medians = [row.median for row in rows]
    ends = dict.fromkeys(map(wording.number, (min(medians), max(medians))))
    return f"{' to '.join(ends)} {rows[0].unit}"


def _marks(rows: list[Row]) -> str:
    doubts = dict.fromkeys(flag for row in rows for flag in row.doubts)
    named = [flag for flag in doubts if flag not in (*flags.DISTURBED, *flags.GUESSES)]
    is_disturbed = any(flag in doubts for flag in flags.DISTURBED)
    return _DISTURBED * is_disturbed + f" ({', '.join(named)})" * bool(named)


def _score(rows: list[Row], cases: int) -> Score:
    """One implementation at one thread count, in a line that holds that many cases."""
    first, compared = rows[0], [row for row in rows if row.ratio]
    verdicts = {row.verdict for row in compared}
    parts = [_figures(rows)] if cases == 1 or not compared else []
    if verdicts == {"equivalent"}:
        parts.append("within 5%")
    elif compared:
        gaps = wording.gaps((row.ratio or 1 for row in compared), first.unit)
        parts.append(gaps + _NO_VERDICT * bool(verdicts & _UNDECIDED))
    text = ", ".join(parts) + _marks(rows)
    if len(compared or rows) < cases:
        text += f" in {len(compared or rows)} of {cases} cases"
    if first.threads != (first.baseline_threads or 1):
        text = f"on {wording.count(first.threads, 'thread')}: {text}"
    tone = str(first.verdict) if verdicts in ({"better"}, {"worse"}) else ""
    return Score(first.implementation, text, tone)


def _ends(counts: set[int]) -> list[int]:
    return sorted({min(counts), max(counts)})


def _line(title: str, rows: list[Row]) -> Line:
    cases = len({row.subject for row in rows})
    scores = []
    for name in dict.fromkeys(row.implementation for row in rows if not row.is_baseline):
        own = [row for row in rows if row.implementation == name]
        for threads in _ends({row.threads for row in own}):
            scores.append(_score([row for row in own if row.threads == threads], cases))
    base = [row for row in rows if row.is_baseline]
    figures = f" {_figures(base)}" if base and (cases == 1 or not scores) else ""
    against = f"{cells.against(base[0])}{figures}{_marks(base)}" if base else "no figure"
    if all("unlike_optimizer" in row.flags for row in rows):
        against = "no baseline"
    marks = set()
    if any(row.ratio and not row.is_baseline and row.verdict in _UNDECIDED for row in rows):
        marks.add(_NO_VERDICT)
    if Caveats.of(rows).disturbed:
        marks.add(_DISTURBED)
    return Line(title, against, scores, marks)


def _lines(rows: list[Row], grain: Callable[[Row], str]) -> Iterator[Line]:
    groups: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        key = row.plan.name, row.metric, row.baseline_name or "", grain(row), row.optimizer
        groups.setdefault(key, []).append(row)
    for (benchmark, metric, _, case, state), own in groups.items():
        title = optimizer.qualified(f"{benchmark} {metric}", state) + f": {case}" * bool(case)
        for threads in _ends({row.baseline_threads or 0 for row in own}):
            yield _line(title, [row for row in own if (row.baseline_threads or 0) == threads])


def of(summary: Summary) -> Board:
    rows = [row for row in summary.rows if row.is_headline and row.plan.ranked and row.is_rival]
    for grain in _GRAINS:
        if len(lines := list(_lines(rows, grain))) <= _MOST_LINES:
            break
    if len(lines) > _MOST_LINES:
        lines = [line for line in lines if line.scores] or lines
    scores = [score for line in lines for score in line.scores]
    unsure = [r for r in rows if r.ratio and not r.is_baseline and not r.ratio_low]
    fewest = wording.count(min((len(row.records) for row in unsure), default=0), "sample")
    why = f"in {fewest}, too few for a verdict" if unsure else "no verdict in at least one case"
    marks = {mark for line in lines for mark in line.marks}
    meanings = {_NO_VERDICT: why, _DISTURBED: "some samples were disturbed"}
    legend = " ".join(f"{mark} {meaning}." for mark, meaning in meanings.items() if mark in marks)
    return Board(lines, list(dict.fromkeys(score.implementation for score in scores)), legend)
