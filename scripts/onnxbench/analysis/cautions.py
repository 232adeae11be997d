"""Findings on the run itself: what failed, what was guessed, and how noisy the machine was."""

from __future__ import annotations

import json
import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from onnxbench.analysis import flags, questions, titles, wording
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.intervals import Ratio
from onnxbench.analysis.rows import Row
from onnxbench.contracts.reference import InputsSummary
from onnxbench.records import CONTROL
from onnxbench.runs.outline import BenchmarkPlan
from onnxbench.runs.run import Run


def _benchmarks(rows: Iterable[Row]) -> str:
    return wording.listing(titles.quoted(row.plan.name) for row in rows)


def failures(rows: Sequence[Row]) -> Iterator[Finding]:
    """Yield a finding for each cause. Implementations that never started may share one."""
    places = defaultdict(list)
    for row in rows:
        if row.status != "ok":
            places[row.implementation if row.records else "", row.status, row.reason].append(row)
    for (name, status, reason), failed in places.items():
        if name:
            models = wording.listing((row.subject.name for row in failed), most=4)
            said = f"{name} {titles.status(status)} on {models}, in {_benchmarks(failed)}"
        else:
            said = f"{wording.listing(row.implementation for row in failed)} ({status})"
        yield Finding(questions.FAILED, f"{said}: {reason.rstrip('.')}.", failed)


def _guessed(inputs: InputsSummary) -> Iterator[str]:
    if sizes := [f"{name}={size}" for name, size in inputs.get("guessed", {}).items()]:
        yield (
            f"leaves input sizes open, so {wording.listing(sizes)} "
            f"{'was' if len(sizes) == 1 else 'were'} guessed. Set yours with --dim NAME=SIZE."
        )
    for name, value in inputs.get("guessed_values", {}).items():
        yield (
            f"has an input that decides how much work is done, and {name}={value} was guessed. "
            f"Set yours with --value {name}=VALUE."
        )


def guesses(run: Run) -> Iterator[Finding]:
    """Yield the sizes and values that users' models were fed for want of their own."""
    models = defaultdict(list)
    for record in run.records.values():
        inputs, name = record.get("inputs"), record["workload"]
        if inputs and record["role"] == "runtime" and not inputs.get("built_in"):
            for said in _guessed(inputs):
                models[said].append(
                    run.outline.benchmarks[record["benchmark"]].model_titles.get(name, name)
                )
    for said, names in models.items():
        each = "Each of " if len(set(names)) > 1 else ""
        yield Finding(questions.GUESSED, f"{each}{wording.listing(names)} {said}")


def _controls(rows: Sequence[Row]) -> list[tuple[Row, Ratio]]:
    return [(row, row.result) for row in rows if row.implementation == CONTROL and row.result]


def _against_itself(row: Row, result: Ratio) -> str:
    return (
        f"{row.baseline_name} was measured twice as a control, and came out "
        f"{wording.bounded(result, row.unit)} the second time, in the {titles.measure(row)} for "
        f"{row.subject.title}"
    )


def noise(rows: Sequence[Row]) -> Iterator[Finding]:
    """Say how far the baseline differs from itself in each benchmark."""
    by_benchmark = defaultdict(list)
    for control in _controls(rows):
        by_benchmark[control[0].plan.name].append(control)
    for benchmark, own in by_benchmark.items():
        said = _against_itself(*max(own, key=lambda control: abs(math.log(control[1].ratio))))
        text = f"{titles.benchmark(benchmark)}: {said}. That is its largest difference from itself."
        yield Finding(questions.NOISE, text)


def _could_mislead(control: Row, result: Ratio, rows: Sequence[Row]) -> bool:
    """A control with a verdict is harmless only where every rival's gap is far larger."""
    if result.verdict not in ("better", "worse"):
        return False
    reach = 2 * max(abs(math.log(bound or 1)) for bound in (result.low, result.high))
    alike = (row for row in rows if (row.plan, row.metric) == (control.plan, control.metric))
    gaps = [abs(math.log(row.result.ratio)) for row in alike if row.is_rival and row.result]
    return min(gaps, default=0) <= reach


def doubts(rows: Iterable[Row], advice: Mapping[str, str]) -> Iterator[Finding]:
    """Yield a finding for each flag that could change a conclusion. Guesses are listed apart."""
    raised = defaultdict(list)
    for row in rows:
        for flag in row.doubts:
            raised[flag].append(row)
    for flag, text in advice.items():
        if flag in raised and flag not in flags.GUESSES:
            names = wording.listing((row.implementation for row in raised[flag]), most=4)
            what = f"{wording.capital(flags.label(flag))} ({names} in {_benchmarks(raised[flag])})"
            yield Finding(questions.WARNINGS, f"{what}. {text}")


def more_samples(plans: Iterable[BenchmarkPlan]) -> str:
    """Say how to get the samples that would settle the open comparisons of these benchmarks."""
    if all(plan.settings.get("samples") == "auto" for plan in plans):
        return "Run the same command again to continue, or raise --time-budget."
    return "Add --samples auto to measure until the result is clear."


def _warnings(run: Run, rows: Sequence[Row]) -> Iterator[str]:
    for row, result in _controls(rows):
        if _could_mislead(row, result, rows):
            yield (
                f"{_against_itself(row, result)}. Do not trust a difference of that size there; "
                "measure again on a quieter machine, with --again."
            )
    places = defaultdict(list)
    for row in rows:
        if row.is_rival and row.baseline and not row.baseline.values:
            places[row.baseline.implementation, row.baseline.status].append(row)
    for (name, status), own in places.items():
        models = wording.listing((row.subject.title for row in own), most=4)
        yield (
            f"There are no ratios for {models} in {_benchmarks(own)}, because the baseline, "
            f"{name}, {titles.status(status)} there. Choose another with --baseline."
        )
    yield from run.manifest["warnings"]
    if len({json.dumps(host["hardware"], sort_keys=True) for host in run.hosts}) > 1:
        yield (
            "The records come from more than one kind of hardware. Results of different "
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
