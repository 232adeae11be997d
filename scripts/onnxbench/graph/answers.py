"""Which outputs hold a model's answers: as labels, or as scores with an axis of classes."""

from __future__ import annotations

import re

from onnxbench.contracts.reference import Meaning
from onnxbench.graph import exactness, origins
from onnxbench.graph.folding import Evaluator
from onnxbench.graph.origins import Source
from onnxbench.graph.signature import Value

_NAMED_SCORES = re.compile(r"logit|score|prob|class|^seg")
_NAMED_OTHERWISE = re.compile(r"embed|feat|hidden|state|pool|box|attention|attn")
_NAMED_CLASSES = re.compile(r"class|label|vocab")
_PRODUCTS = ("MatMul", "Gemm")
_QUANTITIES = ("Shape", "Size", "Reduce", "Conv", *_PRODUCTS)
_ROUNDERS = {"Round", "Floor", "Ceil", "QuantizeLinear"}
_SIGMOIDS = {"Sigmoid", "QLinearSigmoid"}
_OLD_SOFTMAX_OPSET = 12


def _chooses(source: Source) -> bool:
    node = source.node
    return node is not None and exactness.chooses(node, node.outputs.index(source.name))


def is_labels(evaluator: Evaluator, output: Value) -> bool:
    """Tell class maps and indices from quantities such as pixels and counts, whatever the type."""
    if output.dtype in ("bool", "object"):
        return True
    found = origins.origins(evaluator.graph, output.name)
    if found and all(map(_chooses, found)):
        return not (output.is_float and any(s.passes(origins.ARITHMETIC) for s in found))
    return output.dtype.endswith(("int32", "int64")) and not any(
        source.passes(_ROUNDERS) or any(sign in source.op for sign in _QUANTITIES)
        for source in found
    )


def _channel_axis(evaluator: Evaluator, source: Source) -> int | None:
    """Return the axis along which a node gives one value for each class, if it is of that kind."""
    node = source.node
    if node is None:
        return None
    if "Softmax" in node.op:
        is_old = not node.domain and evaluator.opsets.get("", 0) <= _OLD_SOFTMAX_OPSET
        return int(node.attribute("axis", 1 if is_old else -1))
    if "Conv" in node.op or "Classifier" in node.op:
        return 1
    if any(sign in node.op for sign in _PRODUCTS):
        return -1 if evaluator.graph.sources[node.input(0)] else -2  # its weights may come first
    return None


def is_named_scores(output: Value) -> bool:
    return bool(_NAMED_SCORES.search(output.name.lower()))


def _single_class(name: str, head: Source) -> Meaning:
    """One value for each item may as well be a regression, so a threshold takes evidence."""
    if head.passes(_SIGMOIDS):
        return {"threshold": 0.5}
    return {"threshold": 0.0} if "logit" in name else {}


def scores(evaluator: Evaluator, output: Value, shape: list[int | None], decodes: bool) -> Meaning:
    """Return how an output of this shape gives its answer; nothing if that cannot be told."""
    name, found = output.name.lower(), origins.origins(evaluator.graph, output.name)
    heads = [(s, axis) for s in found if (axis := _channel_axis(evaluator, s)) is not None]
    is_named = is_named_scores(output)
    if any(source.op == "TopK" for source in found) or not shape:
        return {}  # sorted scores always have their largest first
    if _NAMED_OTHERWISE.search(name) and not re.search("logit|prob", name):
        return {}
    if heads:
        head, axis = heads[0]
        is_normalized = "Softmax" in head.op or "Classifier" in head.op
        if not (is_named or is_normalized or head.passes(_SIGMOIDS) or len(shape) == 2 or decodes):
            return {}
        placed = head.axis_in_output(axis, None, shape)
        classes = evaluator.size(head.name, axis) if placed is None else shape[placed]
        if re.search("(start|end)_?(logit|score|prob)", name) and len(shape) == 2:
            return {"class_axis": 1}  # the answer is a position in the text
        if classes == 1:
            return _single_class(name, head)
        if not (is_named or is_normalized or len(shape) == 2 or decodes):
            return {}  # an image may end in a Sigmoid too
        if (placed := head.axis_in_output(axis, classes, shape)) is not None:
            return {"class_axis": placed}
    declared = enumerate(output.declared or ())
    if named := [axis for axis, size in declared if _NAMED_CLASSES.search(str(size).lower())]:
        return {"class_axis": named[0]}
    if is_named and (len(shape) == 2 or decodes) and shape[-1] != 1:
        return {"class_axis": len(shape) - 1}
    return {}
