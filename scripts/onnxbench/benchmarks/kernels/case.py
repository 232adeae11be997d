"""An operator case: one node, with the type and shape of all that goes in and comes out."""

from __future__ import annotations

import dataclasses
import json
import math
from dataclasses import dataclass

ELEMENTS = "N"
"""The one dimension that a model leaves free, so that it serves a whole sweep of sizes."""
USUAL_OPSET = 20
"""The default opset, which every runtime reads. A case gets another only if it needs one."""
FOUR_BITS = ("int4", "uint4", "float4_e2m1fn")
"""The 4-bit types. Few runtimes take them from NumPy, so such an input is always a constant."""
BITS = {
    "float32": 32,
    "float16": 16,
    "bfloat16": 16,
    "float64": 64,
    **{f"{sign}int{bits}": bits for bits in (32, 64, 8, 16) for sign in ("", "u")},
    "bool": 8,
    **dict.fromkeys(FOUR_BITS, 4),
}
"""The types that a case may have, by NumPy's names, and the size of an element of each."""
_ONNX_NAMES = {"float32": "float", "float64": "double", "float4_e2m1fn": "float4e2m1"}

Attribute = int | float | str | list[int] | list[float] | list[str]
ATTRIBUTE_KINDS = ("INT", "FLOAT", "STRING", "INTS", "FLOATS", "STRINGS")


def onnx_name(dtype: str) -> str:
    return _ONNX_NAMES.get(dtype, dtype)


def dtype_of(name: str) -> str:
    """Return NumPy's name for a type that ONNX writes as `FLOAT`, `float` or `tensor(float)`."""
    name = name.lower().removeprefix("tensor(").removesuffix(")")
    return {onnx: numpy for numpy, onnx in _ONNX_NAMES.items()}.get(name, name)


@dataclass(frozen=True)
class Operand:
    """An input or an output of the node."""

    dtype: str
    shape: list[int | str | None] | None
    """A dimension is a size or `ELEMENTS`. None stands for what only a run tells of an output."""
    role: str = ""
    """The operand's name in the operator's schema."""
    constant: bool = False
    values: list[int | float] | None = None
    """The exact elements, if the case spells them out. Labels and the manifest show them."""
    bounds: list[float] | None = None
    density: float | None = None
    """The share of its elements that are not zero."""

    @property
    def is_given(self) -> bool:
        """Whether the case says which values this operand holds."""
        return self.values is not None or self.bounds is not None or self.density is not None

    def sized(self, elements: int) -> list[int]:
        return [elements if isinstance(n, str) else 1 if n is None else n for n in self.shape or ()]

    def nbytes(self, elements: int) -> int:
        return (math.prod(self.sized(elements)) * BITS[self.dtype] + 7) // 8


@dataclass(frozen=True)
class Node:
    """Everything that determines a one-operator model."""

    op: str
    domain: str
    opset: int
    attributes: dict[str, Attribute]
    inputs: list[Operand | None]
    """None stands for an optional input that is left out."""
    outputs: list[Operand]

    def named_inputs(self) -> dict[str, Operand]:
        return {name: o for name, o in zip(self.input_names(), self.inputs, strict=True) if o}

    def input_names(self) -> list[str]:
        return [f"X{index or ''}" if operand else "" for index, operand in enumerate(self.inputs)]

    def output_names(self) -> list[str]:
        return [f"Y{index or ''}" for index in range(len(self.outputs))]

    def stored_bytes(self, elements: int) -> int:
        """Return the size of the inputs plus that of the reference's outputs, which are float64."""
        fed = sum(o.nbytes(elements) for o in self.named_inputs().values() if not o.constant)
        return fed + sum(8 * math.prod(output.sized(elements)) for output in self.outputs)

    def to_text(self) -> str:
        return json.dumps(dataclasses.asdict(self), sort_keys=True)

    @classmethod
    def from_text(cls, text: str) -> Node:
        fields = json.loads(text)
        for key in ("inputs", "outputs"):
            fields[key] = [operand and Operand(**operand) for operand in fields[key]]
        return cls(**fields)


@dataclass(frozen=True)
class SeenValues:
    """Where the values that a node got inside the user's model are stored."""

    node_index: int
    path: str
    sha256: str


@dataclass(frozen=True)
class OperatorCase:
    """A node, and how the tables name it."""

    node: Node
    dtype: str
    variant: str
    size: str
    """The `size` column. It is empty if the node has a free dimension, which `sizes` sweeps."""
    count: int | None = None
    """How many nodes of the user's model it stands for."""
    dimensions: dict[str, int] = dataclasses.field(default_factory=dict)
    """The named sizes that `size` shows."""
    seen: SeenValues | None = None

    def to_text(self) -> str:
        return json.dumps({**dataclasses.asdict(self), "node": self.node.to_text()})

    @classmethod
    def from_text(cls, text: str) -> OperatorCase:
        fields = json.loads(text)
        seen = fields["seen"] and SeenValues(**fields["seen"])
        return cls(**{**fields, "node": Node.from_text(fields["node"]), "seen": seen})


def exp_or_log(op: str) -> OperatorCase:
    """Return a default case, which is spelt out here so that planning it needs no onnx."""
    x, y = Operand("float32", [ELEMENTS], "input"), Operand("float32", [ELEMENTS])
    return OperatorCase(Node(op, "", USUAL_OPSET, {}, [x], [y]), "float32", "", "")


def variant(dtype: str, *details: str) -> str:
    """Return the `variant` column, which leaves out float32."""
    return ",".join(filter(None, ["" if dtype == "float32" else dtype, *details]))


def details(node: Node) -> list[str]:
    """List what sets a node apart from another of the same operator, type and shapes."""
    attributes = node.attributes | ({"to": node.outputs[0].dtype} if node.op == "Cast" else {})
    said = [
        f"{name}={_listed(value if isinstance(value, list) else [value])}"
        for name, value in sorted(attributes.items())
    ]
    weights = [i for i, o in enumerate(node.inputs) if o and o.constant and o.values is None]
    if weights:
        said.append(f"constant={_listed(weights)}")
    densities = [o.density for o in node.named_inputs().values() if o.density is not None]
    if densities:
        said.append(f"density={_listed(densities)}")
    return said


def shapes(node: Node) -> str:
    """Return the `size` column of a case without named dimensions, such as `128x384,384x1536`."""
    return ",".join(
        f"[{_listed(o.values)}]"
        if o.values is not None
        else "x".join(map(str, o.sized(0))) or "scalar"
        for o in node.named_inputs().values()
    )


def _listed(values: list[int] | list[float] | list[str] | list[int | float | str]) -> str:
    return " ".join(f"{value:g}" if isinstance(value, float) else str(value) for value in values)
