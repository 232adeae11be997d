"""The manifest: all that reporting knows of a plan, and which records the tables use.

This is its present shape. `runs.migration` brings that of an earlier release up to it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired

from typing_extensions import TypedDict

from onnxbench.contracts.case import Label, Options, Parameters
from onnxbench.contracts.record import Host

Settings = Mapping[str, Any]
"""The resolved config, or a part of it, as a config file holds it."""


class MetricFacts(TypedDict):
    unit: str
    meaning: str
    better: str
    deferrable: bool
    by_role: bool
    fewest_calls: int
    ranked: NotRequired[bool]


class BenchmarkFacts(TypedDict):
    question: str
    metrics: dict[str, MetricFacts]
    baselines: dict[str, str]
    """The baselines by role, and under `all` if one was set for this benchmark."""
    settings: Settings
    caption: str
    headline: list[str]
    ranked: bool


class ListedCase(TypedDict):
    implementation: str
    role: str
    threads: int
    metrics: list[str]
    unavailable: str | None
    optimizer: str
    """The state of its optimizer, as `runs.optimizer` describes it."""
    records: list[str]
    """The records' paths, relative to the results folder. A draft has none."""
    run_off: list[str]
    """The further records of a finalist, which no row uses."""
    needs: list[str]
    alpha: NotRequired[float]
    """The error rate that replaces its comparison's, if the case got extra rounds."""


class ListedComparison(Label):
    cases: list[ListedCase]
    parameters: Parameters
    """The parameters that are columns."""
    elements: int | None
    dimensions: dict[str, int]
    batch_dimension: str | None
    cache: str
    group: str
    alpha: float
    """The error rate of the intervals, where interim tests make it lower than usual."""


class ImplementationFacts(TypedDict):
    adapter: str | None
    options: Options
    python: str | None
    python_version: str
    packages: dict[str, str]
    accelerates: str | None
    unavailable: str | None


class GatePlan(TypedDict):
    candidates: list[str]
    tests: int
    margin: float | None
    """The margin, in percent."""
    metrics: list[str] | None
    original: NotRequired[str]
    variants: NotRequired[list[str]]
    """For a change to the model: the files that are held against `original`."""


class Release(TypedDict):
    version: str
    commit: str | None


class Draft(TypedDict):
    """What follows from the plan alone."""

    format_version: int
    config: Settings
    python: str
    packages: dict[str, str]
    implementations: dict[str, ImplementationFacts]
    models: dict[str, Settings]
    benchmarks: dict[str, BenchmarkFacts]
    comparisons: list[ListedComparison]
    gate: GatePlan | None
    steps: dict[str, list[str]]
    """The output of each job that prepared the samples, with the outputs that it needed."""
    inspections: list[str]
    """The outputs of the jobs whose results the plan itself needed."""
    warnings: list[str]
    digest: str
    """A digest that changes when the reports must be made again."""


class Manifest(Draft):
    records_digest: str
    started_at: float
    """When the run began, in Unix seconds. Any earlier sample was reused."""
    created_at: str
    command: str
    onnxbench: Release
    host: Host
    job_spans: Sequence[tuple[str, float, float]]
    """The node, the start and the end of each job that was no sample."""
    jobs: dict[str, list[str]]
    """The output of each job that took samples, with the outputs that it needed."""
