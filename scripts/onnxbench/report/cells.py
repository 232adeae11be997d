"""The short table that the terminal and the Markdown summary share, and the words of its cells."""

from __future__ import annotations

from collections.abc import Iterator

from onnxbench.analysis import wording
from onnxbench.contracts.summary import GateOutcome, Row, Summary
from onnxbench.records import CONTROL, FLOOR

HEADER = ("case", "implementation", "median", "95% interval", "ratio", "verdict", "flags")
_MOST_ROWS = 18


def case(row: Row) -> str:
    return wording.case(row["workload"], row["variant"], row["size"])


def who(row: Row) -> str:
    return f"{row['implementation']} ({wording.count(row['threads'], 'thread')})"


def is_baseline(row: Row) -> bool:
    return bool(row["baseline"] == row["implementation"])


def ratio(row: Row) -> str:
    if row["ratio"] is None or is_baseline(row):
        return "baseline" if is_baseline(row) else ""
    bounds = f" [{row['ratio_low']:.2f}, {row['ratio_high']:.2f}]" if row["ratio_low"] else ""
    unequal = row["baseline_threads"] != row["threads"]
    threads = f" vs {wording.count(row['baseline_threads'] or 1, 'thread')}" if unequal else ""
    return f"{wording.number(row['ratio'])}x{bounds}{threads}"


def verdict(row: Row) -> str:
    needed = row["samples_needed"]
    return f"inconclusive (~{needed:,} samples)" if needed else row["verdict"] or ""


def _shortened(rows: list[Row]) -> list[Row]:
    """A long sweep of sizes is shown by its ends."""
    sizes = sorted({int(row["size"]) for row in rows if row["size"].isdecimal()})
    if len(rows) > _MOST_ROWS and sizes:
        rows = [row for row in rows if int(row["size"]) in (sizes[0], sizes[-1])]
    return rows[:_MOST_ROWS]


def short_tables(summary: Summary) -> Iterator[tuple[str, list[list[str]]]]:
    """A title and rows for each headline metric."""
    measured = [row for row in summary["rows"] if row["status"] == "ok"]
    for benchmark, described in summary["benchmarks"].items():
        own = [row for row in measured if row["benchmark"] == benchmark]
        own = [row for row in own if row["implementation"] not in (FLOOR, CONTROL)] or own
        for metric in described["headline"]:
            rows = [row for row in own if row["metric"] == metric]
            shown, facts = _shortened(rows), described["metrics"][metric]
            title = f"{benchmark}: {metric}, {facts['unit']}, {facts['better']} is better"
            title += f" ({len(shown)} of {len(rows)} rows)" if len(shown) < len(rows) else ""
            if shown:
                yield (
                    title,
                    [_line(row, shown[i - 1] if i else None) for i, row in enumerate(shown)],
                )


def _line(row: Row, above: Row | None) -> list[str]:
    return [
        "" if above and case(above) == case(row) else case(row),
        who(row),
        wording.number(row["median"]),
        wording.interval(row["ci_low"], row["ci_high"]),
        ratio(row),
        verdict(row),
        " ".join(row["flags"]),
    ]


def gate_lines(gate: GateOutcome) -> list[str]:
    return [
        gate["outcome"],
        *(f"Regression: {line}" for line in gate["regressions"]),
        *(f"Not judged: {line}" for line in gate["unjudged"]),
    ]
