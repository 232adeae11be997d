"""What an operator takes, as `onnx.defs` says, or onnxruntime for its contrib operators."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import onnx.defs

from onnxbench.benchmarks.kernels.case import USUAL_OPSET, dtype_of

CONTRIB = "com.microsoft"


@dataclass(frozen=True)
class Parameter:
    name: str
    group: str
    """Inputs of one group have one type."""
    dtypes: frozenset[str]
    optional: bool

    @property
    def is_setting(self) -> bool:
        """Whether the input takes only int32 or int64, as a size, an axis or an index does."""
        return self.dtypes <= {"int32", "int64"}


@dataclass(frozen=True)
class Schema:
    op: str
    domain: str
    opset: int
    inputs: list[Parameter]
    """The inputs. The last one repeats, up to `most_inputs`."""
    least_inputs: int
    most_inputs: int
    least_outputs: int
    attributes: dict[str, str]
    """The kind of each attribute: INT, FLOATS and so on."""
    required: list[str]
    output_dtypes: frozenset[str]

    def parameter(self, index: int) -> Parameter:
        return self.inputs[min(index, len(self.inputs) - 1)]


def _read(found: Any, opset: int) -> Schema:
    """Read a schema of onnx or onnxruntime, which differ only in the spelling of one field."""
    inputs = [
        Parameter(
            each.name,
            each.typeStr if found.domain == CONTRIB else each.type_str,
            frozenset(map(dtype_of, each.types)),
            each.option.name == "Optional",
        )
        for each in found.inputs
    ]
    return Schema(
        *(found.name, found.domain, opset, inputs),
        *(found.min_input, found.max_input, max(found.min_output, 1)),
        attributes={name: each.type.name for name, each in found.attributes.items()},
        required=[name for name, each in found.attributes.items() if each.required],
        output_dtypes=frozenset(dtype_of(t) for each in found.outputs for t in each.types),
    )


@functools.cache
def standard_names() -> list[str]:
    return sorted({each.name for each in onnx.defs.get_all_schemas() if not each.domain})


@functools.cache
def standard(op: str, opset: int | None = None) -> list[Schema]:
    """Return the operator's schema at each opset that has it, in the order of preference."""
    newest = onnx.defs.onnx_opset_version()
    if opset and opset > newest:
        raise ValueError(f"the newest opset that onnx knows is {newest}")
    opsets = [opset] if opset else [*range(USUAL_OPSET, newest + 1), *range(USUAL_OPSET - 1, 6, -1)]
    found = [(onnx.defs.get_schema(op, n), n) for n in opsets if onnx.defs.has(op, n)]
    if not (schemas := [_read(each, n) for each, n in found if not each.deprecated]):
        raise ValueError(f"opset {opset} has no {op}")
    return schemas


def _interface(op: str, opset: int) -> object:
    schema = onnx.defs.get_schema(op, opset)
    defaults = {name: each.default_value for name, each in schema.attributes.items()}
    return [each.name for each in (*schema.inputs, *schema.outputs)], defaults


def was_redefined(op: str, opset: int) -> bool:
    """Say whether a later opset changes an operator's inputs, outputs, attributes or defaults.

    Most new versions of an operator only add types.
    """
    return _interface(op, opset) != _interface(op, onnx.defs.onnx_opset_version())


@functools.cache
def contrib() -> dict[str, Schema]:
    from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

    return {s.name: _read(s, 1) for s in get_all_operator_schema() if s.domain == CONTRIB}
