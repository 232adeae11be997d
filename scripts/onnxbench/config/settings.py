"""The settings that benchmarks have in common. Each derives its own from one of these."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from onnxbench.config.fields import (
    Amount,
    Count,
    FilePath,
    Interleave,
    Samples,
    Section,
    Several,
    Text,
    Threads,
    Truth,
    Whole,
)

DECODER_FLAGS = {
    "context_tokens": "tokens that a decoder's cache starts with, such as 0,2048",
    "prompt_tokens": "the length of a decoder's prompt",
    "decode_tokens": "how many tokens a decoder generates after its prompt",
}


class Loop(Section, frozen=True):
    """The steady-state loop. Each phase ends at its count or its time."""

    warmup_calls: Whole = 1000
    warmup_s: Amount = 0.03
    measure_calls: Count = 1_000_000
    measure_s: Amount = 0.1


class Settings(Section, frozen=True):
    """The keys of every benchmark."""

    samples: Samples = 6
    extra_samples: Annotated[Whole, Field(le=1000)] = 0
    """The most further rounds for a headline ratio beyond 20% that has no verdict yet."""
    threads: Threads = (1,)
    baseline: Text | None = None
    implementations: Several[Text] | None = None
    path: FilePath | None = None
    """The folder of a user's benchmark."""


class OnModels(Settings, frozen=True):
    """The keys of a benchmark that runs on models. The user's own models replace the default."""

    models: Several[Text] = ("gemm_chain",)


class Opening(OnModels, frozen=True):
    """The keys of a benchmark that times the opening of a model, which includes optimizing it."""

    optimize: Several[Truth] = (True, False)


class Steady(Settings, frozen=True):
    """The keys of a benchmark that times a call over and over."""

    loop: Loop = Loop()
    interleave: Interleave = "rounds"
