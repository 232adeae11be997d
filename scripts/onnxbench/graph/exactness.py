"""What a graph tells of how closely two correct runtimes can agree on its outputs."""

from __future__ import annotations

from onnx import TensorProto

from onnxbench.graph.flat import COMPARISONS, LOOKUPS, FlatNode, Graph
from onnxbench.graph.signature import Value

_RANDOM = ("Random", "Bernoulli", "Multinomial", "Sampling")
# Quantized weights alone count too: a runtime may then quantize the activations.
_QUANTIZED = ("quantize", "qlinear", "integer", "qgemm", "qattention", "nbits", "bnb4")
_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BFLOAT16)
_ROUNDERS = {"Round", "Floor", "Ceil", "QuantizeLinear"}
_CHOOSERS = COMPARISONS | {"ArgMax", "ArgMin", "Hardmax", "Sign", "NonMaxSuppression", "NonZero"}
# These leave whole numbers whole and exact, even in a float type.
_EXACT = COMPARISONS | {"Add", "Sub", "Mul", "Neg", "CumSum", "ReduceSum", "Trilu", "Min", "Max"}
# From the most to the least telling. A value that has several origins takes the last.
_ORDER = ("whole", "fed", "float", "rounded", "ranked", "chosen")


def may_be_random(graph: Graph) -> bool:
    """Say whether a graph may be random, as Dropout or an unknown operator may.

    A second run will show whether it is.
    """
    return any(node.op == "Dropout" or node.domain for node in graph.nodes)


def random_outputs(graph: Graph) -> list[str]:
    """Return the outputs that depend on random numbers, which runtimes draw differently."""
    drawn: set[str] = set()
    for node in graph.nodes:
        if node.op.startswith(_RANDOM) or drawn.intersection(node.inputs):
            drawn.update(filter(None, node.outputs))
    return [name for name in graph.outputs if name in drawn]


def precision(graph: Graph, values: list[Value]) -> str:
    """Return the model's lowest precision: `quantized`, `bfloat16`, `float16` or `float32`."""
    if any(sign in node.op.lower() for node in graph.nodes for sign in _QUANTIZED):
        return "quantized"
    types = {tensor.data_type for tensor in graph.constants.values()}
    types |= {node.attribute("to") for node in graph.nodes if node.op == "Cast"}
    for name, kind in (("bfloat16", TensorProto.BFLOAT16), ("float16", TensorProto.FLOAT16)):
        if kind in types or any(value.dtype == name for value in values):
            return name
    return "float32"


def _makes_floats(node: FlatNode, graph: Graph, in_float_type: bool) -> bool:
    """Whether a node turns whole numbers into values that carry rounding errors."""
    if node.op in LOOKUPS and (table := graph.constants.get(node.input(0))):
        return table.data_type in _FLOATS
    return node.is_layer or (in_float_type and node.op not in _EXACT and not node.moves(0))


def chooses(node: FlatNode, output: int) -> bool:
    """Whether this output of a node names a choice: an index, a class or a truth value."""
    return _decision(node, output) in ("ranked", "chosen")


def _decision(node: FlatNode, output: int) -> str | None:
    """Say how a node turns floats into a step function of them, or return None."""
    to = node.attribute("to", TensorProto.FLOAT) if node.op == "Cast" else TensorProto.FLOAT
    if node.op == "TopK" and output == 1:
        return "ranked"
    if node.op in _CHOOSERS or to == TensorProto.BOOL or ("Classifier" in node.op and not output):
        return "chosen"
    return "rounded" if node.op in _ROUNDERS or to not in _FLOATS else None


def decided_outputs(graph: Graph, inputs: list[Value]) -> dict[str, str]:
    """Return the outputs that a float's last bit can flip, as `rounded`, `ranked` or `chosen`."""
    kinds = {value.name: "fed" if value.is_float else "whole" for value in inputs}
    float_typed: set[str] = set()
    for node in graph.nodes:
        read = {kinds[n] for p, n in enumerate(node.inputs) if n in kinds and node.reads_values(p)}
        if not read:
            continue
        kind = max(read, key=_ORDER.index)
        is_typed = bool(float_typed.intersection(node.inputs))
        if node.attribute("to") in _FLOATS if node.op == "Cast" else is_typed:
            float_typed.update(node.outputs)
        if kind == "whole" and _makes_floats(node, graph, is_typed):
            kind = "float"
        elif kind == "fed" and _decision(node, len(node.outputs) - 1):
            kind = "whole"  # all runtimes decide on the very same floats
        elif kind == "fed" and not node.moves(0):
            kind = "float"
        elif kind == "rounded" and not node.moves(0) and node.op not in {"Clip", *_ROUNDERS}:
            kind = "chosen"  # no longer off by at most one
        for index, name in enumerate(node.outputs):
            decision = _decision(node, index) if kind == "float" else None
            kinds[name] = max(decision or kind, kinds.get(name, "whole"), key=_ORDER.index)
        kinds.pop("", None)
    return {n: kinds[n] for n in graph.outputs if kinds.get(n) in ("rounded", "ranked", "chosen")}


def sorted_outputs(graph: Graph) -> list[str]:
    """Return the outputs that hold the values of a TopK, and so show how close its ranks are."""
    tops = {node.outputs[0] for node in graph.nodes if node.op == "TopK" and node.outputs}
    moved = {n.outputs[0] for top in tops for n, p in graph.uses(top) if n.moves(p)}
    return [name for name in graph.outputs if name in tops | moved]
