"""One metric of one case, across its samples, and how two such series are compared."""

from __future__ import annotations

import json
import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from onnxbench.analysis import interleaving, intervals
from onnxbench.analysis.interleaving import Moment
from onnxbench.analysis.intervals import Ratio
from onnxbench.contracts.case import Label, Parameters
from onnxbench.contracts.manifest import Draft, ListedCase, ListedComparison, MetricFacts
from onnxbench.contracts.record import Entry, Record
from onnxbench.records import CONTROL, FLOOR, STATUSES

LABEL = ("benchmark", "workload", "variant", "size")
MEMORY_DRIFT = 1.02


def _kind(record: Record) -> str:
    """What must be equal for samples to be pooled."""
    inputs = record.get("inputs") or {}
    work = [record.get("model_sha256"), inputs.get("shapes"), inputs.get("digest")]
    return json.dumps([Moment.of(record).hardware, *work])


@dataclass
class Series:
    label: tuple[str, ...]
    implementation: str
    role: str
    threads: int
    metric: str
    described: MetricFacts
    """The metric's unit, direction and meaning."""
    status: str
    reason: str
    records: list[Record]
    mixed: bool = False
    """Samples from other hardware, or of another model or input, were left out."""
    parameters: Parameters = field(default_factory=dict)
    group: str = ""
    alpha: float = intervals.ALPHA
    """The error rate of its intervals."""
    run_off: Series | None = None
    """The same metric on further, fresh samples, if it was a finalist."""

    @property
    def benchmark(self) -> str:
        return self.label[0]

    @property
    def is_rival(self) -> bool:
        return self.implementation not in (FLOOR, CONTROL)

    @property
    def higher_is_better(self) -> bool:
        return bool(self.described["better"] == "higher")

    @property
    def is_memory(self) -> bool:
        return bool(self.described["unit"] == "MiB")

    @property
    def drift(self) -> float:
        """The factor that it may move by between two runs of the same code."""
        return MEMORY_DRIFT if self.is_memory else intervals.DRIFT

    @cached_property
    def entries(self) -> list[Entry]:
        return [record["metrics"][self.metric] for record in self.records]

    @cached_property
    def values(self) -> dict[int, float]:
        """By round. A row with any failed sample has none."""
        pairs = zip(self.records, self.entries, strict=True) if self.status == "ok" else ()
        return {record["round"]: entry["value"] for record, entry in pairs}

    @cached_property
    def costs(self) -> dict[int, float]:
        """The values, turned so that lower is better."""
        return {
            r: 1 / value if self.higher_is_better else value for r, value in self.values.items()
        }

    @cached_property
    def median(self) -> float:
        return statistics.median(self.values.values())

    @cached_property
    def by_round(self) -> dict[int, Record]:
        return {record["round"]: record for record in self.records}

    @cached_property
    def moments(self) -> dict[int, Moment]:
        return {record["round"]: Moment.of(record) for record in self.records}

    @property
    def lazy(self) -> bool:
        return self.described["deferrable"] and any(r.get("lazy") for r in self.records)

    @property
    def has_few_calls(self) -> bool:
        """Whether it is a percentile of too few calls to mean what it says."""
        fewest = self.described.get("fewest_calls", 0)
        return any(entry.get("single_calls", fewest) < fewest for entry in self.entries)

    @property
    def newest(self) -> Record:
        return self.records[-1]


Comparisons = list[list[Series]]
"""The series of each comparison."""


@dataclass(frozen=True)
class Results:
    """What one benchmark measured."""

    manifest: Draft
    comparisons: Comparisons


def _series(
    label: tuple[str, ...],
    case: ListedCase,
    metric: str,
    described: MetricFacts,
    found: list[Record],
) -> Series:
    who = (label, case["implementation"], case["role"], case["threads"], metric, described)
    if case["unavailable"]:
        return Series(*who, "unavailable", case["unavailable"], [])
    taken = [record for record in found if not record.get("skipped")] or found
    failed = [r["metrics"][metric] for r in taken if r["metrics"][metric]["status"] != "ok"]
    if failed:
        worst = min(failed, key=lambda entry: STATUSES.index(entry["status"]))
        share = f" (in {len(failed)} of {len(taken)} samples)" if len(failed) < len(taken) else ""
        return Series(*who, worst["status"], worst["reason"] + share, taken)
    newest = _kind(max(taken, key=lambda record: record["started_at"]))
    alike = [record for record in taken if _kind(record) == newest]
    return Series(*who, "ok", "", alike, mixed=len(alike) < len(taken))


def label_of(comparison: Label) -> tuple[str, str, str, str]:
    return (
        comparison["benchmark"],
        comparison["workload"],
        comparison["variant"],
        comparison["size"],
    )


def of_comparison(
    comparison: ListedComparison, metrics: Mapping[str, MetricFacts], records: Mapping[str, Record]
) -> list[Series]:
    label, collected = label_of(comparison), []
    for name, described in metrics.items():
        for case in (case for case in comparison["cases"] if name in case["metrics"]):
            made = _series(label, case, name, described, [records[p] for p in case["records"]])
            made.parameters = comparison.get("parameters", {})
            made.group = comparison.get("group", "")
            made.alpha = comparison.get("alpha", intervals.ALPHA)
            if further := [records[path] for path in case.get("run_off", ())]:
                made.run_off = _series(label, case, name, described, further)
            collected.append(made)
    return collected


def collect(manifest: Draft, records: Mapping[str, Record]) -> Comparisons:
    """`records` holds those that the manifest names, by path."""
    return [
        of_comparison(each, manifest["benchmarks"][each["benchmark"]]["metrics"], records)
        for each in manifest["comparisons"]
    ]


def counterpart(series: Series, among: list[Series], implementation: str | None) -> Series | None:
    """That implementation's series of the same metric, at the same thread count or the nearest."""
    found = [s for s in among if (s.implementation, s.metric) == (implementation, series.metric)]
    return min(found, key=lambda other: abs(other.threads - series.threads), default=None)


def baseline_of(series: Series, among: list[Series], baselines: dict[str, str]) -> Series | None:
    if series.role == FLOOR:
        return None
    crosses = series.is_rival and not series.described["by_role"]
    return counterpart(series, among, (crosses and baselines.get("all")) or baselines[series.role])


def are_alike(first: Series, second: Series, same_model: bool = True) -> bool:
    """Both have figures, from the same hardware and, unless they are variants, the same work."""
    if not first.values or not second.values:
        return False
    one, other = (json.loads(_kind(series.records[0])) for series in (first, second))
    pairs = list(zip(one, other, strict=True))[: None if same_model else 1]
    return all(a == b or None in (a, b) for a, b in pairs)


def are_apart(first: Series, second: Series) -> bool:
    return interleaving.apart(first.moments, second.moments)


def _round_ratio(baseline: Series, candidate: Series, round_: int) -> float:
    """Of costs. Rivals that took turns are compared turn by turn."""
    records = [series.by_round[round_] for series in (baseline, candidate)]
    contests = [record.get("turns", {}).get("contest") for record in records]
    first, second = (
        record["metrics"][series.metric].get("turns")
        for record, series in zip(records, (baseline, candidate), strict=True)
    )
    if not (first and second and contests[0] and contests[0] == contests[1]):
        return candidate.costs[round_] / baseline.costs[round_]
    logs = (math.log(ours / theirs) for theirs, ours in zip(first, second, strict=False))
    return math.exp(statistics.median(logs) * (-1 if baseline.higher_is_better else 1))


def compare_costs(baseline: Series, candidate: Series, alpha: float | None = None) -> Ratio:
    """Candidate over baseline, turned so that lower is better. They must be alike."""
    alpha = alpha or candidate.alpha
    if are_apart(baseline, candidate):
        sides = (list(series.costs.values()) for series in (baseline, candidate))
        result = intervals.compare_apart(next(sides), next(sides), baseline.drift, alpha)
    else:
        rounds = sorted(baseline.costs.keys() & candidate.costs.keys())
        ratios = [_round_ratio(baseline, candidate, round_) for round_ in rounds]
        result = intervals.compare_rounds([1.0] * len(ratios), ratios, alpha)
    return result if can_be_judged(baseline, candidate) else result._replace(verdict=None)


def can_be_judged(baseline: Series, candidate: Series) -> bool:
    """Not if only one is lazy, so that they did different work, nor a tail of too few calls."""
    few_calls = baseline.has_few_calls or candidate.has_few_calls
    return baseline.lazy == candidate.lazy and not few_calls


def compare(baseline: Series, candidate: Series, alpha: float | None = None) -> Ratio:
    """Candidate over baseline, in the metric's own unit. They must be alike."""
    result = compare_costs(baseline, candidate, alpha)
    return result.inverted() if baseline.higher_is_better else result
