"""One metric of one case, across its samples."""

from __future__ import annotations

import json
import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from onnxbench.contracts.manifest import ListedCase, ListedComparison
from onnxbench.contracts.record import Entry, Record
from onnxbench.records import CONTROL, FLOOR, STATUSES
from onnxbench.runs import optimizer
from onnxbench.runs.metric import Metric
from onnxbench.runs.moments import Moment
from onnxbench.runs.outline import BenchmarkPlan, Subject, subject_of


def conditions(record: Record) -> tuple[str, str | None, str | None, str | None]:
    """Return what must be equal for samples to be pooled: the hardware, then the work."""
    inputs = record.get("inputs") or {}
    shapes = json.dumps(inputs["shapes"]) if "shapes" in inputs else None
    return Moment.of(record).hardware, record.get("model_sha256"), shapes, inputs.get("digest")


def _stayed_in_cache(records: Sequence[Record]) -> bool:
    return any(record.get("cache", {}).get("took") is False for record in records)


@dataclass(frozen=True, eq=False)
class Series:
    plan: BenchmarkPlan
    subject: Subject
    implementation: str
    role: str
    threads: int
    metric: str
    alpha: float
    """The error rate of its intervals."""
    status: str
    reason: str
    records: Sequence[Record]
    mixed: bool = False
    """Samples from other hardware, or of another model or input, were left out."""
    run_off: Series | None = None
    """This metric on further, fresh samples, if the case was a finalist."""
    optimizer: str = ""
    """The state of its optimizer, as `runs.optimizer` describes it."""

    @property
    def described(self) -> Metric:
        return self.plan.metrics[self.metric]

    @property
    def unit(self) -> str:
        return self.described.unit

    @property
    def is_rival(self) -> bool:
        return self.implementation not in (FLOOR, CONTROL)

    @property
    def higher_is_better(self) -> bool:
        return self.described.better == "higher"

    @property
    def is_memory(self) -> bool:
        return self.unit == "MiB"

    @cached_property
    def entries(self) -> list[Entry]:
        return [record["metrics"][self.metric] for record in self.records]

    @cached_property
    def values(self) -> dict[int, float]:
        """The value in each round. A series with any failed sample has no values."""
        pairs = zip(self.records, self.entries, strict=True) if self.status == "ok" else ()
        return {record["round"]: entry["value"] for record, entry in pairs}

    @cached_property
    def costs(self) -> dict[int, float]:
        """The values, inverted where needed so that lower is better."""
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
        return self.described.deferrable and any(r.get("lazy") for r in self.records)

    @property
    def has_few_calls(self) -> bool:
        """Whether this is a percentile of too few calls to be reliable."""
        fewest = self.described.fewest_calls
        return any(entry.get("single_calls", fewest) < fewest for entry in self.entries)

    @property
    def grows_without_bound(self) -> bool:
        """Whether this is a growth of memory that did not level off in most samples."""
        return 2 * sum(entry.get("is_sustained", False) for entry in self.entries) > len(
            self.entries
        )

    @property
    def stayed_in_cache(self) -> bool:
        """Whether a sample was not taken because the model could not be evicted."""
        return _stayed_in_cache(self.records)

    @property
    def is_checked(self) -> bool:
        return all(entry["checked"] for entry in self.entries)

    @property
    def guessed_values(self) -> Mapping[str, str]:
        """The inputs that steer the work and got a guessed value."""
        return (self.newest.get("inputs") or {}).get("guessed_values", {})

    @property
    def has_real_inputs(self) -> bool:
        """Whether the user's file has the bulk of the data, and not just a setting."""
        inputs = self.newest.get("inputs") or {}
        sizes = {name: math.prod(shape or ()) for name, shape in inputs.get("shapes", {}).items()}
        return any(sizes.get(name) == max(sizes.values()) for name in inputs.get("given", ()))

    @property
    def newest(self) -> Record:
        return self.records[-1]

    @property
    def version(self) -> str:
        return next((r["version"] for r in reversed(self.records) if r.get("version")), "")

    def with_values(self, values: Sequence[float]) -> Series:
        """Return another quantity of the same samples, given one value for each."""
        records: list[Record] = [
            {**record, "metrics": {self.metric: {"value": value, "checked": entry["checked"]}}}
            for record, entry, value in zip(self.records, self.entries, values, strict=True)
        ]
        return replace(self, records=records)


def _filled(blank: Series, case: ListedCase, found: Sequence[Record]) -> Series:
    if case["unavailable"]:
        return replace(blank, status="unavailable", reason=case["unavailable"])
    taken = [record for record in found if not record.get("skipped")] or found
    entries = [record["metrics"][blank.metric] for record in taken]
    if failed := [entry for entry in entries if entry["status"] != "ok"]:
        worst = min(failed, key=lambda entry: STATUSES.index(entry["status"]))
        share = f" (in {len(failed)} of {len(taken)} samples)" if len(failed) < len(taken) else ""
        # What a library really declines, it declines every time.
        is_flaky = share and worst["status"] in ("unsupported", "unavailable")
        is_flaky = is_flaky and not _stayed_in_cache(taken)
        status = "crashed" if is_flaky else worst["status"]
        return replace(blank, status=status, reason=worst["reason"] + share, records=taken)
    newest = conditions(max(taken, key=lambda record: record["started_at"]))
    alike = [record for record in taken if conditions(record) == newest]
    return replace(blank, records=alike, mixed=len(alike) < len(taken))


def _optimizer(case: ListedCase, found: Sequence[Record]) -> str:
    """Return a case's optimizer state. The session's report overrides the adapter's forecast."""
    for record in found if case["optimizer"] else ():
        if isinstance(said := record.get("effective", {}).get("optimized"), bool):
            return optimizer.ON if said else optimizer.OFF
    return case["optimizer"]


def of_comparison(
    listed: ListedComparison, plan: BenchmarkPlan, records: Mapping[str, Record]
) -> list[Series]:
    """Return a series for each metric and case. `records` has those that are listed, by path."""
    subject, collected = subject_of(listed, plan.model_titles), []
    for metric in plan.metrics:
        for case in (case for case in listed["cases"] if metric in case["metrics"]):
            who = case["implementation"], case["role"], case["threads"]
            found = [records[path] for path in case["records"]]
            alpha = case.get("alpha", listed["alpha"])
            blank = Series(plan, subject, *who, metric, alpha, "ok", "", ())
            blank = replace(blank, optimizer=_optimizer(case, found))
            if further := [records[path] for path in case["run_off"]]:
                blank = replace(blank, run_off=_filled(blank, case, further))
            collected.append(_filled(blank, case, found))
    return collected
