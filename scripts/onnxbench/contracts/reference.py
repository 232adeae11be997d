"""`reference.json`: a workload's stored inputs, and the outputs that rivals are held against."""

from __future__ import annotations

from typing import NotRequired

from typing_extensions import TypedDict

from onnxbench.contracts.files import Notes


class DatasetSource(TypedDict):
    """A dataset, as the plan found it."""

    path: str
    digest: str
    """A digest of the requests, whatever the files that hold them."""
    requests: int
    nbytes: int
    shapes: dict[str, list[int]]
    """The shapes of its typical request."""


class DatasetSummary(TypedDict):
    """What a record says of a dataset. It holds none of the requests' values."""

    requests: int
    typical: str
    """The name of the request of median size, which stands in where only one can be used."""
    size_name: str
    """What a request's size counts: the one dimension that varies, or else all its values."""
    sizes: list[int]
    """The smallest, the median and the largest size."""
    shapes: int
    """How many different shapes the requests have."""
    prompt_tokens: int
    """For a decoder: the tokens of all requests together."""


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
    dataset: NotRequired[DatasetSource]


class Input(TypedDict):
    name: str
    dtype: str
    """NumPy's name for the type. `bfloat16` is stored and fed as uint16 words."""
    declared: list[int | str | None] | None
    """The model's own shape, in which a free dimension is its name or None."""
    shape: list[int] | None
    """The shape that will be fed, for a decoder in its first call. None if it is not a tensor."""
    varying: NotRequired[list[str | None]]
    """If calls differ in shape: for each axis None, or the sum that gives its size in any call."""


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


class Grid(TypedDict):
    """What the integers of a quantized tensor stand for: (integer - zero point) * scale."""

    scales: list[float]
    zero_points: list[float]
    axis: int
    """The axis that several scales run along."""


class Parts(TypedDict):
    """The quantities of different scale in one output, such as boxes and their scores."""

    axis: int | None
    """The axis along which the parts lie, or None for the items of a sequence."""
    runs: list[list[int]]
    """Along that axis: how many places follow, and the number of the part that they belong to."""


class Mask(TypedDict, total=False):
    """An input that says which positions of a batch are real."""

    input: str
    marker: float
    """The value that marks positions. If there is none, the input holds each item's length."""
    marks_real: bool
    """Whether the marked positions are the real ones. Otherwise they are the padding."""


class Padding(TypedDict):
    mask: Mask
    axes: list[int]
    """The output's axes that the mask's two axes become, or the one that they are merged into."""


class Detections(TypedDict):
    """An axis of items that the model selects, so that their order and number can change."""

    axis: int
    group: str
    """A key that is equal in the outputs that describe the same items."""
    is_counted: bool
    """Whether their number depends on the data. If not, the axes before `axis` are a batch."""


class Meaning(TypedDict, total=False):
    """What an output is. It holds for other inputs of the model too."""

    is_labels: bool
    """Whether its values name things, so that they are either equal or not."""
    class_axis: int
    """For scores: the largest along this axis is the model's answer."""
    threshold: float
    """For the score of a single class: the answer is whether it exceeds this."""
    keys: list[str] | list[int]
    """For a list of maps: the keys, in the order of the tensor that it was made from."""
    grid: Grid | None
    """The grid of a quantized tensor, or None if the graph does not fix the scale."""
    parts: Parts
    padding: Padding
    detections: Detections
    cache: str
    """For a decoder's cache: the input that it is fed back to."""


class Error(TypedDict):
    """How far a variant lies from the first model: the row of a record's table `error`."""

    relative_l2: float | None
    cosine: float | None
    top1_agreement: float | None
    finite: bool
    problem: NotRequired[str]
    """Why the variant cannot stand in for the first model. There are then no error values."""
    unknown: NotRequired[str]
    """Why no error can be given although there is no such problem, and what to supply."""
    worst_relative_l2: NotRequired[float | None]
    worst_request: NotRequired[str]
    """A dataset's worst request. The other fields describe all its requests together."""


class InputsSummary(TypedDict, total=False):
    """What each record keeps of its inputs."""

    shapes: dict[str, list[int] | None]
    digest: str
    """A digest of the inputs' values. Records of format 1 may lack it."""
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
    dataset: DatasetSummary
    output_shapes: dict[str, list[int] | None]
    """As the reference gave them, without a decoder's cache. None is for what is no tensor."""
    sized_by_values: list[str]
    """The outputs whose shape depends on the inputs' values, and not only on their shapes."""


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
    """Why there are no stored `outputs`, no `decoded` ones, or no `expected` ones of a dataset."""
    no_inputs: str
    inputs_declined: bool
    unavailable: str
    interrupted: bool
    """Whether the reference was killed or timed out, so that the next run tries again."""
    meanings: dict[str, Meaning]
    """Each output's meaning, by its name. An output without one is compared as plain values."""
    has_context: bool
    """Whether a decoder's cache was computed, from the calls that are stored as `context`."""
    generated_cache: str
    """Why a decoder's cache holds generated values, and not those that the model computes."""
    notes: Notes
    """What its workers touched. The job stores the digests of that instead."""
    original: Reference
    """For a variant: the reference of the first model, whose inputs it got."""
    summary: InputsSummary
    batch: int
    cache: list[CacheLink]
    prefill_tokens: int
    decode_tokens: int
