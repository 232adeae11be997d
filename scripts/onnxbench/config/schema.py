"""The keys of the config, but for those of each benchmark. docs/config.md describes them."""

from __future__ import annotations

import os
import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from onnxbench.config import fields, spelling
from onnxbench.config.fields import (
    Amount,
    ByKey,
    ByName,
    Count,
    FilePath,
    Listed,
    Number,
    Positive,
    Section,
    Several,
    Text,
    Truth,
    Whole,
    one_of,
)
from onnxbench.config.settings import Loop

PRESETS = ("smoke", "default", "full")
BUILDERS = ("gemm_chain", "qwen3", "export")
ENVIRONMENT_KEYS = ("python", "requirements", "env")


def _model_path(value: Any, info: ValidationInfo) -> str:
    text = spelling.text(value)
    if "://" in text and not text.startswith("hf://"):
        raise ValueError(f"'{text}': only hf:// addresses are fetched; download the file first")
    return text if text.startswith("hf://") else fields.path(value, info)


def _adapter(value: Any, info: ValidationInfo) -> str:
    is_file = spelling.text(value).endswith(".py")
    return fields.path(value, info) if is_file else spelling.folded(value)


def _python(value: Any, info: ValidationInfo) -> str:
    """Read an interpreter. A bare name is a command, unless it is a path beside the config."""
    path = fields.path(value, info)
    return path if "/" in str(value) or os.path.exists(path) else spelling.text(value)


def _requirement(value: Any, info: ValidationInfo) -> str:
    home = os.path.expanduser("~/")  # results/config.yaml shortens it wherever it stands
    text = re.sub(r"(file://|[\s=])~/", lambda found: found[1] + home, spelling.text(value))
    local = text.startswith((".", "~", "/")) or text.endswith((".whl", ".tar.gz", ".txt"))
    return (
        fields.path(value, info)
        if local and not re.search(r"://|^-|^[\w.-]+\s*@\s*[./]", text)
        else text
    )


def _bounds(values: tuple[float, ...]) -> tuple[float, ...]:
    if len(values) != 2 or values[0] > values[1]:
        raise ValueError("expected [lowest, highest]")
    return values


def _path_alone(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]  # commas belong to a version range


def _percent(value: Any) -> float:
    return spelling.number(spelling.text(value).removesuffix("%"))


def _share(value: Any) -> float:
    return _percent(value) / 100 if spelling.text(value).endswith("%") else spelling.number(value)


class Tolerance(Section, frozen=True):
    rtol: Amount | None = None
    atol: Amount | None = None
    relative_l2: Amount | None = None


class Feeding(Section, frozen=True):
    """Keys of a model. At the top level, they hold for every model that does not set them."""

    dims: ByKey[Several[Whole]] | None = None
    ranges: ByKey[Annotated[Listed[Number], AfterValidator(_bounds)]] | None = None
    values: ByKey[Listed[Text]] | None = None
    inputs: FilePath | None = None
    dataset: FilePath | None = None
    materialize: Truth | None = None
    reference: Text | None = None
    tolerance: Tolerance | None = None


class Model(Feeding, frozen=True):
    path: Annotated[str, BeforeValidator(_model_path)] | None = None
    builder: Annotated[str, one_of("builder", BUILDERS)] | None = None
    source: Text | None = None
    precision: Annotated[str, one_of("precision", ("float16", "float32"))] | None = None
    layers: Annotated[Count, Field(le=100_000)] | None = None
    dim: Count | None = None
    mlp: Count | None = None
    vocabulary: Count | None = None
    heads: Count | None = None
    kv_heads: Count | None = None
    head: Count | None = None


class Implementation(Section, frozen=True):
    adapter: Annotated[str, BeforeValidator(_adapter)] | None = None
    options: ByName[Any] | None = None
    python: Annotated[str, BeforeValidator(_python)] | None = None
    requirements: (
        Annotated[Several[Annotated[str, BeforeValidator(_requirement)]], BeforeValidator(_as_list)]
        | None
    ) = None
    versions: Several[Annotated[str, BeforeValidator(_requirement)]] | None = None
    package: Text | None = None
    env: Text | None = None
    python_version: Text | None = None
    enabled: Truth | None = None


class Shared(Section, frozen=True):
    """Keys of a benchmark. At the top level, they hold for every benchmark that has them."""

    samples: fields.Samples = 6
    threads: fields.Threads = (1,)
    cache: fields.Caches = ("warm",)
    repeats: fields.Repeats = 0
    loop: Loop = Loop()
    interleave: fields.Interleave | None = None
    baseline: Text | None = None


class Top(Shared, Feeding, frozen=True):
    """The top level of the config, less `benchmarks`."""

    preset: Annotated[str, one_of("preset", PRESETS)] = "default"
    seed: Whole = 42
    run: Several[Text] = ()
    only: Several[Text] | None = None
    floor: Truth = True
    control: Truth = True
    together: Truth = False
    again: Truth = False
    retry_failed: Truth = False
    variants: Truth = False
    max_error: Amount | None = None
    min_agreement: Annotated[float, Field(ge=0, le=1), BeforeValidator(_share)] | None = None
    fail_on_worse: Truth = False
    candidates: Several[Text] | None = None
    margin: Annotated[float, Field(gt=0, le=1e4), BeforeValidator(_percent)] | None = None
    metrics: Several[Text] | None = None
    time_budget: Positive = 600
    timeout_s: Positive = 300
    memory_limit_mib: Count | None = None
    hardware: Text | None = None
    series: ByName[Several[Text]] | None = None
    build: Annotated[str, Field(min_length=1)] | None = None
    usual_baselines: ByKey[Text] = Field({}, validate_default=True)
    implementations: ByName[Implementation] = Field({}, validate_default=True)
    models: ByName[
        Annotated[Model, BeforeValidator(_path_alone, json_schema_input_type=Model | str)]
    ] = Field({}, validate_default=True)
