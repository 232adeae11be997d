"""The limits of a case. Anything beyond them raises ValueError before memory is spent on it."""

from __future__ import annotations

import math

from onnxbench.benchmarks.kernels.case import BITS, Node
from onnxbench.benchmarks.kernels.settings import Input

_GIB = 2**30
_LARGEST_FLOAT = {
    "float4_e2m1fn": 6.0,
    "float16": 65504.0,
    "bfloat16": 3.38e38,
    "float32": 3.4028235e38,
}


def check_size(node: Node, elements: int) -> None:
    inputs = node.named_inputs().values()
    for what, operands, most_gib in (
        ("inputs", inputs, 4),
        ("outputs", node.outputs, 4),
        ("constants", [operand for operand in inputs if operand.constant], 1),
    ):
        nbytes = sum(operand.nbytes(elements) for operand in operands)
        if nbytes > most_gib * _GIB:
            raise ValueError(
                f"the {what} of {node.op} take {nbytes / _GIB:.1f} GiB; the limit is "
                f"{most_gib} GiB. Set smaller dimensions."
            )


def check_values(role: str, dtype: str, given: Input) -> None:
    """Raise ValueError unless an input's `values` or `range` fits its type."""
    numbers = given.values or given.range or ()
    if "float" in dtype:
        fits = all(abs(number) <= _LARGEST_FLOAT.get(dtype, 8e307) for number in numbers)
    else:
        count = 2 if dtype == "bool" else 2 ** BITS[dtype]
        low = -count // 2 if dtype.startswith("int") else 0
        fits = all(low <= number < low + count for number in numbers)
        fits &= all(value == int(value) for value in given.values or ())
        fits &= not given.range or math.ceil(given.range[0]) <= given.range[1]
    if not fits:
        raise ValueError(f"input '{role}' is {dtype}, which cannot hold {list(numbers)}")
