"""The scoreboard: a screenful of cases, each with its baseline and the rivals' ratios to it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from onnxbench.analysis import flags, titles, wording
from onnxbench.analysis.rows import Row
from onnxbench.report import prose
from onnxbench.report.summary import Summary
from onnxbench.runs import optimizer

HEADER = ("Library", "Result", "Compared with the baseline", "Notes")
_MOST_ROWS = 23
"""How many rows it may print, titles included."""


@dataclass(frozen=True)
class Score:
    implementation: str
    name: str
    """The implementation, with its thread count unless the title gives that."""
    figure: str
    change: str
    note: str
    """Its warnings, and its record over all cases if some are left out."""
    tone: str
    """Its verdict, if that is `better` or `worse`."""


@dataclass(frozen=True)
class Line:
    """One metric of one case."""

    title: str
    baseline: Score | None
    scores: list[Score]

    @property
    def all(self) -> list[Score]:
        return [self.baseline, *self.scores] if self.baseline else self.scores


@dataclass(frozen=True)
class Board:
    lines: list[Line]
    legend: str


Case = list[Row]
"""The rows that share a title and a baseline."""


def _record(row: Row, group: Sequence[Case]) -> str:
    """Count an implementation's verdicts over all cases of a metric."""
    own = [r for case in group for r in case if r.implementation == row.implementation and r.result]
    counts = Counter(
        wording.direction(r.ratio or 1, r.unit) for r in own if r.verdict in ("better", "worse")
    )
    if len(own) < 2 or not counts:
        return ""
    said = wording.listing(f"{word} in {count}" for word, count in counts.most_common())
    return f"{said} of this benchmark's {len(own)} cases"


def _score(row: Row, threads: int, is_mixed: bool, record: str) -> Score:
    name = row.implementation
    if is_mixed:
        name += f" on {wording.count(row.threads, 'thread')}"
    change = "baseline" if row.is_baseline and row.threads == threads else ""
    if row.result:
        change = wording.change(row.result, row.unit)
    notes = [flags.label(flag) for flag in row.doubts if flag not in flags.GUESSES]
    note = "; ".join(filter(None, [record, *notes]))
    tone = row.verdict if row.verdict in ("better", "worse") else ""
    return Score(row.implementation, name, prose.figure(row, row.figure), change, note, tone or "")


def _line(case: Case, counted: Sequence[Case]) -> Line:
    """`counted` has the cases that each rival's record is taken over, if it is to be shown."""
    threads = case[0].baseline_threads or case[0].threads
    first = next((row for row in case if row.is_baseline), None)
    is_mixed = any(row.threads != threads for row in case)
    baseline = _score(first, threads, is_mixed, "") if first else None
    scores, seen = [], set()
    for row in (row for row in case if row is not first):
        record = "" if row.implementation in seen else _record(row, counted)
        scores.append(_score(row, threads, is_mixed, record))
        seen.add(row.implementation)
    title = titles.heading(case[0], case[0].subject)
    if not is_mixed:
        title += f", {wording.count(threads, 'thread')}"
    return Line(title, baseline, scores)


def _ends(case: Case, leading: set[Row]) -> Case:
    """Keep each rival on its fewest and its most threads, and what a leading finding names."""
    counts = defaultdict(list)
    for row in case:
        counts[row.implementation].append(row.threads)
    kept = []
    for row in case:
        own = counts[row.implementation]
        is_end = row.threads == min(own) or (row.threads == max(own) and not row.is_baseline)
        if is_end or row in leading:
            kept.append(row)
    return kept


def _joined(cases: list[Case]) -> list[Case]:
    """Where a baseline has no rival on more threads, its row joins the case on fewer threads."""
    found: list[Case] = []
    for case in cases:
        is_alone = len(case) == 1 and case[0].is_baseline
        if is_alone and found and found[-1][0].subject == case[0].subject:
            found[-1] += case
        else:
            found.append(case)
    return found


def _groups(rows: Iterable[Row]) -> list[list[Case]]:
    """Return the cases of each metric and baseline. The last benchmark's come first."""
    found: dict[str, dict[object, dict[object, Case]]] = {}
    for row in rows:
        kind = row.metric, row.baseline_name, row.optimizer
        cases = found.setdefault(row.plan.name, {}).setdefault(kind, {})
        cases.setdefault((row.subject, row.baseline_threads), []).append(row)
    groups = (cases for own in reversed(found.values()) for cases in own.values())
    return [_joined(list(cases.values())) for cases in groups]


def _has_no_ratio(case: Case) -> bool:
    return not any(row.result for row in case)


def _by_interest(group: list[Case], leading: set[Row]) -> list[Case]:
    """Put one case of each model first: a leading finding's, and else the largest."""

    def dullness(case: Case) -> tuple[bool, bool, int]:
        return _has_no_ratio(case), leading.isdisjoint(case), -(case[0].subject.elements or 0)

    seen: Counter[str] = Counter()
    ranked = []
    for case in sorted(group, key=dullness):
        ranked.append((seen[case[0].subject.workload], case))
        seen[case[0].subject.workload] += 1
    return [case for _, case in sorted(ranked, key=lambda entry: entry[0])]


def _chosen(groups: list[list[Case]], leading: set[Row]) -> set[Row]:
    """Give each group a case before any gets a second. Return the first row of each case."""
    wanted = []
    for group in groups:
        for rank, case in enumerate(_by_interest(group, leading)):
            is_minor = _has_no_ratio(case) or case[0].optimizer == optimizer.OFF
            wanted.append(((is_minor, rank, leading.isdisjoint(case)), case))
    chosen: set[Row] = set()
    room = _MOST_ROWS
    for _, case in sorted(wanted, key=lambda entry: entry[0]):
        room -= 1 + len(_ends(case, leading))
        if room < 0 and 0 < len(chosen) < len(wanted) - 1:  # a last one is printed, not announced
            break
        chosen.add(case[0])
    return chosen


def of(summary: Summary) -> Board:
    measured = dict.fromkeys(row for row in summary.deciding if row.plan.ranked and row.values)
    groups = _groups(measured)
    leading = {row for finding in summary.lead for row in finding.rows}
    chosen = _chosen(groups, leading)
    lines, rows = [], []
    for group in groups:
        shown = [_ends(case, leading) for case in group if case[0] in chosen]
        for case in shown:
            is_summing_up = case is shown[0] and len(shown) < len(group)
            lines.append(_line(case, group if is_summing_up else []))
            rows += case
    notes = [prose.INTERVALS] if any(row.ratio_low for row in rows) else []
    if any(score.figure.endswith("*") for line in lines for score in line.scores):
        notes.append(prose.PAIRED)
    if rows and all(row.is_checked for row in rows):
        notes.insert(0, "All of these results passed their correctness checks.")
    if left_out := sum(map(len, groups)) - len(lines):
        notes.append(f"The full report has {wording.count(left_out, 'more comparison')}.")
    return Board(lines, " ".join(notes))
