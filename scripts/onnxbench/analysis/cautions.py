"""Findings on the run itself: what failed, what was guessed, and how noisy the machine was."""

from __future__ import annotations

import json
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

from onnxbench.analysis import questions, wording
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.rows import Row
from onnxbench.contracts.reference import InputsSummary
from onnxbench.records import CONTROL
from onnxbench.runs.run import Run


def failures(rows: Sequence[Row]) -> Iterator[Finding]:
    places = defaultdict(list)
    for row in rows:
        if row.status != "ok":
            places[row.implementation, row.status, row.reason].append(row)
    for (name, status, reason), failed in places.items():
        where = wording.listing(row.plan.name for row in failed)
        if any(row.records for row in failed):
            where += f" on {wording.listing((row.subject.workload for row in failed), most=4)}"
        text = f"{name}, {status} in {where}: {reason.rstrip('.')}."
        yield Finding(questions.FAILED, text, failed)


def _guessed(inputs: InputsSummary) -> Iterator[str]:
    if sizes := [f"{name}={size}" for name, size in inputs.get("guessed", {}).items()]:
        yield f"guessed {wording.listing(sizes)}; set sizes with --dim NAME=SIZE."
    for name, value in inputs.get("guessed_values", {}).items():
        yield f"guessed {name}={value}, which steers the work; set it with --value {name}=VALUE."


def guesses(run: Run) -> Iterator[Finding]:
    """Yield the sizes and values that users' models were fed for want of their own."""
    models = defaultdict(list)
    for record in run.records.values():
        inputs = record.get("inputs")
        if inputs and record["role"] == "runtime" and not inputs.get("built_in"):
            for said in _guessed(inputs):
                models[said].append(record["workload"])
    for said, names in models.items():
        yield Finding(questions.GUESSED, f"{wording.listing(names)}: {said}")


def _controls(rows: Sequence[Row]) -> list[tuple[Row, float, str]]:
    """Return each control that has a ratio, with that ratio and its baseline's name."""
    return [
        (row, row.ratio, row.baseline.implementation)
        for row in rows
        if row.implementation == CONTROL and row.ratio and row.baseline
    ]


def noise(rows: Sequence[Row]) -> Iterator[Finding]:
    """Say what the control reveals in each benchmark."""
    by_benchmark = defaultdict(list)
    for control in _controls(rows):
        by_benchmark[control[0].plan.name].append(control)
    for benchmark, own in by_benchmark.items():
        row, ratio, baseline = max(own, key=lambda control: abs(math.log(control[1])))
        bounds = wording.interval(row.ratio_low, row.ratio_high) or "no interval"
        yield Finding(
            questions.NOISE,
            f"{benchmark}: {baseline} differs from itself by up to "
            f"{abs(ratio - 1):.1%} ({row.metric}: ratio {ratio:.3f}, {bounds}).",
        )


def _warnings(run: Run, rows: Sequence[Row]) -> Iterator[str]:
    for row, ratio, baseline in _controls(rows):
        if row.verdict in ("better", "worse"):
            yield (
                f"The control is {row.verdict} than {baseline}, which is the same code, in "
                f"{row.plan.name} {row.metric} ({ratio:.2f}x). Doubt verdicts of that size."
            )
    places = defaultdict(list)
    for row in rows:
        if row.is_rival and row.baseline and not row.baseline.values:
            missing = row.baseline.implementation, row.baseline.status
            places[missing].append(f"{row.plan.name} {row.subject}")
    for (name, status), own in places.items():
        yield (
            f"There are no ratios or verdicts in {wording.listing(own, most=4)}, since the "
            f"baseline, {name}, has no figure there ({status}). Choose another with --baseline."
        )
    yield from run.manifest["warnings"]
    if len({json.dumps(host["hardware"], sort_keys=True) for host in run.hosts}) > 1:
        yield (
            "The records come from more than one kind of hardware. Figures of different "
            "comparisons may not be comparable; keep the run to one kind of node."
        )


def warnings(run: Run, rows: Sequence[Row]) -> list[Finding]:
    return [Finding(questions.WARNINGS, text) for text in _warnings(run, rows)]


def reused(run: Run, since: float) -> list[Finding]:
    """Say when the samples were taken that are older than `since`, in Unix seconds."""
    times = sorted(r["started_at"] for r in run.records.values() if r["started_at"] < since)
    if not times:
        return []
    first, last = (time.strftime("%Y-%m-%d %H:%M", time.gmtime(t)) for t in (times[0], times[-1]))
    when = f"at {first}" if first == last else f"from {first} to {last}"
    share = "All" if len(times) == len(run.records) else f"{len(times):,} of the"
    return [
        Finding(
            questions.REUSED,
            f"{share} {wording.count(len(run.records), 'sample')} were measured earlier, {when} "
            "UTC. Add --again to measure afresh.",
        )
    ]
