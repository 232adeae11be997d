"""The config's keys for `kernels`."""

from __future__ import annotations

from typing import Annotated

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from onnxbench.benchmarks.kernels.case import BITS, dtype_of
from onnxbench.config import spelling
from onnxbench.config.fields import (
    Amount,
    ByKey,
    Count,
    Interleave,
    Listed,
    Section,
    Several,
    Text,
    Threads,
    Whole,
    one_of,
)
from onnxbench.config.settings import Loop, Steady

_SHORT = {"fp32": "float32", "fp16": "float16", "half": "float16", "bf16": "bfloat16"}
_SHORT |= {"fp4": "float4_e2m1fn", "float4": "float4_e2m1fn"}


def dtype_named(value: object) -> str:
    name = dtype_of(spelling.text(value))
    return spelling.choose("type", _SHORT.get(name, name), BITS)


def _exact(value: object) -> int | float:
    """Read a number, keeping an integer exact: no float holds Slice's 2^63 - 1 for "to the end"."""
    try:
        return spelling.integer(value)
    except ValueError:
        return spelling.number(value)


def _mappings(value: object) -> object:
    return [value] if isinstance(value, dict) else value


def _input(value: object) -> object:
    if value in (None, ""):
        return None
    if not isinstance(value, list | tuple | dict | Input):
        raise ValueError(
            f"each input is a shape in brackets, as in [[M, K], [K, N]], not '{value}'"
        )
    return {"shape": value} if isinstance(value, list | tuple) else value


Dtype = Annotated[str, BeforeValidator(dtype_named)]
Exact = Annotated[int | float, BeforeValidator(_exact)]


class Input(Section, frozen=True):
    """One input of a case. A plain list stands for its `shape`."""

    shape: Listed[Text] | None = None
    dtype: Dtype | None = None
    values: Listed[Exact] | None = None
    range: Annotated[Listed[Exact], Field(min_length=2, max_length=2)] | None = None
    density: Annotated[Amount, Field(le=1)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _lone_value_is_a_scalar(cls, given: object) -> object:
        if isinstance(given, dict) and isinstance(given.get("values"), str | int | float):
            return {"shape": [], **given}
        return given

    @model_validator(mode="after")
    def _is_whole(self) -> Input:
        if self.shape is None and self.values is None:
            raise ValueError("an input needs a `shape` or `values`")
        if self.range and (self.values is not None or self.range[0] > self.range[1]):
            raise ValueError("`range` is [lowest, highest], and excludes `values`")
        if self.density is not None and self.values is not None:
            raise ValueError("give either `density` or `values`")
        return self


class Entry(Section, frozen=True):
    """One item of `cases`: an operator in some types, at some shapes."""

    op: Text
    inputs: tuple[Annotated[Input | None, BeforeValidator(_input)], ...] = Field(min_length=1)
    attributes: Annotated[dict[str, JsonValue], BeforeValidator(spelling.mapping)] = {}
    constant: Listed[Whole] = ()
    dtypes: Listed[Dtype] = ()
    shapes: Annotated[tuple[ByKey[Whole], ...], BeforeValidator(_mappings)] = ()
    outputs: Annotated[Count, Field(le=1000)] | None = None
    domain: Annotated[str, one_of("domain", ("ai.onnx", "com.microsoft"))] | None = None
    opset: Count | None = None
    name: Text | None = None


class KernelLoop(Loop, frozen=True):
    """The loop of `kernels`.

    A kernel's time varies between processes, so more and shorter samples tell the most.
    """

    warmup_s: Amount = 0.01
    measure_s: Amount = 0.03


class Settings(Steady, frozen=True):
    loop: KernelLoop = KernelLoop()
    interleave: Interleave = "turns"
    threads: Threads = (1, "<=4")
    ops: Listed[Text] | None = None
    """Exp and Log, unless `suite`, `cases` or `from_model` is given."""
    sizes: Several[Count] = (1024, 32767, 32768, 131072, 1048576)
    dtypes: Several[Dtype] | None = None
    """float32, or an operator's own type if it has no float32."""
    suite: Listed[Annotated[str, one_of("suite", ("elementwise", "transformer", "cnn"))]] = ()
    cases: Annotated[tuple[Entry, ...], BeforeValidator(_mappings)] = ()
    from_model: Text | None = None
    parallel_from: ByKey[Count] = Field({"Exp": 32768, "Log": 131072}, validate_default=True)
