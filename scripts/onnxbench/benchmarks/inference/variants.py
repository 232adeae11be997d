"""The choices among a model's variants: each file on each runtime, at each thread count."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from onnxbench.analysis import eligibility, wording
from onnxbench.analysis.eligibility import ErrorLimits, OutputError
from onnxbench.analysis.rows import Comparisons, Row


@dataclass(frozen=True)
class VariantChoice:
    """A variant on one runtime at one thread count."""

    latency: Row
    memory: Row | None
    time: Row
    """What it is chosen by: its mean over a dataset's requests, or else its latency."""

    @property
    def workload(self) -> str:
        return self.latency.subject.workload

    @property
    def is_original(self) -> bool:
        return bool(self.latency.subject.parameters["original"] == self.workload)

    @cached_property
    def error(self) -> OutputError:
        return OutputError.of(self.latency)

    @property
    def peak_rss_mib(self) -> float | None:
        return self.memory.median if self.memory and self.memory.values else None

    @property
    def model_mib(self) -> float:
        return (self.latency.newest.get("model_bytes") or 0) / 2**20

    def runs_like(self, other: VariantChoice) -> bool:
        ours, theirs = self.latency, other.latency
        return (ours.implementation, ours.threads) == (theirs.implementation, theirs.threads)

    def __str__(self) -> str:
        threads = wording.count(self.latency.threads, "thread")
        return f"{self.latency.subject.name} on {self.latency.implementation} with {threads}"


def contests(comparisons: Comparisons) -> list[list[VariantChoice]]:
    """Return all choices for each size, beginning with the first model's."""
    found: dict[str, list[VariantChoice]] = {}
    for among in comparisons:
        cases: dict[tuple[str, int], dict[str, Row]] = {}
        for row in (row for row in among if row.subject.group and row.is_rival):
            cases.setdefault((row.implementation, row.threads), {})[row.metric] = row
        for own in (own for own in cases.values() if "latency" in own):
            latency = own["latency"]
            is_mix = latency.subject.parameters.get("requests")
            time = own["latency_mean"] if is_mix and own["latency_mean"].values else latency
            choice = VariantChoice(latency, own.get("peak_rss"), time)
            found.setdefault(latency.subject.group, []).append(choice)
    return list(found.values())


def eligible(contest: list[VariantChoice], limits: ErrorLimits) -> list[VariantChoice]:
    """Return the choices that may win, the fastest first."""
    found = (choice for choice in contest if not eligibility.objection(choice.latency, limits))
    return sorted(found, key=lambda choice: choice.time.median)
