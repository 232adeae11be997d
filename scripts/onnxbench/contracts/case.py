"""A case: what the plan tells the launcher, and what the launcher tells the worker."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from typing_extensions import TypedDict

from onnxbench.contracts.files import Reach, Watched
from onnxbench.contracts.model import ModelFacts
from onnxbench.contracts.reference import Reference

Options = Mapping[str, Any]
"""An adapter's options, with the types that it declares."""
Parameters = Mapping[str, Any]
"""The fields that a benchmark's point declares."""


class Limits(TypedDict):
    """The limits of the steady-state loop. Each phase ends at its count or its time."""

    warmup_calls: int
    warmup_s: float
    measure_calls: int
    measure_s: float


class Worker(TypedDict, total=False):
    """Which library a worker runs, and how."""

    adapter: str | None
    """The adapter, or None for a floor."""
    options: Options
    python: str | None
    """The interpreter, or None for the workflow's own."""
    timeout_s: float
    secrets: list[str]
    """The values of options and settings that no record may show."""
    reach: Reach
    """Where the implementation's files are. If this is set, what the worker reads is noted."""
    named_variables: list[str]
    """The variables of the terminal or the CI job that its adapter names, and therefore gets."""


class Label(TypedDict):
    """Names a comparison."""

    benchmark: str
    workload: str
    variant: str
    size: str


class Identity(Label):
    """The fields that every record of a case has in common."""

    implementation: str
    threads: int
    role: str
    settings: Parameters
    fingerprint: str
    implementation_digest: str
    environment: str
    hardware_label: str | None


class Case(Worker, total=False):
    measure: str
    """The module, or the file, whose `measure` or `floor` takes the sample."""
    role: str
    threads: int
    metrics: dict[str, str]
    """The unit of each metric that is asked for."""
    parameters: Parameters
    optimize: bool
    operator: str | None
    cache: str
    loop: Limits | None
    """The limits of the loop, or None where something is timed once."""
    turns: int
    """The most turns that it takes with its rivals; 0 if it runs alone."""
    forks: bool
    """Whether its worker may be forked from a process that has imported the library."""
    model_path: str
    model_file: str | None
    reference_file: str | None
    other_files: dict[str, str]
    """The outputs of the point's `other_references`."""
    watched: list[Watched]
    """The user's model."""
    step_reaches: dict[str, Reach]
    """By key, the reach of each step below it that the user's `reference` computes."""
    memory_limit_mib: int | None
    identity: Identity
    seed: int
    run_id: str
    needs: list[str]

    # The launcher adds these.
    model: ModelFacts
    reference: Reference
    other_references: dict[str, Reference]
    round: int
    stage: str
    """The name of a later stage, such as a run-off. It is empty for other samples."""
    scratch: str
    spawned_ns: int
    started_at: float
    is_parent: bool
    notes_descriptor: int
    skipped: list[str]
    """The files, and with a final slash the folders, that need no note."""

    # Only for the worker that computes a reference.
    probe_randomness: bool
    probe_rounding: bool
