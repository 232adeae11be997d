"""`summary.json`: everything that the tables, the figures and the page show."""

from __future__ import annotations

from typing import Any, NotRequired, TypedDict

from onnxbench.contracts.case import Label, Parameters
from onnxbench.contracts.manifest import (
    BenchmarkFacts,
    ImplementationFacts,
    Release,
    Settings,
)
from onnxbench.contracts.record import Effective, Host, TableRow
from onnxbench.contracts.reference import InputsSummary


class Figures(TypedDict, total=False):
    """A series, reduced."""

    median: float
    ci_low: float | None
    ci_high: float | None
    mean: float
    min: float
    max: float
    stdev: float | None
    max_error: float | None
    model_bytes: int | None


class Judgement(TypedDict, total=False):
    """A series against its baseline, its floor, and the library that it accelerates."""

    baseline: str | None
    baseline_threads: int | None
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    verdict: str | None
    samples_needed: int | None
    floor_ratio: float | None
    speedup_over: str | None
    speedup: float | None
    speedup_low: float | None
    speedup_high: float | None


class Row(Label, Figures, Judgement):
    """One metric of one case. Unless its status is `ok`, its figures are all None."""

    implementation: str
    version: str
    role: str
    threads: int
    metric: str
    unit: str
    status: str
    reason: str
    samples: int
    lazy: bool
    flags: list[str]
    doubts: list[str]
    """Those of its flags that could change a conclusion."""
    more: Parameters
    """The columns that its benchmark adds."""


class Answer(TypedDict):
    question: str
    sentences: list[str]


class Table(TypedDict):
    """One that a benchmark adds. It becomes results/NAME.csv, and a sheet."""

    columns: list[str]
    rows: list[TableRow]


class GateOutcome(TypedDict):
    candidates: list[str]
    tests: int
    judged: int
    regressions: list[str]
    unjudged: list[str]
    status: NotRequired[int]
    """The exit status: 0 passed, 1 failed, 2 nothing judged, 4 could not tell."""
    outcome: NotRequired[str]
    """One or two sentences."""
    moved: NotRequired[list[str]]


class Library(TypedDict):
    implementation: str
    version: str
    module_path: str | None
    python: str | None
    effective: Effective | None


class ModelFile(TypedDict):
    workload: str
    model_sha256: str
    model_bytes: int


class Inputs(InputsSummary):
    workload: str
    unchecked: list[str]


class Summary(TypedDict):
    format_version: int
    digest: str
    created_at: str
    command: str
    onnxbench: Release
    config: Settings
    python: str
    packages: dict[str, str]
    implementations: dict[str, ImplementationFacts]
    models: dict[str, Settings]
    benchmarks: dict[str, BenchmarkFacts]
    comparisons: list[Label]
    hosts: list[Host]
    libraries: list[Library]
    model_files: list[ModelFile]
    inputs: list[Inputs]
    rows: list[Row]
    more_columns: list[str]
    samples: list[list[Any]]
    tables: dict[str, Table]
    figures: dict[str, str]
    """The benchmark that draws each figure, by the figure's name."""
    decisions: list[str]
    """What the page and the terminal lead with."""
    highlights: list[str]
    """The few answers that follow the decisions, or stand in for them."""
    answers: list[Answer]
    failures: list[str]
    noise: list[str]
    warnings: list[str]
    advice: dict[str, str]
    gate: GateOutcome | None
