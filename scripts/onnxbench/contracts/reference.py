"""`reference.json`: a workload's stored inputs, and the outputs that rivals are held against."""

from __future__ import annotations

from typing import NotRequired

from typing_extensions import TypedDict

from onnxbench.contracts.files import Notes


class FeedSettings(TypedDict):
    """What the user decides about a model's inputs."""

    seed: int
    dims: dict[str, int]
    ranges: dict[str, list[float]]
    file: str | None
    """Real inputs: a file or a folder."""
    values: NotRequired[dict[str, str | list[str]]]
    prefill_tokens: NotRequired[int]
    decode_tokens: NotRequired[int]
    context_tokens: NotRequired[int]


class Input(TypedDict):
    name: str
    dtype: str
    """NumPy's name for it. `bfloat16` is stored and fed as uint16 words."""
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
    """Whether each step changes it. A cache of an encoder's output is taken from the first."""


class Decided(TypedDict, total=False):
    """An output that is a step function of floats, so that their last bits can flip it."""

    kind: str
    """`rounded`, `ranked` or `chosen`."""
    flips: int
    """How many of its values a slight noise on the inputs changed, if that could be tried."""
    places: int
    """How far that noise, or those ties, can move a rank."""
    ties: float
    """The share of the ranked scores that all but equal a neighbour, if they are an output."""
    reshapes: bool
    """Whether that noise changed its shape."""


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
    context_tokens: int
    inverted_masks: list[str]
    """The masks in which 1 was found to mean "ignore"."""
    given: list[str]
    """The inputs that came from the user's file."""


class Reference(TypedDict, total=False):
    folder: str
    """Where `inputs` and `outputs` are stored."""
    signature: Signature
    by: str
    """Who computed the outputs."""
    tolerance: Tolerance
    random_outputs: list[str]
    unstable_outputs: list[str]
    decided_outputs: dict[str, Decided]
    missing: dict[str, str]
    """Why there are no stored `outputs`, or no `decoded` ones."""
    no_inputs: str
    inputs_declined: bool
    unavailable: str
    interrupted: bool
    """The reference was killed or timed out, so the next run tries again."""
    notes: Notes
    """What its workers touched. The job stores the digests of that instead."""
    score_outputs: list[str]
    """Those whose largest value along the last axis is the model's answer."""
    original: Reference
    """For a variant: that of the first model, whose inputs it got."""
    summary: InputsSummary
    batch: int
    cache: list[CacheLink]
    prefill_tokens: int
    decode_tokens: int
