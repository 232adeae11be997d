"""The words of cells and lines that the terminal, the Markdown summary and the page share."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from onnxbench.analysis import wording
from onnxbench.contracts.summary import GateOutcome, Row, Summary, Table
from onnxbench.records import CONTROL, FLOOR


def case(row: Row) -> str:
    return wording.case(row["workload"], row["variant"], row["size"])


def who(row: Row) -> str:
    return f"{row['implementation']} ({wording.count(row['threads'], 'thread')})"


def is_baseline(row: Row) -> bool:
    return bool(row["baseline"] == row["implementation"])


def is_rival(row: Row) -> bool:
    return row["implementation"] not in (FLOOR, CONTROL)


def against(row: Row) -> str:
    """Its baseline, with the thread count."""
    if not row["baseline"]:
        return ""
    return f"{row['baseline']} ({wording.count(row['baseline_threads'] or 1, 'thread')})"


def ratio(row: Row) -> str:
    if row["ratio"] is None or is_baseline(row):
        return "baseline" if is_baseline(row) else ""
    bounds = f" [{row['ratio_low']:.2f}, {row['ratio_high']:.2f}]" if row["ratio_low"] else ""
    return f"{wording.number(row['ratio'])}x{bounds} of {against(row)}"


def verdict(row: Row) -> str:
    if row["ratio"] is None or is_baseline(row):
        return ""
    gap, needed = wording.gaps([row["ratio"]], row["unit"]), row["samples_needed"]
    if row["verdict"] in ("better", "worse"):
        return f"{row['verdict']}: {gap}"
    if row["ratio_low"] is None:
        return f"{gap} in {wording.count(row['samples'], 'sample')}, too few for a verdict"
    return f"inconclusive (~{needed:,} samples)" if needed else row["verdict"] or "no verdict"


def value(held: object) -> str:
    """A cell of a table that a benchmark adds."""
    if isinstance(held, bool):
        return "yes" if held else "no"
    if isinstance(held, float):
        if held and abs(held) < 1e-3:
            return f"{held:.1e}"
        return f"{held:.6g}" if 0.99 < held < 1 else wording.number(held)  # as a cosine is
    if isinstance(held, list):
        return ", ".join(map(str, held))
    return "" if held is None else str(held)


def filled(table: Table) -> list[str]:
    """The columns that hold something."""
    rows = table["rows"]
    return [name for name in table["columns"] if any(value(row.get(name)) for row in rows)]


def numeric(rows: Iterable[Mapping[str, object]]) -> list[str]:
    """The columns that hold numbers."""
    return list({name for row in rows for name, held in row.items() if type(held) in (int, float)})


def added_columns(rows: list[Row]) -> list[str]:
    """Those of the benchmarks' own columns that these rows use."""
    return list(dict.fromkeys(k for row in rows for k, v in row["more"].items() if v is not None))


def unseen_columns(rows: list[Row]) -> list[str]:
    """The added columns that say more than the name of the case does."""

    def is_seen(column: str, row: Row) -> bool:
        held, words = row["more"].get(column), re.split("[,+]", f"{row['variant']},{row['size']}")
        return not held or held in words or f"{column}={held}" in words

    return [name for name in added_columns(rows) if not all(is_seen(name, row) for row in rows)]


def headline_rows(summary: Summary) -> list[Row]:
    """The measured rows that conclusions are drawn from."""
    return [
        row
        for row in summary["rows"]
        if row["status"] == "ok"
        and row["metric"] in summary["benchmarks"][row["benchmark"]]["headline"]
    ]


def doubts(summary: Summary) -> dict[str, str]:
    """The flags that could change a conclusion, with their advice. Guesses are listed apart."""
    raised = {flag for row in headline_rows(summary) if is_rival(row) for flag in row["doubts"]}
    raised -= {"guessed_dims", "guessed_values"}
    return {flag: text for flag, text in summary["advice"].items() if flag in raised}


def gate_lines(gate: GateOutcome) -> list[str]:
    """The outcome, then what moved."""
    return [
        gate["outcome"],
        *(f"Regression: {line}" for line in gate["regressions"]),
        *(f"Moved: {line}" for line in gate.get("moved", ())),
        *(f"Not judged: {line}" for line in gate["unjudged"]),
    ]


def lead(summary: Summary) -> tuple[str, list[str]]:
    """The title and the sentences to read first. A gate's outcome takes the answers' place."""
    return "In short", summary["decisions"] + ([] if summary["gate"] else summary["highlights"])
