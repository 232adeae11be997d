"""A way to serve a model: a variant, a batch, a runtime, its threads and a number of clients."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar, cast

from onnxbench.analysis import wording
from onnxbench.analysis.rows import Comparisons, Row
from onnxbench.analysis.wording import number
from onnxbench.benchmarks.throughput.facts import TABLE, Facts
from onnxbench.contracts.record import Record
from onnxbench.runs.outline import Subject
from onnxbench.runs.series import Series

S = TypeVar("S", bound=Series, covariant=True)
_SATURATED, _NEAR_CAPACITY = 0.98, 0.8
_LOOP_SHARE = 0.01
"""Python takes several times as long as our loop to pass a request's arguments and outputs."""
_LOCK_SHARE = 0.5
_LATENESS_SHARE = 0.25


def facts(record: Record) -> Facts:
    return cast(Facts, record["tables"][TABLE][0])


def _falls_behind(found: Facts) -> bool:
    """The clients are never free, or more requests wait at the end than chance explains."""
    if "offered" not in found:
        return False
    by_chance = max(math.sqrt(found["offered"]), 0.05 * found["offered"])
    return found["utilization"] >= _SATURATED or found["backlog"] > by_chance


def _is_near_capacity(found: Facts) -> bool:
    return found.get("utilization", 0) >= _NEAR_CAPACITY and not _falls_behind(found)


def _is_short(found: Facts) -> bool:
    """Earlier releases stored the latencies of the short load itself."""
    return "offered" in found and "worst_p95_ms" not in found


def _is_client_bound(found: Facts) -> bool:
    return (
        found.get("loop_share", 0) > _LOOP_SHARE
        or found.get("lock_share", 0) > _LOCK_SHARE
        or found.get("lateness_share", 0) > _LATENESS_SHARE
    )


def load_flags(series: Series) -> list[str]:
    """Return the flags that at least half of the samples call for."""
    found = [facts(record) for record in series.records if "tables" in record]
    tests = {
        "unsustained": _falls_behind,
        "client_bound": _is_client_bound,
        "near_capacity": _is_near_capacity,
        "short_load": _is_short,
    }
    return [flag for flag, test in tests.items() if 2 * sum(map(test, found)) >= len(found) > 0]


def slowest(series: Series) -> Series:
    """The slowest request of each of its samples, in ms."""
    return series.with_values([facts(record)["slowest_ms"] for record in series.records])


@dataclass(frozen=True)
class Serving(Generic[S]):
    """One case, with all its metrics."""

    by_metric: Mapping[str, S]

    @property
    def rate(self) -> S:
        return self.by_metric["request_rate"]

    @property
    def has_figures(self) -> bool:
        return all(series.values for series in self.by_metric.values())

    @property
    def concurrency(self) -> int:
        return int(self.rate.subject.parameters["concurrency"])

    @property
    def arrival_rate(self) -> float | None:
        return self.rate.subject.parameters.get("arrival_rate")

    @property
    def items(self) -> int:
        return self.rate.subject.parameters.get("batch") or 1

    @cached_property
    def item_rate(self) -> Series:
        return self.rate.with_values([v * self.items for v in self.rate.values.values()])

    @property
    def throughput(self) -> float:
        """Items per second. An arrival rate that is sustained counts as it was asked for."""
        return self.items * (self.arrival_rate or self.rate.median)

    @cached_property
    def tail(self) -> Series:
        """Each sample's p95, or its slowest request if they are too few and that is higher."""
        p95 = self.by_metric["latency_p95"]
        if not p95.has_few_calls:
            return p95
        return p95.with_values(list(map(max, p95.values.values(), slowest(p95).values.values())))

    @cached_property
    def worst_ms(self) -> float:
        """What a budget must hold: the highest tail of any sample, and of any of their replays."""
        replayed = (facts(record).get("worst_p95_ms", 0) for record in self.rate.records)
        return max(*self.tail.values.values(), *replayed)

    @property
    def requests(self) -> int:
        return sum(facts(record)["requests"] for record in self.rate.records)

    @property
    def evidence(self) -> S:
        """The series that says whether it may win: one without figures, if it has such."""
        return next((each for each in self.by_metric.values() if not each.values), self.rate)

    @property
    def is_sustained(self) -> bool:
        return "unsustained" not in load_flags(self.rate)

    def fits(self, budget_ms: float) -> bool:
        return self.has_figures and self.is_sustained and self.worst_ms <= budget_ms

    @cached_property
    def fresh(self) -> Serving[Series] | None:
        """The same case in the samples of the run-off."""
        again = {name: s.run_off for name, s in self.by_metric.items() if s.run_off}
        if again.keys() != self.by_metric.keys():
            return None
        return Serving(again)

    @property
    def model(self) -> Subject:
        """The model at its size, without the load."""
        return dataclasses.replace(self.rate.subject, variant="")

    @property
    def _setting(self) -> str:
        arrivals = f" at {self.arrival_rate:,.12g} requests/s" if self.arrival_rate else ""
        return (
            f"{self.rate.implementation} with "
            f"{wording.count(self.rate.threads, 'thread')} and concurrency {self.concurrency}"
            f"{arrivals}"
        )

    @property
    def name(self) -> str:
        return f"{self.model} on {self._setting}"

    def name_after(self, other: Serving[Series]) -> str:
        """Without the model, if the other has just named it."""
        return self._setting if self.model == other.model else self.name

    @property
    def speed(self) -> str:
        items = (
            f" ({number(self.item_rate.median)} items/s)"
            if self.rate.subject.parameters.get("batch")
            else ""
        )
        return f"{number(self.rate.median)} requests/s{items}"

    @property
    def latency(self) -> str:
        typical, worst = number(self.tail.median), f"at worst {number(self.worst_ms)} ms"
        if self.by_metric["latency_p95"].has_few_calls:
            return f"a slowest request of {typical} ms ({worst}; too few requests for a p95)"
        return f"a p95 latency of {typical} ms ({worst})"


def of(comparisons: Comparisons) -> Iterator[Serving[Row]]:
    """Every rival's cases, with figures or without."""
    for among in comparisons:
        cases: dict[tuple[str, int], dict[str, Row]] = {}
        for series in (series for series in among if series.is_rival):
            cases.setdefault((series.implementation, series.threads), {})[series.metric] = series
        yield from map(Serving, cases.values())
