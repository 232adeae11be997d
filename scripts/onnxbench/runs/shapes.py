"""Hold decoded JSON against a contract. pydantic takes no `typing.TypedDict` before Python 3.12."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Union, get_args, get_origin, get_type_hints, is_typeddict

_WORDS: dict[object, str] = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    NoneType: "null",
}


@cache
def _fields(contract: type) -> dict[str, object]:
    return get_type_hints(contract)


def _of_fields(value: dict[str, object], contract: type, place: str) -> str | None:
    """Another release may lack fields, and have others."""
    found = (
        fault(value[name], hint, f"{place}.{name}".lstrip("."))
        for name, hint in _fields(contract).items()
        if value.get(name) is not None
    )
    return next(filter(None, found), None)


def _is_a(value: object, hint: object) -> bool:
    if hint in (int, float) and type(value) in (int, float):
        return isinstance(value, int | float) and -math.inf < value < math.inf
    return type(value) is hint


def fault(value: object, hint: object, place: str = "") -> str | None:
    """The first thing in `value` that is not as `hint` says."""
    if hint in _WORDS:
        return None if _is_a(value, hint) else f"{place} is not {_WORDS[hint]}"
    kind, inner = get_origin(hint), get_args(hint)
    if kind in (Union, UnionType):
        faults = [fault(value, each, place) for each in inner]
        return faults[0] if all(faults) else None
    if kind in (list, tuple):
        if not isinstance(value, list):
            return f"{place} is not a list"
        if kind is tuple and ... not in inner:
            if len(value) != len(inner):
                return f"{place} does not have {len(inner)} parts"
            found = (fault(item, each, place) for item, each in zip(value, inner, strict=True))
        elif inner[0] is int and set(map(type, value)) <= {int}:  # timings are many
            return None
        else:
            found = (fault(item, inner[0], f"{place}[{i}]") for i, item in enumerate(value))
        return next(filter(None, found), None)
    if kind not in (dict, Mapping) and not is_typeddict(hint):
        return None
    if not isinstance(value, dict):
        return f"{place} is not a mapping"
    if isinstance(hint, type) and is_typeddict(hint):
        return _of_fields(value, hint, place)
    return next(filter(None, (fault(v, inner[1], f"{place}.{k}") for k, v in value.items())), None)
