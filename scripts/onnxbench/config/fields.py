"""The types of config values. Each takes a value as people write it, and gives a frozen one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationInfo,
    WrapSerializer,
    model_validator,
)

from onnxbench.config import spelling

T = TypeVar("T")
_MAX_THREADS = 1024
MAX_SAMPLES = 100_000
AUTO = "auto"


def one_of(kind: str, choices: Iterable[str]) -> BeforeValidator:
    known = tuple(choices)
    return BeforeValidator(
        lambda value: spelling.choose(kind, value, known), json_schema_input_type=Literal[known]
    )


def named(value: Any) -> Mapping[str, object]:
    """Read a mapping whose keys must differ by more than their spelling."""
    entries = spelling.mapping(value)
    spelling.distinct(entries)
    return entries


def keyed(kind: str, value: Any, choices: Iterable[str]) -> dict[str, object]:
    """Read a mapping whose keys must be among the choices."""
    entries, known = named(value), list(choices)
    if stray := next(filter(str.isdecimal, entries), None):
        raise ValueError(f"'{stray}' is not a {kind}; inside braces, write a list as [1, 2]")
    return {spelling.choose(kind, key, known): item for key, item in entries.items()}


def unique(values: tuple[T, ...]) -> tuple[T, ...]:
    if not values:
        raise ValueError("the list is empty")
    return tuple(dict.fromkeys(values))


def path(value: Any, info: ValidationInfo) -> str:
    return spelling.path(value, str(info.context))


def _threads(value: Any) -> int | str:
    """Read a count, or `<=N`, which means N or the usable cores, whichever is fewer."""
    capped = re.fullmatch(r"<=\s*(.*)", spelling.text(value))
    count = spelling.integer(capped[1] if capped else value)
    if not 1 <= count <= _MAX_THREADS:
        raise ValueError(f"{count} is out of range: give 1 to {_MAX_THREADS}")
    return f"<={count}" if capped else count


def _samples(value: Any) -> int | str:
    if spelling.folded(spelling.text(value)) == AUTO:
        return AUTO
    if not 1 <= (count := spelling.integer(value)) <= MAX_SAMPLES:
        raise ValueError(f"{count} is out of range: give 1 to {MAX_SAMPLES:,}, or {AUTO}")
    return count


_FROZEN = AfterValidator(MappingProxyType)
_THAWED = WrapSerializer(lambda value, serialize: serialize(dict(value)))

Text = Annotated[str, BeforeValidator(spelling.text)]
Truth = Annotated[bool, BeforeValidator(spelling.truth)]
Whole = Annotated[int, Field(ge=0, le=2**40), BeforeValidator(spelling.integer)]
Count = Annotated[int, Field(ge=1, le=2**40), BeforeValidator(spelling.integer)]
Number = Annotated[float, BeforeValidator(spelling.number)]
Amount = Annotated[float, Field(ge=0), BeforeValidator(spelling.number)]
Positive = Annotated[float, Field(gt=0, le=1e7), BeforeValidator(spelling.number)]
FilePath = Annotated[str, BeforeValidator(path)]
Listed = Annotated[tuple[T, ...], BeforeValidator(spelling.items)]
"""A list, a single value, or values with commas between them."""
Several = Annotated[Listed[T], AfterValidator(unique)]
"""A `Listed` that is not empty and has no repeats."""
ByKey = Annotated[Mapping[str, T], BeforeValidator(spelling.mapping), _FROZEN, _THAWED]
ByName = Annotated[Mapping[str, T], BeforeValidator(named), _FROZEN, _THAWED]
"""A mapping whose keys are names, in which letter case and `-` for `_` do not matter."""

Samples = Annotated[int | Literal["auto"], BeforeValidator(_samples)]
Threads = Several[Annotated[int | str, BeforeValidator(_threads)]]
Layouts = Several[Annotated[str, one_of("layout", ("single-file", "2-file", "multi-file"))]]
Caches = Several[Annotated[str, one_of("cache state", ("warm", "evicted"))]]
Interleave = Annotated[str, one_of("way to interleave", ("rounds", "turns"))]
Repeats = Annotated[Whole, Field(le=10_000)]
Tokens = Annotated[Count, Field(le=2**20)]


class Section(BaseModel, defer_build=True, frozen=True):
    """Keys and their values. A key whose value is null counts as left out."""

    @model_validator(mode="before")
    @classmethod
    def _spell_keys(cls, value: Any) -> Any:
        if isinstance(value, cls):
            return value
        entries = keyed("key", value, cls.model_fields)
        return {key: item for key, item in entries.items() if item is not None}
