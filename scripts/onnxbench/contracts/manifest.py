"""The manifest: all that reporting knows of a plan, and which records the tables use."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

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
    fewest_calls: NotRequired[int]


class BenchmarkFacts(TypedDict):
    question: str
    metrics: dict[str, MetricFacts]
    baselines: dict[str, str]
    """By role, and under `all` if one was set for this benchmark."""
    settings: Settings
    caption: NotRequired[str]
    headline: NotRequired[list[str]]
    ranked: NotRequired[bool]


class ListedCase(TypedDict):
    implementation: str
    role: str
    threads: int
    metrics: list[str]
    unavailable: str | None
    records: list[str]
    """Relative to the results folder."""
    run_off: NotRequired[list[str]]
    """The further records of a finalist, which no row uses."""
    needs: NotRequired[list[str]]


class ListedComparison(Label):
    cases: list[ListedCase]
    parameters: NotRequired[Parameters]
    """Those that are columns."""
    group: NotRequired[str]
    alpha: NotRequired[float]
    """Its intervals' error rate, where repeated looks make that lower than usual."""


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
    margin: NotRequired[float | None]
    """In percent."""
    metrics: NotRequired[list[str] | None]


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
    steps: NotRequired[dict[str, list[str]]]
    """The output of each job that prepared the samples, with the outputs that it needed."""
    run_offs: NotRequired[list[str]]
    """The benchmarks whose finalists are measured once more."""
    void_run_offs: NotRequired[list[str]]
    """The records of a run-off that count no longer, so that a new one is due."""
    warnings: NotRequired[list[str]]
    digest: str
    """It changes when the reports must be made again."""


class Manifest(Draft):
    records_digest: str
    created_at: str
    command: str
    onnxbench: Release
    host: Host
    job_spans: list[tuple[str, float, float]]
