"""The keys of one layer of config, all optional. docs/config.md describes them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationInfo,
    model_validator,
)

from onnxbench.config import spelling
from onnxbench.worker import BENCHMARKS

PRESETS = ("smoke", "default", "full")
LAYOUTS = ("single-file", "2-file", "multi-file")
OPERATORS = ("Exp", "Log")
BUILDERS = ("gemm_chain", "qwen3", "export")
_MAX_THREADS = 1024


def _one_of(kind: str, choices: tuple[str, ...]) -> BeforeValidator:
    return BeforeValidator(lambda value: spelling.choose(kind, value, choices))


def _keyed(kind: str, choices: tuple[str, ...]) -> Callable[[Any], dict[str, Any]]:
    def validate(value: Any) -> dict[str, Any]:
        entries = spelling.mapping(value)
        spelling.distinct(entries)
        if stray := next(filter(str.isdecimal, entries), None):
            raise ValueError(f"'{stray}' is not a {kind}; inside braces, write a list as [1, 2]")
        return {spelling.choose(kind, key, choices): item for key, item in entries.items()}

    return validate


def _named(value: Any) -> dict[str, Any]:
    entries = spelling.mapping(value)
    spelling.distinct(entries)
    return entries


def _unique(values: list[Any]) -> list[Any]:
    if not values:
        raise ValueError("the list is empty")
    return list(dict.fromkeys(values))


def _path(value: Any, info: ValidationInfo) -> str:
    return spelling.path(value, str(info.context))


def _model_path(value: Any, info: ValidationInfo) -> str:
    text = spelling.text(value)
    if "://" in text and not text.startswith("hf://"):
        raise ValueError(f"'{text}': of addresses, only hf:// is fetched; download the file first")
    return text if text.startswith("hf://") else _path(value, info)


def _adapter(value: Any, info: ValidationInfo) -> str:
    return _path(value, info) if spelling.text(value).endswith(".py") else spelling.folded(value)


def _python(value: Any, info: ValidationInfo) -> str:
    """A bare name is a command, unless such a file or folder lies beside the config."""
    path = _path(value, info)
    return path if "/" in str(value) or os.path.exists(path) else spelling.text(value)


def _requirement(value: Any, info: ValidationInfo) -> str:
    text = spelling.text(value)
    local = text.startswith((".", "~", "/")) or text.endswith((".whl", ".tar.gz", ".txt"))
    return _path(value, info) if local and "://" not in text and text[0] != "-" else text


def _threads(value: Any) -> int | str:
    """A count, or `<=N`: N or the usable cores, whichever is fewer."""
    capped = re.fullmatch(r"<=\s*(.*)", spelling.text(value))
    count = spelling.integer(capped[1] if capped else value)
    if not 1 <= count <= _MAX_THREADS:
        raise ValueError(f"{count} is out of range: give 1 to {_MAX_THREADS}")
    return f"<={count}" if capped else count


def _bounds(values: list[float]) -> list[float]:
    if len(values) != 2 or values[0] > values[1]:
        raise ValueError("expected [lowest, highest]")
    return values


_LIST, _UNIQUE = BeforeValidator(spelling.items), AfterValidator(_unique)
_MAPPING = BeforeValidator(spelling.mapping)
Text = Annotated[str, BeforeValidator(spelling.text)]
Truth = Annotated[bool, BeforeValidator(spelling.truth)]
Whole = Annotated[int, BeforeValidator(spelling.integer), Field(ge=0, le=2**40)]
Count = Annotated[Whole, Field(ge=1)]
Number = Annotated[float, BeforeValidator(spelling.number)]
Amount = Annotated[Number, Field(ge=0)]
Names = Annotated[list[Text], _LIST, _UNIQUE]
Benchmark = Annotated[str, _one_of("benchmark", BENCHMARKS)]
Operator = Annotated[str, _one_of("operator", OPERATORS)]
Layout = Annotated[str, _one_of("layout", LAYOUTS)]
Cache = Annotated[str, _one_of("cache state", ("warm", "evicted"))]


class Section(BaseModel, defer_build=True):
    @model_validator(mode="before")
    @classmethod
    def _spell_keys(cls, value: Any) -> Any:
        return _keyed("key", tuple(cls.model_fields))(value)


class Loop(Section):
    warmup_calls: Whole | None = None
    warmup_s: Amount | None = None
    measure_calls: Count | None = None
    measure_s: Amount | None = None


class Tolerance(Section):
    rtol: Amount | None = None
    atol: Amount | None = None
    relative_l2: Amount | None = None


class Feeding(Section):
    """Keys of a model. At the top level, they hold for every model that does not set them."""

    dims: Annotated[dict[str, Annotated[list[Whole], _LIST, _UNIQUE]], _MAPPING] | None = None
    ranges: (
        Annotated[dict[str, Annotated[list[Number], _LIST, AfterValidator(_bounds)]], _MAPPING]
        | None
    ) = None
    inputs: Annotated[str, BeforeValidator(_path)] | None = None
    materialize: Truth | None = None
    reference: Text | None = None
    tolerance: Tolerance | None = None


class Model(Feeding):
    path: Annotated[str, BeforeValidator(_model_path)] | None = None
    builder: Annotated[str, _one_of("builder", BUILDERS)] | None = None
    source: Text | None = None
    precision: Annotated[str, _one_of("precision", ("float16", "float32"))] | None = None
    layers: Annotated[Count, Field(le=100_000)] | None = None
    dim: Count | None = None
    mlp: Count | None = None
    vocabulary: Count | None = None
    heads: Count | None = None
    kv_heads: Count | None = None
    head: Count | None = None


def _path_alone(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]  # commas belong to a version range


class Implementation(Section):
    adapter: Annotated[str, BeforeValidator(_adapter)] | None = None
    options: Annotated[dict[str, Any], BeforeValidator(_named)] | None = None
    python: Annotated[str, BeforeValidator(_python)] | None = None
    requirements: (
        Annotated[
            list[Annotated[str, BeforeValidator(_requirement)]], BeforeValidator(_as_list), _UNIQUE
        ]
        | None
    ) = None
    env: Text | None = None
    python_version: Text | None = None
    enabled: Truth | None = None


class Shared(Section):
    """Keys of a benchmark. At the top level, they hold for every benchmark that has them."""

    samples: Annotated[Count, Field(le=100_000)] | None = None
    threads: Annotated[list[Annotated[Any, BeforeValidator(_threads)]], _LIST, _UNIQUE] | None = (
        None
    )
    cache: Annotated[list[Cache], _LIST, _UNIQUE] | None = None
    repeats: Annotated[Whole, Field(le=10_000)] | None = None
    loop: Loop | None = None
    baseline: Text | None = None


class Settings(Shared):
    implementations: Names | None = None
    models: Names | None = None
    layouts: Annotated[list[Layout], _LIST, _UNIQUE] | None = None
    optimize: Truth | None = None
    ops: Annotated[list[Operator], _LIST, _UNIQUE] | None = None
    sizes: Annotated[list[Count], _LIST, _UNIQUE] | None = None
    parallel_from: Annotated[dict[Operator, Count], _MAPPING] | None = None
    prefill_tokens: Annotated[Count, Field(le=2**20)] | None = None
    decode_tokens: Annotated[Count, Field(le=2**15)] | None = None


class Layer(Shared, Feeding):
    preset: Annotated[str, _one_of("preset", PRESETS)] | None = None
    seed: Whole | None = None
    run: Annotated[list[Benchmark], _LIST, _UNIQUE] | None = None
    only: Names | None = None
    candidates: Names | None = None
    floor: Truth | None = None
    control: Truth | None = None
    together: Truth | None = None
    fail_on_worse: Truth | None = None
    retry_failed: Truth | None = None
    timeout_s: Annotated[Number, Field(gt=0, le=1e7)] | None = None
    memory_limit_mib: Count | None = None
    hardware: Text | None = None
    implementations: Annotated[dict[str, Implementation], BeforeValidator(_named)] | None = None
    models: (
        Annotated[
            dict[str, Annotated[Model, BeforeValidator(_path_alone)]], BeforeValidator(_named)
        ]
        | None
    ) = None
    benchmarks: (
        Annotated[dict[str, Settings], BeforeValidator(_keyed("benchmark", BENCHMARKS))] | None
    ) = None
