"""One metric of one case, across its samples, and how two such series are compared."""

from __future__ import annotations

import json
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from onnxbench.analysis import interleaving, intervals
from onnxbench.analysis.interleaving import Moment
from onnxbench.analysis.intervals import Ratio
from onnxbench.records import CONTROL, FLOOR, STATUSES, Json

LABEL = ("benchmark", "workload", "variant", "size")
MEMORY_DRIFT = 1.02


def _kind(record: Json) -> str:
    """What must be equal for samples to be pooled."""
    inputs = (record.get("inputs") or {}).get("shapes")
    return json.dumps([Moment.of(record).hardware, record.get("model_sha256"), inputs])


@dataclass
class Series:
    label: tuple[str, ...]
    implementation: str
    role: str
    threads: int
    metric: str
    described: Json
    """The metric's unit, direction and meaning."""
    status: str
    reason: str
    records: list[Json]
    mixed: bool = False
    """Samples from other hardware, or of another model or input, were left out."""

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
    def entries(self) -> list[Json]:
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
    def moments(self) -> dict[int, Moment]:
        return {record["round"]: Moment.of(record) for record in self.records}

    @property
    def lazy(self) -> bool:
        return self.described["deferrable"] and any(r.get("lazy") for r in self.records)

    def fact(self, name: str) -> Json:
        """A field of the newest record that holds a mapping."""
        return (self.records[-1].get(name) if self.records else None) or {}


def _series(
    label: tuple[str, ...], case: Json, metric: str, described: Json, found: list[Json]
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


def collect(manifest: Json, records: Mapping[str, Json]) -> list[list[Series]]:
    """The series of each comparison. `records` holds those that the manifest names, by path."""
    collected = []
    for comparison in manifest["comparisons"]:
        label = tuple(comparison[key] for key in LABEL)
        metrics = manifest["benchmarks"][comparison["benchmark"]]["metrics"]
        collected.append(
            [
                _series(label, case, name, described, [records[p] for p in case["records"]])
                for name, described in metrics.items()
                for case in comparison["cases"]
                if name in case["metrics"]
            ]
        )
    return collected


def counterpart(series: Series, among: list[Series], implementation: str | None) -> Series | None:
    """That implementation's series of the same metric, at the same thread count or the nearest."""
    found = [s for s in among if (s.implementation, s.metric) == (implementation, series.metric)]
    return min(found, key=lambda other: abs(other.threads - series.threads), default=None)


def baseline_of(series: Series, among: list[Series], baselines: dict[str, str]) -> Series | None:
    if series.role == FLOOR:
        return None
    crosses = series.is_rival and not series.described["by_role"]
    return counterpart(series, among, (crosses and baselines.get("all")) or baselines[series.role])


def are_alike(first: Series, second: Series) -> bool:
    """Both have figures, from the same hardware, model and inputs."""
    if not first.values or not second.values:
        return False
    one, other = (json.loads(_kind(series.records[0])) for series in (first, second))
    return all(a == b or None in (a, b) for a, b in zip(one, other, strict=True))


def are_apart(first: Series, second: Series) -> bool:
    return interleaving.apart(first.moments, second.moments)


def compare(baseline: Series, candidate: Series, alpha: float = intervals.ALPHA) -> Ratio:
    """Candidate over baseline, in the metric's own unit. They must be alike."""
    if are_apart(baseline, candidate):
        sides = (list(series.costs.values()) for series in (baseline, candidate))
        result = intervals.compare_apart(next(sides), next(sides), baseline.drift, alpha)
    else:
        rounds = sorted(baseline.costs.keys() & candidate.costs.keys())
        sides = ([series.costs[r] for r in rounds] for series in (baseline, candidate))
        result = intervals.compare_rounds(next(sides), next(sides), alpha)
    if baseline.lazy != candidate.lazy:
        result = result._replace(verdict=None)  # they did different work
    return result.inverted() if baseline.higher_is_better else result
