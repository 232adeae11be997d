"""Give free dimensions their sizes: as set, as computed from others, or guessed from a ladder."""

from __future__ import annotations

import ast
import math
import operator
import re
from collections.abc import Callable
from typing import Any

from onnxbench.workloads.own.graph_hints import Hints
from onnxbench.workloads.own.signature import Value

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
_LENGTH = re.compile(r"seq|len|time|token|frame|sample|step|past|^[st]$", re.IGNORECASE)
_IMAGE = re.compile(r"height|width|^[hw]$", re.IGNORECASE)
# (a length, an image's side). Later rungs are tried only if the reference declines earlier ones.
_RUNGS = ((128, 224), (16, 256), (64, 64), (8, 32), (1024, 512), (16000, 640), (2, 8), (1, 1))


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


def _compute(expression: str, size_of: Callable[[str], int]) -> int | None:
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

    return names if _compute(expression, note) is not None else []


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


def shape(value: Value, sizes: dict[str, int]) -> list[int]:
    def size(axis: int) -> int:
        name = value.symbol(axis)
        return sizes[name] if name in sizes else max(_compute(name, sizes.__getitem__) or 0, 0)

    return [d if isinstance(d, int) else size(axis) for axis, d in enumerate(value.declared or ())]


def _is_channels_last(image: Value, hints: Hints) -> bool:
    last = hints.forced_size(image.name, 3, 4) or (image.declared or [None])[-1]
    return isinstance(last, int) and last in (1, 3, 4)


def _guess(name: str, value: Value, axis: int, rung: tuple[int, int], hints: Hints) -> int:
    rank = len(value.declared or ())
    if forced := hints.forced_size(value.name, axis, rank):
        return forced
    label = name if name != f"{value.name}:{axis}" else ""
    if "batch" in label.lower() or (axis == 0 and not _LENGTH.search(label)):
        return 1
    if "channel" in label.lower():
        return 3
    if (
        rank == 4
        and axis == 1
        and label.lower() in ("", "c")
        and not _is_channels_last(value, hints)
    ):
        return 3
    if _IMAGE.search(label) or (rank == 4 and not _LENGTH.search(label)):
        return rung[1]
    return rung[0] if rank < 5 else min(rung[1], 32)


def _with_totals(guesses: dict[str, int], given: dict[str, int]) -> dict[str, int]:
    """`total_sequence_length` is by custom the past length plus the new one."""
    sizes = {**guesses, **given}
    lengths = [name for name in sizes if _LENGTH.search(name) and "total" not in name.lower()]
    past = [name for name in lengths if "past" in name.lower()]
    new = [name for name in lengths if name not in past]
    for name in guesses:
        if "total" in name.lower() and past:
            sizes[name] = sizes[past[0]] + (sizes[new[0]] if new else 1)
    return sizes


def at_rung(
    inputs: list[Value], given: dict[str, int], hints: Hints, rung: tuple[int, int]
) -> dict[str, int]:
    """Sizes for all symbols, with this length and this side of an image."""
    free = {name: place for name, place in symbols(inputs).items() if name not in given}
    return _with_totals({n: _guess(n, *place, rung, hints) for n, place in free.items()}, given)


def ladder(inputs: list[Value], given: dict[str, int], hints: Hints) -> list[dict[str, int]]:
    """Sizes for all symbols, the likeliest first."""
    free = [name for name in symbols(inputs) if name not in given]
    rungs = [*_RUNGS, *((size, size) for size in hints.weight_sizes())]
    tries = [at_rung(inputs, given, hints, rung) for rung in rungs]
    for size in (16, 128, 2, *hints.weight_sizes()):
        tries.append(_with_totals(dict.fromkeys(free, size), given))
    return [known for index, known in enumerate(tries) if known not in tries[:index]]
