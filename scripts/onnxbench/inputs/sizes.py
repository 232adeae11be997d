"""Give free dimensions their sizes: as set, as computed from others, or guessed by name."""

from __future__ import annotations

import ast
import math
import operator
import re
from collections.abc import Callable
from typing import Any

from onnxbench.graph.signature import Value

Sizes = dict[str, int]
"""A size for each symbol. The key `INPUT:AXIS` sets one axis, whatever its name."""
Rung = tuple[int, int]
"""What to guess for a length, and for the side of an image."""

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "ceiling": math.ceil,
    "min": min,
    "max": max,
}
LENGTH = re.compile(r"seq|len|time|token|frame|sample|step|past|^[st]$", re.IGNORECASE)
_IMAGE = re.compile(r"height|width|^[hw]$", re.IGNORECASE)
_STATE = re.compile(r"state|hidden|^[hc][x0_]?(in)?$", re.IGNORECASE)
# Later rungs are tried only if the reference declines earlier ones.
RUNGS = (
    (128, 224),
    (16, 256),
    (64, 64),
    (8, 32),
    (512, 512),
    (1024, 1024),
    (16000, 640),
    (2, 8),
    (1, 1),
)


def _evaluate(node: ast.AST, size_of: Callable[[str], int]) -> Any:
    if isinstance(node, ast.Name):
        return size_of(node.id)
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        return node.value
    if isinstance(node, ast.BinOp):
        operands = (_evaluate(side, size_of) for side in (node.left, node.right))
        return _OPERATORS[type(node.op)](*operands)
    if isinstance(node, ast.UnaryOp):
        return _OPERATORS[type(node.op)](_evaluate(node.operand, size_of))
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        return _FUNCTIONS[node.func.id.lower()](*(_evaluate(a, size_of) for a in node.args))
    raise ValueError


def compute(expression: str, size_of: Callable[[str], int]) -> int | None:
    try:
        return int(_evaluate(ast.parse(expression, mode="eval").body, size_of))
    except (SyntaxError, ValueError, KeyError, TypeError, ArithmeticError):
        return None


def _terms(expression: str) -> list[str]:
    """The names that an expression is computed from."""
    names: list[str] = []

    def note(name: str) -> int:
        names.append(name)
        return 7

    return names if compute(expression, note) is not None else []


def symbols(inputs: list[Value]) -> dict[str, tuple[Value, int]]:
    """The dimensions that can be set, each with an input and an axis where it is used."""
    places = [(value.symbol(axis), value, axis) for value in inputs for axis in value.free_axes()]
    plain = {name for name, _, _ in places}
    found: dict[str, tuple[Value, int]] = {}
    for name, value, axis in sorted(places, key=lambda place: not place[0].isidentifier()):
        terms = _terms(name)
        if re.fullmatch(r"[\w-]+", name) and not plain.intersection(terms):
            terms = []  # "batch-size" is a name, not a difference
        for term in terms or [name]:
            found.setdefault(term, (value, axis))
    return found


def shape(value: Value, sizes: Sizes) -> list[int]:
    def size(axis: int) -> int:
        for name in (f"{value.name}:{axis}", value.symbol(axis)):
            if name in sizes:
                return sizes[name]
        return max(compute(value.symbol(axis), sizes.__getitem__) or 0, 0)

    return [d if isinstance(d, int) else size(axis) for axis, d in enumerate(value.declared or ())]


def is_batch(name: str) -> bool:
    return "batch" in name.lower() and ":" not in name


def _is_channels_last(image: Value, known: Sizes) -> bool:
    return known.get(image.symbol(3), (image.declared or [None])[-1]) in (1, 3, 4)


def _is_stacked_state(value: Value) -> bool:
    """Say whether an input is a recurrent network's state, which is [layers, batch, width]."""
    layers = (value.declared or [None])[0]
    is_stacked = len(value.declared or ()) == 3 and value.free_axes() == [1]
    return is_stacked and (layers != 1 or bool(_STATE.search(value.name)))


def _guess(name: str, value: Value, axis: int, rung: Rung, known: Sizes, has_company: bool) -> int:
    rank = len(value.declared or ())
    label = name.lower() if name != f"{value.name}:{axis}" else ""
    if is_batch(label) or (axis == 0 and not LENGTH.search(label)):
        return 1
    if _is_stacked_state(value) and not LENGTH.search(label) and has_company:
        return 1
    if rank == 1 and "step" in label and has_company:
        return 1
    if "channel" in label:
        return 3
    says_nothing = not LENGTH.search(label) and not _IMAGE.search(label)
    if rank == 4 and axis == 1 and says_nothing and not _is_channels_last(value, known):
        return 3
    if _IMAGE.search(label) or (rank == 4 and not LENGTH.search(label)):
        return rung[1]
    return rung[0] if rank < 5 else min(rung[1], 32)


def with_totals(guesses: Sizes, given: Sizes) -> Sizes:
    """Set `total_sequence_length`, which by custom is the past length plus the new one."""
    sizes = {**guesses, **given}
    lengths = [name for name in sizes if LENGTH.search(name) and "total" not in name.lower()]
    past = [name for name in lengths if "past" in name.lower()]
    new = [name for name in lengths if name not in past]
    for name in guesses:
        if "total" in name.lower() and past:
            sizes[name] = sizes[past[0]] + (sizes[new[0]] if new else 1)
    return sizes


def guess(inputs: list[Value], given: Sizes, rung: Rung, kinds: dict[str, str]) -> Sizes:
    """Guess a size for every symbol. `kinds` has the symbols used as a `batch` or a `length`."""
    by_kind = {"batch": 1, "length": rung[0]}
    guesses = {
        name: by_kind[kinds[name]]
        if name in kinds
        else _guess(name, *place, rung, given, len(inputs) > 1)
        for name, place in symbols(inputs).items()
        if name not in given
    }
    return with_totals(guesses, given)
