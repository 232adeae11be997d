"""`reference.json`: a workload's stored inputs, and the outputs that rivals are held against."""

from __future__ import annotations

from typing import NotRequired, TypedDict


class Input(TypedDict):
    name: str
    dtype: str
    """NumPy's name for it."""
    declared: list[int | str | None] | None
    """The model's own shape, in which a free dimension is its name or None."""
    shape: list[int] | None
    """What will be fed; for a decoder, in its first call. None if it is no tensor."""
    varying: NotRequired[list[str | None]]
    """For a decoder: for each axis None, or the sum that gives its size in any call."""


class Output(TypedDict):
    name: str
    dtype: str


class Signature(TypedDict):
    inputs: list[Input]
    outputs: list[Output]


class Tolerance(TypedDict, total=False):
    rtol: float
    atol: float
    atol_scale: float
    relative_l2: float
    coarse: bool


class CacheLink(TypedDict):
    """A cache input, and the index of the output that becomes its next value."""

    input: str
    output: int
    grows: bool


class InputsSummary(TypedDict, total=False):
    """What each record keeps of its inputs."""

    shapes: dict[str, list[int] | None]
    digest: str
    """Of the inputs' values. Records of format 1 may lack it."""
    guessed: dict[str, int]
    """The size of each dimension that was guessed."""
    guessed_values: dict[str, str]
    """The value, as `--value` takes it, of each input that steers the work and was guessed."""
    integers: str
    built_in: bool
    reference: str
    tolerance: Tolerance
    prefill_tokens: int
    decode_tokens: int


class Reference(TypedDict, total=False):
    folder: str
    """Where `inputs` and `outputs` are stored."""
    signature: Signature
    by: str
    """Who computed the outputs."""
    tolerance: Tolerance
    random_outputs: list[str]
    unstable_outputs: list[str]
    missing: dict[str, str]
    """Why there are no stored `outputs`, or no `decoded` ones."""
    no_inputs: str
    inputs_declined: bool
    unavailable: str
    summary: InputsSummary
    batch: int
    cache: list[CacheLink]
    prefill_tokens: int
    decode_tokens: int
