"""Expand an entry of the config, or a name, into cases that fit the operator's schema.

Whatever does not fit raises ValueError.
"""

from __future__ import annotations

import dataclasses
import difflib
import math
from collections.abc import Mapping

import onnx
from pydantic import JsonValue

from onnxbench.benchmarks.kernels import (
    case,
    expected,
    limits,
    model,
    named,
    operands,
    schemas,
    trial,
)
from onnxbench.benchmarks.kernels.case import (
    BITS,
    ELEMENTS,
    FOUR_BITS,
    Attribute,
    Node,
    Operand,
    OperatorCase,
)
from onnxbench.benchmarks.kernels.schemas import Schema
from onnxbench.benchmarks.kernels.settings import Entry, Input, dtype_named
from onnxbench.config import spelling
from onnxbench.inputs import sizes

_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype")
# For an input that cannot have the case's type: indices, packed weights, scales, conditions.
_OTHERWISE = ("int64", "uint8", "float32", *BITS)

Dimensions = Mapping[str, int]


class LacksType(ValueError):
    """The operator is not defined for this type."""


def _size(written: object, dimensions: Dimensions) -> int:
    """Evaluate a number, a named dimension, or arithmetic on them."""
    text = spelling.text(written)
    size = dimensions.get(text, sizes.compute(text, dimensions.__getitem__))
    if size is None:
        raise ValueError(f"'{text}' is not a whole number, and `shapes` does not give its size")
    return size


def _attribute(name: str, kind: str, value: JsonValue, dimensions: Dimensions) -> Attribute:
    if kind == "INT" and name in _TYPE_ATTRIBUTES and not str(value).isdecimal():
        return model.element_type(dtype_named(value))
    if kind == "INT":
        is_switch = str(value).lower() in ("true", "false")
        return int(spelling.truth(value)) if is_switch else _size(value, dimensions)
    if kind == "FLOAT":
        return spelling.number(value)
    if kind == "STRING":
        return spelling.text(value)
    if kind == "INTS":
        return [_size(item, dimensions) for item in spelling.items(value)]
    if kind == "FLOATS":
        return [spelling.number(item) for item in spelling.items(value)]
    if kind == "STRINGS":
        return [spelling.text(item) for item in spelling.items(value)]
    raise ValueError(f"it is a {kind.lower()}, which a case cannot hold")


def _attributes(entry: Entry, schema: Schema, dimensions: Dimensions) -> dict[str, Attribute]:
    found = {}
    for written, value in entry.attributes.items():
        name = spelling.choose("attribute", written, schema.attributes)
        try:
            found[name] = _attribute(name, schema.attributes[name], value, dimensions)
        except ValueError as error:
            raise ValueError(f"attribute '{name}': {error}") from None
    if missing := sorted(set(schema.required) - set(found)):
        raise ValueError(f"it needs the attribute '{missing[0]}'")
    return found


def _types(entry: Entry, schema: Schema, dtype: str) -> dict[str, str]:
    """Return the type of each group of inputs: the case's own type wherever that is allowed."""
    given = [(schema.parameter(i), each) for i, each in enumerate(entry.inputs) if each]
    chosen: dict[str, str] = {}
    for parameter, each in given:
        if each.dtype and each.dtype not in parameter.dtypes:
            raise ValueError(f"input '{parameter.name}' cannot be {each.dtype}")
        if each.dtype and chosen.setdefault(parameter.group, each.dtype) != each.dtype:
            raise ValueError(f"input '{parameter.name}' must be {chosen[parameter.group]} too")
    # Where an operator computes, an index or a condition does not make the type of the case.
    data = [p for p, _ in given if p.name not in ("depth", "indices", "condition")]
    data = [p for p in data if not p.is_setting] or data
    for parameter, _ in given:
        choices = [dtype] * (parameter in data) + list(_OTHERWISE)
        if not (possible := [choice for choice in choices if choice in parameter.dtypes]):
            raise ValueError(f"input '{parameter.name}' is not a tensor of numbers")
        chosen.setdefault(parameter.group, possible[0])
    # A case's type is that of its first input or, beside quantized values, that of their scales.
    is_quantized = data and "float32" not in data[0].dtypes and "float" in dtype
    if dtype not in (chosen[p.group] for p in (data if is_quantized else data[:1])):
        takes = [name for name in BITS if data and name in data[0].dtypes]
        raise LacksType(f"it is not defined for {dtype} here; it takes {', '.join(takes)}")
    return chosen


def _operand(each: Input, role: str, dtype: str, constant: bool, known: Dimensions) -> Operand:
    written = [str(len(each.values or ()))] if each.shape is None else each.shape
    shape = [_size(size, known) for size in written]
    if min(shape, default=0) < 0:
        raise ValueError(f"input '{role}' has a negative dimension")
    if each.values is not None and len(each.values) != math.prod(shape):
        raise ValueError(f"input '{role}' has {len(each.values)} values, but the shape {shape}")
    limits.check_values(role, dtype, each)
    values, bounds = (None if given is None else [*given] for given in (each.values, each.range))
    constant = constant or values is not None or dtype in FOUR_BITS
    return Operand(dtype, list(shape), role, constant, values, bounds, each.density)


def _check_fit(entry: Entry, schema: Schema, dtype: str, dimensions: Dimensions) -> None:
    """Check the inputs, attributes and types, which another opset might accept."""
    names = ", ".join(parameter.name for parameter in schema.inputs)
    if not schema.least_inputs <= len(entry.inputs) <= schema.most_inputs:
        raise ValueError(f"its inputs are {names or 'none'}, but {len(entry.inputs)} are given")
    for index, each in enumerate(entry.inputs):
        if not each and not schema.parameter(index).optional:
            raise ValueError(f"input '{schema.parameter(index).name}' cannot be left out")
    attributes = _attributes(entry, schema, dimensions)
    possible = {model.element_type(name) for name in schema.output_dtypes & BITS.keys()}
    for name in _TYPE_ATTRIBUTES:
        if attributes.get(name) and attributes[name] not in possible:
            raise ValueError(f"attribute '{name}': the operator cannot give this type")
    _types(entry, schema, dtype)


def _node(entry: Entry, schema: Schema, dtype: str, dimensions: Dimensions) -> Node:
    """Return the node, whose outputs are yet to be found."""
    for index in entry.constant:
        if not (0 <= index < len(entry.inputs) and entry.inputs[index]):
            raise ValueError(f"`constant` counts from 0, and there is no input {index}")
    attributes, types = _attributes(entry, schema, dimensions), _types(entry, schema, dtype)
    inputs: list[Operand | None] = []
    for index, each in enumerate(entry.inputs):
        parameter, constant = schema.parameter(index), index in entry.constant
        own = types.get(parameter.group, "")
        inputs.append(_operand(each, parameter.name, own, constant, dimensions) if each else None)
    if all(operand.constant for operand in inputs if operand):
        problem = "every input is constant, so a runtime would fold the operator away"
        if dtype in FOUR_BITS:
            raise LacksType(
                f"{problem}. An input of {dtype} is always constant, so another input must be fed"
            )
        raise ValueError(problem)
    count = entry.outputs or attributes.get("num_outputs") or schema.least_outputs
    outputs = [Operand(dtype, [])] * int(str(count))
    return Node(schema.op, schema.domain, schema.opset, attributes, inputs, outputs)


def inferred(node: Node) -> Node:
    """Return a standard node with the outputs that ONNX infers for it."""
    proto = model.proto(node, model.literals(node), typed=False)
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = proto.ir_version, {"": node.opset}
    try:
        onnx.checker.check_node(proto.graph.node[0], context)
        graph = onnx.shape_inference.infer_shapes(proto, check_type=True, strict_mode=True).graph
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise ValueError(" ".join(str(error).rpartition("Error]")[2].split())) from None
    outputs = []
    for tensor in (output.type.tensor_type for output in graph.output):
        dtype = case.dtype_of(onnx.TensorProto.DataType.Name(tensor.elem_type))
        if dtype not in BITS:
            raise ValueError(f"an output is not a tensor of {', '.join(BITS)}")
        shape = [
            d.dim_value
            if d.HasField("dim_value")
            else ELEMENTS
            if d.dim_param == ELEMENTS
            else None
            for d in tensor.shape.dim
        ]
        if any(isinstance(size, int) and size < 0 for size in shape):
            raise ValueError(f"an output would have the shape {shape}")
        outputs.append(Operand(dtype, shape if tensor.HasField("shape") else None))
    return dataclasses.replace(node, outputs=outputs)


def _tried(node: Node, dtype: str) -> Node:
    """Run the node once, since shape inference overlooks much, and knows no contrib operator.

    Floats are tried as float32, which every kernel has.
    """
    arrays = operands.Rules(node).arrays(node.named_inputs(), 0)
    try:
        given = trial.run(*expected.widened(node, arrays, "float32"))
    except trial.Declined as error:
        if node.domain or not expected.can_evaluate(node, arrays):
            raise ValueError(f"it cannot be run: {error}") from None
    if not node.domain:
        return node
    floats = dtype if "float" in dtype else "float32"
    outputs = [Operand(floats if a.dtype.kind == "f" else a.dtype.name, [*a.shape]) for a in given]
    return dataclasses.replace(node, outputs=outputs)


def operator_named(written: str) -> str:
    """Return the standard or else the contrib operator of this name, in any letter case."""
    for names in (schemas.standard_names, schemas.contrib):
        if found := [op for op in names() if op.lower() == spelling.folded(written)]:
            return found[0]
    known = {op.lower(): op for op in (*schemas.standard_names(), *schemas.contrib())}
    nearest = difflib.get_close_matches(written.lower(), known, n=1)
    hint = f"did you mean '{known[nearest[0]]}'?" if nearest else "it is not one of ONNX's"
    raise ValueError(f"unknown operator '{written}'; {hint}")


def _candidates(entry: Entry) -> list[Schema]:
    op = operator_named(entry.op)
    if op.startswith(named.RANDOM):
        raise ValueError("its output is random, so it could not be checked")
    if entry.domain != schemas.CONTRIB and op in schemas.standard_names():
        return schemas.standard(op, entry.opset)
    if entry.domain == "ai.onnx" or op not in schemas.contrib():
        raise ValueError(f"the domain {entry.domain} has no such operator")
    return [schemas.contrib()[op]]


def _fitted(entry: Entry, dtype: str, dimensions: Dimensions) -> Node:
    """Return the node at the first opset that accepts it, or raise the usual opset's error."""
    objections = []
    for schema in _candidates(entry):
        try:
            _check_fit(entry, schema, dtype, dimensions)
        except ValueError as error:
            objections.append(error)
            continue
        node = _node(entry, schema, dtype, dimensions)
        limits.check_size(node, 0)
        node = node if node.domain else inferred(node)
        limits.check_size(node, 0)
        rules = operands.Rules(node)
        for index, name in enumerate(node.input_names()):
            if name:
                rules.require_known(name, schema.parameter(index).is_setting)
        return node
    raise next((o for o in objections if isinstance(o, LacksType)), objections[0])


def of_entry(
    entry: Entry, dtype: str, with_trial: bool = False, may_run: bool = True
) -> list[OperatorCase]:
    """Return an entry's case at each shape. Without `may_run`, none is tried on onnxruntime."""
    cases, op = [], operator_named(entry.op)
    for dimensions in entry.shapes or [{}]:
        size = ",".join(f"{name}={size}" for name, size in dimensions.items())
        try:
            node = _fitted(entry, dtype, dimensions)
            node = _tried(node, dtype) if may_run and (with_trial or node.domain) else node
        except ValueError as error:
            raise type(error)(f"{op}{size and f' at {size}'}: {error}") from None
        # An attribute that only repeats a dimension is in the size already.
        details = [said for said in case.details(node) if said not in size.split(",")]
        variant = case.variant(dtype, *([entry.name] if entry.name else details))
        cases.append(
            OperatorCase(node, dtype, variant, size or case.shapes(node), None, dict(dimensions))
        )
    return cases


def of_name(op: str, dtype: str) -> OperatorCase:
    """Return the case of an operator on vectors of free length."""
    schema = schemas.standard(op)[0]
    arity = 2 if schema.most_inputs > len(schema.inputs) else schema.least_inputs
    scalars = [{"values": value} for value in named.SCALARS.get(op, ())]
    vectors = [{"shape": [1]}] * (1 if scalars else arity)
    attributes = named.attributes(op, dtype)
    entry = Entry.model_validate(
        {"op": op, "inputs": [*vectors, *scalars], "attributes": attributes}
    )
    node = of_entry(entry, dtype)[0].node
    inputs = [o and dataclasses.replace(o, shape=o.shape and [ELEMENTS]) for o in node.inputs]
    return OperatorCase(
        inferred(dataclasses.replace(node, inputs=inputs)), dtype, case.variant(dtype), ""
    )
