"""An ordered series of implementations, such as releases: each against the one before it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from onnxbench.analysis import comparing, titles, wording
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.rows import Against, Row, figure_beside

QUESTION = "Which release changed it?"


def _step(row: Row, previous: Against) -> Finding:
    before, result = previous.other, previous.result
    figures = before.median, figure_beside(row, before, result.ratio)
    text = (
        f"{titles.heading(row, row.subject)}, {wording.count(row.threads, 'thread')}: it got "
        f"{wording.bounded(result, row.unit)} from {before.implementation} to "
        f"{row.implementation}, going from {wording.interval(*figures)} {row.unit}."
    )
    return Finding(QUESTION, text, [row])


def findings(releases: Mapping[str, Sequence[str]], rows: Iterable[Row]) -> Iterator[Finding]:
    """Yield the steps, the largest first; and for a series with none, how sure that is."""
    judged = [
        (row, row.previous)
        for row in rows
        if row.previous and comparing.can_be_judged(row.previous.other, row)
    ]
    for name, members in releases.items():
        pairs = [(row, previous) for row, previous in judged if row.implementation in members]
        steps = [pair for pair in pairs if pair[1].result.verdict in ("better", "worse")]
        steps.sort(key=lambda pair: min(pair[1].result.ratio, 1 / pair[1].result.ratio))
        yield from (_step(*pair) for pair in steps)
        if unsure := sum(each.result.verdict in (None, "inconclusive") for _, each in pairs):
            yield Finding(
                QUESTION,
                f"{name}: {unsure} of {len(pairs)} comparisons with the release before are not "
                "settled, so a step may hide there.",
                is_open=True,
            )
        elif pairs and not steps:
            yield Finding(QUESTION, f"{name}: every release is within 5% of the one before it.")
