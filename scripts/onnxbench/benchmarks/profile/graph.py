"""A model's nodes as a flat table, and the names that let a runtime's profile point into it."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class StagedNode(TypedDict):
        """A node's number is its place in the table: after its inputs' and its subgraphs' nodes."""

        name: str
        """The user's name for it or, if it has none, for its first output."""
        operator: str
        parent: int | None
        """The If, Loop or Scan in whose subgraph it is."""
        source: str
        """What its value follows from: `weights` alone, the inputs' `shapes`, or their `data`."""
        inputs: list[str]
        """Tensors by their staged names, with those that its subgraphs read from outside."""
        outputs: list[str]
        shape: str
        """The size of its work in words, or nothing if that is unknown."""
        work: int
        """Its multiplications if it is a product, or else the elements of its largest tensor."""

    class NodeRow(TypedDict):
        """A row of a record's table `profile`: a node, and the group that a runtime ran it in."""

        node: int
        group: int
        name: str
        operator: str
        shape: str
        work: int
        duration_ms: float
        """The group's time if this is its first node, and otherwise 0."""
        kernels: str
        """Likewise, the runtime's own operators, with spaces between them."""


PRODUCTS = frozenset(
    (
        *("MatMul", "Gemm", "MatMulInteger", "QLinearMatMul", "Einsum", "MatMulNBits"),
        *("FusedMatMul", "FusedGemm", "QGemm", "DynamicQuantizeMatMul", "MatMulIntegerToFloat"),
        *("Conv", "ConvTranspose", "ConvInteger", "QLinearConv", "FusedConv"),
    )
)
LAYOUTS = frozenset(
    ("Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Dropout", "Cast")
)
"""Operators that only move or convert values."""
_STAGED = re.compile(r"obx_[nt](\d+)_")


def node_name(number: int, label: str = "") -> str:
    """The label is for those who read a runtime's error. Some runtimes choke on odd characters."""
    return f"obx_n{number}_" + re.sub(r"obx_|[^A-Za-z0-9_./-]", "_", label[-100:])


def tensor_name(number: int, position: int) -> str:
    return f"obx_t{number}_{position}"


def mentioned(text: str) -> list[int]:
    """The nodes whose staged names, or whose outputs' staged names, occur in a text."""
    return [int(number) for number in _STAGED.findall(text)]


def outermost(nodes: list[StagedNode], number: int) -> int:
    """The node of the main graph that is, or holds, this one."""
    while (parent := nodes[number]["parent"]) is not None:
        number = parent
    return number


class Groups:
    """Sets of node numbers that only ever merge."""

    def __init__(self) -> None:
        self.leaders: dict[int, int] = {}

    def __contains__(self, number: int) -> bool:
        return number in self.leaders

    def leader(self, number: int) -> int:
        """The lowest number in its set."""
        leaders = self.leaders
        while leaders.setdefault(number, number) != number:
            leaders[number] = leaders[leaders[number]]
            number = leaders[number]
        return number

    def join(self, *numbers: int) -> None:
        leaders = [self.leader(number) for number in numbers]
        self.leaders.update(dict.fromkeys(leaders, min(leaders)))

    def members(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for number in sorted(self.leaders):
            found.setdefault(self.leader(number), []).append(number)
        return found
