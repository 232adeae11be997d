"""The short table that the terminal and the Markdown summary share, and the words of its cells."""

from __future__ import annotations

from collections.abc import Iterator

from onnxbench.analysis import wording
from onnxbench.records import CONTROL, FLOOR, Json

HEADER = ("case", "implementation", "median", "95% interval", "ratio", "verdict", "flags")
_HEADLINES = {
    "cold_start": ("first_result",),
    "load_save": ("load_touched", "save"),
    "session_init": ("first_result",),
    "inference": ("latency", "prefill_rate", "decode_rate"),
}
_MOST_ROWS = 18


def case(row: Json) -> str:
    return wording.case(row["workload"], row["variant"], row["size"])


def who(row: Json) -> str:
    return f"{row['implementation']} ({wording.count(row['threads'], 'thread')})"


def is_baseline(row: Json) -> bool:
    return bool(row["baseline"] == row["implementation"])


def ratio(row: Json) -> str:
    if row["ratio"] is None or is_baseline(row):
        return "baseline" if is_baseline(row) else ""
    bounds = f" [{row['ratio_low']:.2f}, {row['ratio_high']:.2f}]" if row["ratio_low"] else ""
    unequal = row["baseline_threads"] != row["threads"]
    threads = f" vs {wording.count(row['baseline_threads'], 'thread')}" if unequal else ""
    return f"{wording.number(row['ratio'])}x{bounds}{threads}"


def verdict(row: Json) -> str:
    needed = row["samples_needed"]
    return f"inconclusive (~{needed:,} samples)" if needed else row["verdict"] or ""


def _shortened(rows: list[Json]) -> list[Json]:
    """A long sweep of sizes is shown by its ends."""
    sizes = sorted({int(row["size"]) for row in rows if row["size"].isdecimal()})
    if len(rows) > _MOST_ROWS and sizes:
        rows = [row for row in rows if int(row["size"]) in (sizes[0], sizes[-1])]
    return rows[:_MOST_ROWS]


def short_tables(summary: Json) -> Iterator[tuple[str, list[list[str]]]]:
    """A title and rows for each headline metric."""
    measured = [row for row in summary["rows"] if row["status"] == "ok"]
    for benchmark, described in summary["benchmarks"].items():
        own = [row for row in measured if row["benchmark"] == benchmark]
        own = [row for row in own if row["implementation"] not in (FLOOR, CONTROL)] or own
        for metric in _HEADLINES.get(benchmark, described["metrics"]):
            rows = [row for row in own if row["metric"] == metric]
            shown, facts = _shortened(rows), described["metrics"][metric]
            title = f"{benchmark}: {metric}, {facts['unit']}, {facts['better']} is better"
            title += f" ({len(shown)} of {len(rows)} rows)" if len(shown) < len(rows) else ""
            if shown:
                yield (
                    title,
                    [_line(row, shown[i - 1] if i else None) for i, row in enumerate(shown)],
                )


def _line(row: Json, above: Json | None) -> list[str]:
    return [
        "" if above and case(above) == case(row) else case(row),
        who(row),
        wording.number(row["median"]),
        wording.interval(row["ci_low"], row["ci_high"]),
        ratio(row),
        verdict(row),
        " ".join(row["flags"]),
    ]


def gate_lines(gate: Json) -> list[str]:
    tested = f"{wording.listing(gate['candidates'])}, {wording.count(gate['tests'], 'comparison')}"
    if gate["regressions"]:
        outcome = f"FAILED with {wording.count(len(gate['regressions']), 'regression')}"
    else:
        outcome = "passed" if gate["judged"] else "could judge nothing"
    return [
        f"The gate {outcome} ({tested}).",
        *(f"Regression: {line}" for line in gate["regressions"]),
        *(f"Not judged: {line}" for line in gate["unjudged"]),
    ]
