"""A finished run, as typed objects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

from onnxbench.contracts.manifest import Draft, Manifest
from onnxbench.contracts.record import Host, Record
from onnxbench.runs import outline, series
from onnxbench.runs.outline import Outline
from onnxbench.runs.series import Series


@dataclass(frozen=True, eq=False)
class Run:
    manifest: Manifest
    """The manifest in its present shape, whichever release stored it."""
    records: Mapping[str, Record]
    """The records, by their paths in a results folder."""

    @classmethod
    def unfinished(cls, draft: Draft, records: Mapping[str, Record]) -> Run:
        """Return the samples so far as a run, to judge them before its manifest is written."""
        blank = dict.fromkeys(("records_digest", "created_at", "command"), "")
        return cls(
            cast(Manifest, {**draft, **blank, "started_at": 0.0, "job_spans": [], "jobs": {}}),
            records,
        )

    @cached_property
    def outline(self) -> Outline:
        return outline.of(self.manifest)

    @cached_property
    def comparisons(self) -> Sequence[Sequence[Series]]:
        """The series of each comparison."""
        found = (
            series.of_comparison(each, self.outline.benchmarks[each["benchmark"]], self.records)
            for each in self.manifest["comparisons"]
        )
        return [among for among in found if among]

    @cached_property
    def hosts(self) -> list[Host]:
        """The distinct machines that took the run's samples."""
        found: list[Host] = []
        for record in self.records.values():
            if record["host"] not in found:
                found.append(record["host"])
        return found or [self.manifest["host"]]
