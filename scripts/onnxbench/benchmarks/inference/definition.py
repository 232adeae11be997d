"""The settings, points and metrics of `inference`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from onnxbench.analysis import questions
from onnxbench.config.fields import Count, Several, Text, Threads, Tokens, Whole
from onnxbench.definition import Definition, Metric, OnModels, Point, Ranking, Steady
from onnxbench.errors import Refused

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from onnxbench.analysis.series import Results
    from onnxbench.contracts.case import Parameters
    from onnxbench.contracts.manifest import Draft
    from onnxbench.contracts.summary import Summary, Table
    from onnxbench.plan.workloads import Workloads


class Settings(OnModels, Steady, frozen=True):
    models: Several[Text] = ("gemm_chain", "qwen3_float32")
    threads: Threads = (1, "<=4")
    prefill_tokens: Tokens = 128
    decode_tokens: Annotated[Count, Field(le=2**15)] = 16
    context_tokens: Several[Annotated[Whole, Field(le=2**24)]] | None = None


@dataclass(frozen=True, kw_only=True)
class Call(Point):
    """A parameter is a column only in a run that uses it."""

    batch: int | None = None
    context_tokens: int | None = None
    original: str | None = None
    """The model of which this one is a variant."""

    def parameters(self, listed_only: bool = False) -> Parameters:
        held = super().parameters().items()
        return {name: value for name, value in held if value is not None or not listed_only}

    def variant(self) -> str:
        return ""


@dataclass(frozen=True)
class Sweep:
    """A figure of one metric along one parameter."""

    parameter: str
    metric: str
    question: str
    axis: str


_SWEEPS = {
    "depth": Sweep(
        "context_tokens",
        "decode_rate",
        "How does decoding slow down as the context grows?",
        "tokens in the cache",
    ),
    "batch": Sweep("batch", "item_rate", "Does a larger batch pay?", "items in one call"),
}
_CHOICES = "choices"


class Benchmark(Definition[Settings, Call]):
    question = "How fast is a model in steady state?"
    metrics = {
        "latency": Metric(
            "ms", "The median call, NumPy to NumPy. For a decoder, the median one-token step."
        ),
        "latency_p95": Metric(
            "ms", "The 95th percentile of single calls or steps in one process.", fewest_calls=59
        ),
        "prefill_rate": Metric(
            "tokens/s", "n over the time of one n-token pass, after `context_tokens` (0)."
        ),
        "decode_rate": Metric(
            "tokens/s", "n over the time of n one-token steps, after `context_tokens` (0)."
        ),
        "peak_rss": Metric("MiB", "Peak resident memory up to the last run, loading included."),
        "item_rate": Metric("items/s", "In a sweep of the batch: its size over the latency."),
    }
    settings_type = Settings
    presets = {
        "smoke": {"threads": [1], "prefill_tokens": 8, "decode_tokens": 4},
        "full": {"prefill_tokens": 512, "decode_tokens": 128},
    }
    flags = {"context_tokens": "tokens that a decoder's cache starts with, such as 0,2048"}
    order = 5
    has_floor = True
    takes_turns = True
    caption = "Steady state. For a decoder, the latency is that of one token."
    headline = ("latency", "prefill_rate", "decode_rate", "item_rate")
    drawn = ("latency", "prefill_rate", "decode_rate", "peak_rss")
    rankings = (
        Ranking(questions.STEADY, "prefill_rate", "runtime", "prefill"),
        Ranking(questions.STEADY, "decode_rate", "runtime", "decode"),
        Ranking(questions.STEADY, "latency", "runtime", "latency", unless="decode_rate"),
        Ranking(questions.MEMORY, "peak_rss", "runtime", "in steady state"),
    )

    def points(self, workloads: Workloads) -> Iterator[Call]:
        settings = self.settings
        tokens = (settings.prefill_tokens, settings.decode_tokens)
        contexts, has_decoder = settings.context_tokens or (), False
        for model in workloads.models():
            for feed in workloads.all_feeds.sweep(model, *tokens, whole=True, contexts=contexts):
                has_decoder |= feed.decoder or bool(model.unavailable)
                yield Call(
                    model=model,
                    feed=feed,
                    loop=settings.loop,
                    batch=None if feed.decoder else feed.batch,
                    context_tokens=feed.context_tokens,
                    original=feed.original,
                    group=f"variants {feed.label}" if feed.original else "",
                )
        if contexts and not has_decoder:
            raise Refused(
                "`context_tokens` is for decoders, but no model has tokens and a KV cache."
            )

    def operations(self, point: Call, role: str) -> dict[str, list[str]]:
        names = ["latency", "decode_rate"] if role == "floor" else list(self.metrics)
        is_decoder = point.feed and point.feed.decoder
        has = {"prefill_rate": is_decoder, "decode_rate": is_decoder, "item_rate": point.batch}
        return {"run": [name for name in names if has.get(name, True)]}

    def _values(self, plan: Draft, parameter: str) -> int:
        """The most values that a parameter has for one model."""
        seen = defaultdict(set)
        for each in plan["comparisons"]:
            if each["benchmark"] == self.name and parameter in each.get("parameters", {}):
                seen[each["workload"]].add(each["parameters"][parameter])
        return max(map(len, seen.values()), default=0)

    def table_names(self, plan: Draft) -> list[str]:
        return [_CHOICES] if self._values(plan, "original") else []

    def table(self, name: str, results: Results) -> Table:
        from onnxbench.benchmarks.inference import choices

        return choices.table(results.comparisons)

    def decisions(self, results: Results) -> Iterator[str]:
        from onnxbench.benchmarks.inference import choices

        say = choices.sentences if self.table_names(results.manifest) else choices.hint
        return say(results.comparisons)

    def figure_names(self, plan: Draft) -> list[str]:
        swept = [name for name, each in _SWEEPS.items() if self._values(plan, each.parameter) > 1]
        own = [f"{self.name}-{name}" for name in (*self.table_names(plan), *swept)]
        return [*own, *super().figure_names(plan)]

    def figure(self, name: str, summary: Summary) -> Figure:
        from onnxbench.benchmarks.inference import figures

        kind = name.removeprefix(f"{self.name}-")
        if kind in _SWEEPS:
            return figures.along(_SWEEPS[kind], self.name, summary)
        if kind == _CHOICES:
            return figures.speed_against_error(self.name, summary)
        return super().figure(name, summary)

    def answers(self, results: Results) -> Iterator[tuple[str, str]]:
        from onnxbench.benchmarks.inference import break_even

        yield from super().answers(results)
        yield from (
            (break_even.QUESTION, said) for said in break_even.sentences(results.comparisons)
        )
