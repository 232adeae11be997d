"""What the graph does with an input: which settings of operators it reaches, and which tables."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from onnx import TensorProto

from onnxbench.graph.flat import COMPARISONS, LOOKUPS, RECURRENT, WHILE, FlatNode, Graph
from onnxbench.graph.signature import Value

_SEARCH = {1: "longer", 2: "zero", 3: "one", 4: "one", 5: "one", 6: "one"}
# Operator -> position -> what an input there is, for steering.py. `zero` and `one` are settings
# of which the graph says no more than that this value is harmless.
_ROLES: dict[str, dict[int, str]] = {
    **{name: {4: "length"} for name in RECURRENT},
    "ReverseSequence": {1: "length"},
    "Attention": {3: "mask", 6: "length"},
    "com.microsoft.Attention": {3: "mask", 6: "past"},
    "QAttention": {5: "mask"},
    "MultiHeadAttention": {4: "mask", 8: "past"},
    "EmbedLayerNormalization": {7: "mask"},
    "QEmbedLayerNormalization": {7: "mask"},
    "GroupQueryAttention": {5: "last", 6: "total", 9: "position"},
    "RotaryEmbedding": {3: "position"},
    "com.microsoft.RotaryEmbedding": {1: "position"},
    "TensorScatter": {2: "position"},
    "ScatterElements": {1: "position"},
    "ScatterND": {1: "position"},
    "If": {0: "branch"},
    "Loop": {0: "trips", 1: "one"},
    WHILE: {0: "trips"},
    "Range": {0: "start", 1: "extent", 2: "one"},
    "Slice": {1: "start", 2: "end", 3: "axes", 4: "one"},
    "Resize": {1: "one", 2: "one", 3: "size"},
    "Upsample": {1: "one"},
    "CenterCropPad": {1: "size"},
    "AffineGrid": {1: "extent"},
    "Reshape": {1: "shape"},
    "Expand": {1: "extent"},
    "ConstantOfShape": {0: "extent"},
    "Tile": {1: "one"},
    "Pad": {1: "zero"},
    "Split": {1: "parts"},
    "SplitToSequence": {1: "one"},
    "OneHot": {1: "extent"},
    "TopK": {1: "one"},
    "NonMaxSuppression": {2: "limit", 3: "threshold", 4: "threshold"},
    "NonZero": {0: "selection"},
    "Compress": {1: "selection"},
    "STFT": {1: "limit", 3: "limit"},
    "DFT": {1: "limit"},
    **{f"{name}Window": {0: "limit"} for name in ("Hann", "Hamming", "Blackman")},
    **dict.fromkeys(("BeamSearch", "GreedySearch", "Sampling", "WhisperBeamSearch"), _SEARCH),
    "Dropout": {2: "off"},
}
# Operator -> position -> what the data there is, for places.py.
_DATA_ROLES: dict[str, dict[int, str]] = {
    **{name: {1: "index"} for name in LOOKUPS},
    **{f"{name}Loss": {1: "index"} for name in ("NegativeLogLikelihood", "SoftmaxCrossEntropy")},
    "OneHot": {0: "index"},
    "TensorScatter": {2: "index"},
    "EmbedLayerNormalization": {0: "index", 1: "index", 8: "count"},
    "QEmbedLayerNormalization": {0: "index", 1: "index"},
    "GroupQueryAttention": {9: "count"},
    "RotaryEmbedding": {3: "count"},
    "com.microsoft.RotaryEmbedding": {1: "count"},
    "Scatter": {1: "destination"},
    "ScatterElements": {1: "destination"},
    "GatherND": {1: "coordinates"},
    "ScatterND": {1: "coordinates"},
    "RoiAlign": {1: "boxes", 2: "index"},
    "CropAndResize": {1: "boxes", 2: "index"},
    "MaxRoiPool": {1: "boxes"},
    "NonMaxSuppression": {0: "boxes", 1: "scores"},
    "GridSample": {1: "grid"},
    "Where": {0: "condition"},
    "Unique": {0: "keys"},
    "QLinearConv": {8: "bias"},
    "QGemm": {6: "bias"},
}
_KEYS = ("keys_strings", "cats_strings", "string_vocabulary", "pool_strings")
_INTEGER_KEYS = ("keys_int64s", "cats_int64s", "int64_vocabulary")
_DECIDERS = COMPARISONS | {"TopK", "ArgMax", "ArgMin", "NonMaxSuppression", "Unique"}
_LARGEST_TABLE_OF_SETTINGS = 16


@dataclass(frozen=True)
class InputReach:
    """A place that an input's values get to, other than through a layer."""

    node: FlatNode
    position: int
    role: str

    @property
    def name(self) -> str:
        return self.node.inputs[self.position]

    @property
    def facing(self) -> str:
        """The other operand of a comparison."""
        return self.node.input(1 - self.position)


def of_data(node: FlatNode, position: int) -> str:
    """Say what the data at this input of a node is, or "" if it is only numbers to compute on."""
    roles = _DATA_ROLES.get(f"{node.domain}.{node.op}") or _DATA_ROLES.get(node.op, {})
    return roles.get(position, "")


def steers(node: FlatNode, position: int) -> bool:
    """Whether other values at this input, in the same shape, can be another amount of work."""
    if of_data(node, position) in ("boxes", "scores", "condition", "keys"):
        return True
    return of_setting(node, position) not in ("", "comparison", "position", "unknown")


def of_setting(node: FlatNode, position: int) -> str:
    """Say what this input of a node sets, or "" if it is data."""
    if node.op in COMPARISONS:
        return "comparison"
    roles = _ROLES.get(f"{node.domain}.{node.op}") or _ROLES.get(node.op)
    if roles is None and node.domain not in ("", "ai.onnx.ml", "com.microsoft"):
        return "unknown"
    return (roles or {}).get(position, "")


def reaches(graph: Graph, name: str, past_decisions: bool = True) -> list[InputReach]:
    """Follow an input through casts, arithmetic, logic and subgraphs, nearest first."""

    def through(node: FlatNode, position: int) -> bool:
        if node.op in LOOKUPS and position == 1:
            table = graph.weights.get(node.input(0))
            return table is not None and math.prod(table) <= _LARGEST_TABLE_OF_SETTINGS
        if not past_decisions and node.op in _DECIDERS:
            return False
        is_setting = of_setting(node, position) not in ("", "comparison")
        return node.reads_values(position) and not node.is_layer and not is_setting

    return [InputReach(*use, of_setting(*use)) for use in graph.uses(name, through)]


def is_mask(graph: Graph, value: Value) -> bool:
    """Say whether an input is a mask. A mask of floats differs from data only by its name."""
    if "mask" in value.name.lower():
        return True
    if value.is_float or len(value.declared or ()) < 2 or table_rows(graph, value.name):
        return False
    found = reaches(graph, value.name)
    if any(reach.role == "mask" and reach.name == value.name for reach in found):
        return True
    is_hidden = any(r.role in ("mask", "last") or r.node.op == "Softmax" for r in found)
    return is_hidden and (value.declared or [1])[-1] != 1


def table_rows(graph: Graph, name: str) -> int | None:
    """The size of the smallest table that an input indexes."""
    sizes = []
    for node, position in graph.uses(name):
        if node.op in LOOKUPS and position == 1:
            axis = node.attribute("axis", node.attribute("gather_axis", 0))
            sizes += graph.weights.get(node.input(0), [])[axis:][:1]
        elif node.op == "EmbedLayerNormalization" and position < 2:
            sizes += graph.weights.get(node.input(2 + 2 * position), [])[:1]
    return min(sizes, default=None)


def sought(graph: Graph, name: str) -> list[Any]:
    """The single values that the graph tests an input for."""
    facing = (graph.items(n.input(1 - p)) for n, p in graph.uses(name) if n.op == "Equal")
    return [items[0] for items in facing if len(items) == 1]


def vocabulary(graph: Graph, name: str, strings: bool) -> list[str] | list[int]:
    """The keys that an encoder of an input knows, or numerals if it is parsed."""
    for node, _ in graph.uses(name):
        if strings and node.attribute("to", TensorProto.STRING) != TensorProto.STRING:
            return ["0", "1"]
        for keys in filter(None, map(node.attribute, _KEYS if strings else _INTEGER_KEYS)):
            return [key.decode(errors="replace") for key in keys] if strings else list(keys)
    return []


def likely_rank(graph: Graph, name: str) -> int:
    """Guess the rank of an input that declares no shape."""
    for node, position in graph.readers.get(name, ()):
        if node.op == "Conv" and node.input(1) in graph.weights:
            return len(graph.weights[node.input(1)])
        if node.op in RECURRENT:
            return 1 if position == 4 else 3
        if of_setting(node, position) in ("branch", "trips") or node.op == "Range":
            return 0
        if of_setting(node, position) not in ("", "comparison", "mask", "position", "selection"):
            return 1
    return 2
