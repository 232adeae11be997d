"""What a history keeps of one run. This is a stored format: docs/history.md describes it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from pydantic import Field

Facts = dict[str, Any]


class Key(NamedTuple):
    """Names a row in every run. A model counts by its name, whatever its content."""

    benchmark: str
    workload: str
    variant: str
    size: str
    implementation: str
    threads: int
    metric: str


class Reading(NamedTuple):
    """One row of one run."""

    key: Key
    status: str
    """The row's own status, or `unchecked` or `few_calls`. Only `ok` has a value."""
    value: float | None
    ratio: Annotated[float, Field(gt=0)] | None
    """To the baseline, if the two were interleaved."""
    baseline: tuple[str, int] | None
    """The implementation and the thread count that `ratio` refers to."""
    machine: str
    work: str
    sample: str
    """A digest of its first sample, which shows when a later run only reports it again."""


@dataclass(frozen=True)
class Library:
    version: str
    build: str
    """The digest of its files, its dependencies, its adapter and its options."""
    commit: str | None
    adapter: str
    options: Facts
    packages: dict[str, str]
    """Empty if it ran in the workflow's own environment."""


@dataclass(frozen=True)
class Work:
    """What a case was given to do."""

    title: str
    facts: Facts
    arguments: list[str]
    """The arguments that make `onnxbench bisect` measure it."""


@dataclass(frozen=True)
class Machine:
    name: str
    facts: Facts


@dataclass(frozen=True)
class Scale:
    unit: str
    better: str


@dataclass(frozen=True)
class Entry:
    label: str
    measured_at: Annotated[float, Field(gt=0, lt=2**33)]
    """When its last sample started, in Unix seconds. Runs stand in this order."""
    facts: Facts
    packages: dict[str, str]
    libraries: dict[str, Library]
    machines: dict[str, Machine]
    works: dict[str, Work]
    scales: dict[str, dict[str, Scale]]
    """By benchmark and metric."""
    readings: list[Reading]

    def __post_init__(self) -> None:
        for key, status, value, _, baseline, machine, work, _ in self.readings:
            is_described = key.metric in self.scales.get(key.benchmark, ())
            if status == "ok":
                is_described &= value is not None and machine in self.machines
                is_described &= work in self.works and key.implementation in self.libraries
            if not is_described or (baseline and baseline[0] not in self.libraries):
                raise ValueError(f"the row {list(key)} is not fully described")
