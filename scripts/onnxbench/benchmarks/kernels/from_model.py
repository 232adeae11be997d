"""The distinct cases that hold most of a model's time, by onnxruntime's profile of it."""

from __future__ import annotations

import hashlib
import json
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import onnx
from onnx import helper

from onnxbench.adapters import onnxruntime_trace
from onnxbench.benchmarks.kernels import case, limits, named, schemas, seen, trial
from onnxbench.benchmarks.kernels.case import (
    BITS,
    FOUR_BITS,
    Attribute,
    Node,
    Operand,
    OperatorCase,
    SeenValues,
)
from onnxbench.benchmarks.kernels.schemas import Parameter
from onnxbench.graph import editing, walk
from onnxbench.graph.flat import FlatNode
from onnxbench.graph.signature import Array
from onnxbench.inputs import roles
from onnxbench.store import digests

COVERED = 0.95
_RUNS = 5
_FEW = 8
"""The most elements with which a constant setting, such as an axis, is shown as an attribute."""
_FLOAT_SETTINGS = {("Pow", "Y"), ("Resize", "scales")}
_REMOVED = ("Constant", "Cast")
"""Operators that may vanish from the profile, with nothing in their place."""
_OF_NO_WORK = ("Shape", "Size")
"""Operators that are constant at fixed shapes, as is all that is computed from them alone."""


def _staged(path: str, folder: str) -> onnx.ModelProto:
    """Return the model with its functions inlined, and each node named by its index."""
    model = editing.inlined(onnx.load(path, format="protobuf"), path)
    for index, node in enumerate(model.graph.node):
        node.name = f"node{index}"
    onnx.save(model, f"{folder}/model.onnx", save_as_external_data=True, location="weights")
    return model


def _times_us(model: onnx.ModelProto, feeds: Mapping[str, object], folder: str) -> list[float]:
    """Return each node's median time, leaving out the first run."""
    events = trial.adapter().traced(f"{folder}/model.onnx", trial.PLAIN, feeds, _RUNS + 1)
    names = {node.name for node in model.graph.node}
    medians = {
        name: statistics.median(us[1:] or us)
        for (name, operator), us in onnxruntime_trace.durations_us(events).items()
        if name in names or operator != "Cast"  # it adds casts around float16 nodes
    }
    own_us = {
        node.name: medians.pop(node.name) for node in model.graph.node if node.name in medians
    }
    # A node without a kernel is replaced by its definition, under new names. Such share the rest.
    replaced = {n.name for n in model.graph.node if n.op_type not in _REMOVED} - set(own_us)
    own_us |= dict.fromkeys(replaced, sum(medians.values()) / max(len(replaced), 1))
    return [own_us.get(node.name, 0) for node in model.graph.node]


def _tensors(model: onnx.ModelProto, feeds: Mapping[str, object], folder: str) -> dict[str, Array]:
    """Return every tensor of one run, including the weights."""
    editing.add_outputs(model.graph, (name for n in model.graph.node for name in n.output if name))
    editing.write(model, f"{folder}/exposed.onnx")
    outputs = trial.adapter().open(f"{folder}/exposed.onnx", trial.PLAIN).run(feeds)
    found = dict(zip((value.name for value in model.graph.output), outputs, strict=True))
    for tensor in model.graph.initializer:
        found[tensor.name] = onnx.numpy_helper.to_array(tensor, folder)
    return {name: a for name, a in {**found, **feeds}.items() if isinstance(a, np.ndarray)}


def _operand(array: Array, op: str, parameter: Parameter, constant: bool) -> Operand:
    """Describe a tensor for publishing. Only a small constant setting keeps its values."""
    dtype, values = array.dtype.name, None
    is_setting = parameter.is_setting or (op, parameter.name) in _FLOAT_SETTINGS
    if constant and is_setting and array.size <= _FEW:
        values = array.reshape(-1).astype(float if "float" in dtype else int).tolist()
    return Operand(dtype, [*array.shape], parameter.name, constant or dtype in FOUR_BITS, values)


def _attributes(node: onnx.NodeProto, opset: int) -> dict[str, Attribute]:
    """Return a node's attributes, except defaults and a kernel shape that the weights imply."""
    known = {} if node.domain else onnx.defs.get_schema(node.op_type, opset).attributes
    found = {}
    for attribute in node.attribute:
        if onnx.AttributeProto.AttributeType.Name(attribute.type) not in case.ATTRIBUTE_KINDS:
            raise ValueError("it holds a subgraph or a tensor")
        name, value = attribute.name, helper.get_attribute_value(attribute)
        usual = known[name].default_value if name in known else onnx.AttributeProto()
        is_implied = "Conv" in node.op_type and (
            name == "kernel_shape"
            or (name in ("dilations", "strides", "pads") and set(value) == {int(name != "pads")})
        )
        if value != [] and not is_implied and value != helper.get_attribute_value(usual):
            found[name] = json.loads(json.dumps(value, default=bytes.decode))
    return found


def _node(
    node: onnx.NodeProto, opset: int, tensors: Mapping[str, Array], constants: set[str]
) -> Node:
    if node.domain not in ("", schemas.CONTRIB) or node.op_type.startswith(named.RANDOM):
        raise ValueError("it is random, or neither a standard nor a contrib operator")
    attributes = _attributes(node, opset)
    for name in filter(None, (*node.input, *node.output)):
        if name not in tensors or tensors[name].dtype.name not in BITS:
            raise ValueError("it takes or gives something other than tensors of plain numbers")
    op = node.op_type
    schema = schemas.contrib()[op] if node.domain else schemas.standard(op, opset)[0]
    inputs = [
        _operand(tensors[name], op, schema.parameter(index), name in constants) if name else None
        for index, name in enumerate(node.input)
    ]
    if all(operand.constant for operand in inputs if operand):
        raise ValueError("a runtime would fold it away")
    if not all(node.output[: sum(map(bool, node.output))]):
        raise ValueError("it leaves out an output before its last")
    outputs = [Operand(tensors[n].dtype.name, [*tensors[n].shape]) for n in node.output if n]
    made = Node(op, node.domain, schema.opset, attributes, inputs, outputs)
    limits.check_size(made, 0)
    return made


def _steering(node: onnx.NodeProto, tensors: Mapping[str, Array]) -> str:
    """Digest the values that decide how much work the node does."""
    digest, flat = hashlib.sha256(), FlatNode(node)
    for position, name in enumerate(node.input):
        if name and roles.steers(flat, position):
            digest.update(tensors[name].tobytes())
    return digest.hexdigest()


def _case(node: Node, count: int, values: SeenValues) -> OperatorCase:
    dtypes = [o.dtype for o in node.named_inputs().values() if o.role != "condition"]
    variant = case.variant(dtypes[0], *case.details(node))
    return OperatorCase(node, dtypes[0], variant, case.shapes(node), count, seen=values)


def _stored(
    node: Node, index: int, names: Sequence[str], tensors: Mapping[str, Array], folder: str
) -> SeenValues:
    path = f"{folder}/node{index}.npz"
    pairs = zip(node.input_names(), names, strict=True)
    seen.save(path, {ours: tensors[theirs] for ours, theirs in pairs if ours})
    return SeenValues(index, path, digests.of_file(path))


def cases(path: str, feeds: Mapping[str, object], values_folder: str) -> list[OperatorCase]:
    """Return the slowest cases, in order, until they cover `COVERED` of the model's time.

    Nodes that do the same work are one case, which gets the values of the first.
    """
    with tempfile.TemporaryDirectory() as folder:
        try:
            model = _staged(path, folder)
            times_us, tensors = _times_us(model, feeds, folder), _tensors(model, feeds, folder)
        except Exception as error:  # onnxruntime's errors have no common class
            raise ValueError(f"onnxruntime cannot run it: {' '.join(str(error).split())}") from None
    opset = next((o.version for o in model.opset_import if o.domain in ("", "ai.onnx")), 1)
    constants = {tensor.name for tensor in model.graph.initializer} - set(feeds)
    kinds: dict[tuple[str, str], list[int]] = defaultdict(list)
    left_out_us: dict[str, float] = defaultdict(float)
    for index, node in enumerate(model.graph.node):
        node.domain = "" if node.domain == "ai.onnx" else node.domain
        has_body = bool(walk.subgraphs(node))
        if node.op_type in _OF_NO_WORK or (constants >= {*node.input} - {""} and not has_body):
            constants.update(node.output)  # a runtime computes it once, when it opens the model
            continue
        try:
            made = _node(node, opset, tensors, constants)
            kinds[made.to_text(), _steering(node, tensors)].append(index)
        except ValueError as error:
            left_out_us[f"{node.op_type}, which cannot be a case: {error}"] += times_us[index]
    totals_us = {kind: sum(times_us[index] for index in nodes) for kind, nodes in kinds.items()}
    whole_us = sum(totals_us.values()) + sum(left_out_us.values())
    if not whole_us:
        raise ValueError("no operator in it takes any time")
    found: list[OperatorCase] = []
    held_us = 0.0
    for kind in sorted(kinds, key=lambda kind: -totals_us[kind]):
        made, first = Node.from_text(kind[0]), kinds[kind][0]
        values = _stored(made, first, model.graph.node[first].input, tensors, values_folder)
        found.append(_case(made, len(kinds[kind]), values))
        held_us += totals_us[kind]
        if held_us >= COVERED * whole_us:
            return found
    what, time_us = max(left_out_us.items(), key=lambda pair: pair[1])
    raise ValueError(
        f"{time_us / whole_us:.0%} of its time is in {what}. Write `cases` by hand, or use "
        "`onnxbench explain`"
    )
