"""The tables that a person would make by hand: one for each metric, with the cases across."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from onnxbench.analysis import titles, wording
from onnxbench.analysis.rows import Results, Row
from onnxbench.records import CONTROL, FLOOR
from onnxbench.report import cells, headlines
from onnxbench.runs import optimizer

_MOST_CASES_ACROSS = 6


class Judged(NamedTuple):
    """A comparison in words, and the verdict that colours it."""

    text: str
    verdict: str | None


class Crosstab(NamedTuple):
    title: str
    header: list[str]
    lines: list[list[object]]


def _value(row: Row | None) -> object:
    if row is None:
        return None
    return row.median if row.values else row.status.replace("_", " ")


def _comparison(row: Row | None) -> Judged:
    if row is None or not row.values:
        return Judged("", None)
    return Judged("; ".join(filter(None, [cells.compared(row), *cells.doubts(row)])), row.verdict)


def _libraries(rows: Sequence[Row]) -> list[tuple[str, int]]:
    """Return each library at each thread count, with the baseline first and the floor last."""
    ordered = sorted(rows, key=lambda row: (row.role == FLOOR, row.role, not row.is_baseline))
    return [
        (name, threads)
        for name in dict.fromkeys(map(cells.library, ordered))
        for threads in sorted({row.threads for row in rows if cells.library(row) == name})
    ]


def _crosstab(rows: Sequence[Row], state: str) -> Crosstab:
    """Return the medians, then the comparisons. Many cases run down, with the libraries across."""
    first, libraries, subjects = rows[0], _libraries(rows), list(headlines.by_subject(rows))
    title = optimizer.qualified(titles.metric(first.plan.name, first.metric), state)
    names = [subject.title for subject in subjects]
    if len({subject.workload for subject in subjects}) == 1:
        title += f": {first.subject.name}"
        names = [", ".join(filter(None, [s.variant, s.size])) or first.unit for s in subjects]
    found = {(row.subject, cells.library(row), row.threads): row for row in rows}
    grid = [[found.get((subject, *each)) for each in libraries] for subject in subjects]
    header, lines = ["Library", "Threads"], [list(each) for each in libraries]
    if len(subjects) > _MOST_CASES_ACROSS:
        header, lines = ["Case"], [[name] for name in names]
        names = [f"{name}, {wording.count(threads, 'thread')}" for name, threads in libraries]
        grid = [list(column) for column in zip(*grid, strict=True)]

    def add_column(name: str, values: Iterable[object]) -> None:
        header.append(name)
        for line, value in zip(lines, values, strict=True):
            line.append(value)

    for name, column in zip(names, grid, strict=True):
        add_column(name, map(_value, column))
    for name, column in zip(names, grid, strict=True):
        if any(row and (row.result or cells.doubts(row)) for row in column):
            against = wording.listing(r.baseline_name or "" for r in column if r and r.result)
            said = f"compared with {against}" if against else "warnings"
            said = f"{name}: {said}" if len(names) > 1 else wording.capital(said)
            add_column(said, map(_comparison, column))
    title += f" ({first.unit}, {first.described.better} is better)"
    return Crosstab(wording.capital(title), header, lines)


def of(results: Results) -> Iterator[Crosstab]:
    """Yield the headline metrics, then the peak memory. A library that is missing gets no line."""
    rows = [r for r in results.rows if r.status != "unavailable" and r.implementation != CONTROL]
    for metric in dict.fromkeys([*results.plan.headline, "peak_rss"]):
        by_state = optimizer.groups((row.optimizer, row) for row in rows if row.metric == metric)
        yield from (_crosstab(own, state) for state, own in by_state.items() if own)
