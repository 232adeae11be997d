"""A record: one sample, as it is stored. docs/results.md describes the fields."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NotRequired

from typing_extensions import TypedDict

from onnxbench.contracts.case import Identity, Options
from onnxbench.contracts.files import Notes, Reads
from onnxbench.contracts.reference import InputsSummary

Effective = Mapping[str, Any]
"""The settings that took effect, in the adapter's own words."""
TableRow = Mapping[str, Any]
"""A row of a table that a benchmark defines."""


class Hardware(TypedDict):
    """What must be equal for two samples to be pooled."""

    processor: str
    architecture: str
    logical_cores: int | None
    physical_cores: int
    usable_cores: int
    instruction_sets: list[str]
    memory_gib: int


class Host(TypedDict):
    node: str
    hardware: Hardware
    os: str
    governor: str | None
    cpu_quota: float | None
    file_system: str
    variables: dict[str, str]


class Entry(TypedDict, total=False):
    """One metric of one sample."""

    status: str
    reason: str
    unit: str
    value: float
    checked: bool
    flags: list[str]
    timings_ns: list[float]
    calls_per_timing: int
    first_call_ns: float
    warmup_calls: int
    single_calls: int
    """How many calls a percentile was taken from."""
    steps_ns: list[float]
    turns: list[float]
    """The metric in each turn."""
    is_sustained: bool
    """Whether a growth of memory went on when further calls were made to confirm it."""
    audio: str
    audio_s: float
    """For a real-time factor: the tensor that holds the audio, and its length in a mean call."""
    timed_ns: float
    """With a dataset: the time of all timed calls."""


class Check(TypedDict, total=False):
    max_error: float | None
    unchecked: list[str]
    relative_l2: float
    flipped: int
    """How many discrete values, such as labels, differ from the reference's."""
    flipped_share: float


class Fallback(TypedDict):
    options: Options
    reason: str


class CacheState(TypedDict, total=False):
    state: str
    resident_share: float
    took: bool


class Turns(TypedDict, total=False):
    contest: str
    """A key that is equal in the records that took turns with each other."""
    core: int | None
    """The core that it was pinned to."""
    declined: str
    """Why it ran alone after all."""


class CutShort(TypedDict):
    """An end that says more of the machine than of the library."""

    by: str
    """`time` or `memory` for a limit of the config, or else `machine`."""
    limit: float | None


class Result(Reads, total=False):
    """What became of a worker."""

    status: str
    reason: str
    metrics: dict[str, Entry]
    started_at: float
    ended_at: float
    skipped: bool
    cut_short: CutShort
    notes: Notes
    """What the worker touched. The launcher turns these notes into the fields of `Reads`."""
    reference_reads: dict[str, Reads]
    """What the workers of the user's `reference` read, by the key of their step."""
    version: str
    module_path: str | None
    python: str
    interpreter: str
    bytecode: str
    effective: Effective
    lazy: bool
    fallback: Fallback
    fallback_options: Options | None
    checks: dict[str, Check]
    memory: dict[str, dict[str, int]]
    child_processes: bool
    uncounted_memory: bool
    """Whether a child process ended with a peak of memory that could not be told."""
    start_up: dict[str, int]
    input_placement: str
    taken_back_bytes: int
    """The free memory that was taken back from a virtual machine's host before a save."""
    forked: bool
    """Whether the worker was forked from a process that had imported the library."""
    tables: dict[str, list[TableRow]]
    cache: CacheState
    turns: Turns
    discarded_processes: int
    cpu_s: float
    other_cpu_s: float | None
    output_bytes: int
    screened: bool
    """A mark that is set as the record is stored. Earlier releases hid less, and lack it."""
    seal: int
    """A checksum of all other fields but the two times."""


class Record(Identity, Result):
    format_version: int
    run_id: str
    attempt: int
    round: int
    retry: int
    stage: NotRequired[str]
    """The name of a later stage, such as a run-off. It is empty for the rows' own samples."""
    job: NotRequired[str]
    """The output of the Snakemake job that took it."""
    model_sha256: str | None
    model_bytes: int | None
    inputs: InputsSummary | None
    host: Host
