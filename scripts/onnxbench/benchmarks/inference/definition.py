"""The settings, points and metrics of `inference`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from pydantic import Field

from onnxbench.analysis import answers, questions
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.rows import Results
from onnxbench.benchmarks.inference import (
    break_even,
    choices,
    dataset_findings,
    figures,
    recommendation,
    size_figure,
)
from onnxbench.config.fields import Count, Several, Text, Threads, Tokens, Truth, Whole
from onnxbench.contracts.case import Parameters
from onnxbench.definition import Definition, Finalists, Metric, OnModels, Point, Steady
from onnxbench.errors import Refused
from onnxbench.report.outputs import BenchmarkOutput, Plot, Table
from onnxbench.runs.outline import BenchmarkPlan
from onnxbench.workloads.planned import Workloads


class Settings(OnModels, Steady, frozen=True):
    models: Several[Text] = ("gemm_chain", "qwen3_float32")
    threads: Threads = (1, "<=4")
    prefill_tokens: Tokens = 128
    decode_tokens: Annotated[Count, Field(le=2**15)] = 16
    context_tokens: Several[Annotated[Whole, Field(le=2**24)]] | None = None
    confirm: Truth = False
    """Whether the fastest variants are measured again. `variants` turns it on, except in a gate."""


@dataclass(frozen=True, kw_only=True)
class Call(Point):
    """A parameter is a column only in a run that uses it."""

    batch: int | None = None
    context_tokens: int | None = None
    original: str | None = None
    """The model of which this one is a variant."""
    requests: int | None = None
    """How many requests its dataset has."""

    def parameters(self, listed_only: bool = False) -> Parameters:
        held = super().parameters().items()
        return {name: value for name, value in held if value is not None or not listed_only}

    def variant(self) -> str:
        return ""


def _most_values(plan: BenchmarkPlan, parameter: str) -> int:
    """Return the most values that a parameter has for one model."""
    seen = defaultdict(set)
    for subject in plan.subjects:
        if parameter in subject.parameters:
            seen[subject.workload].add(subject.parameters[parameter])
    return max(map(len, seen.values()), default=0)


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
        "latency_mean": Metric("ms", "The total time over the number of calls, stalls included."),
        "new_shape_cost": Metric(
            "ms",
            "With a dataset: what the first call at a shape takes beyond later calls at it.",
            ranked=False,
        ),
        "memory_growth": Metric(
            "MiB",
            "With a dataset: resident memory gained per 1,000 calls, once every request was seen.",
            ranked=False,
        ),
    }
    settings_type = Settings
    presets = {
        "smoke": {"threads": [1], "prefill_tokens": 8, "decode_tokens": 4},
        "full": {"prefill_tokens": 512, "decode_tokens": 128},
    }
    command_line = {"context_tokens": "tokens that a decoder's cache starts with, such as 0,2048"}
    order = 5
    goes_first = True
    has_floor = True
    caption = "Steady state. For a decoder, the latency is that of one token."
    headline = ("latency", "prefill_rate", "decode_rate", "item_rate")
    drawn = ("latency", "prefill_rate", "decode_rate", "peak_rss")

    def points(self, workloads: Workloads) -> Iterator[Call]:
        settings = self.settings
        tokens = (settings.prefill_tokens, settings.decode_tokens)
        contexts, has_decoder = settings.context_tokens or (), False
        for model in workloads.models():
            for feed in workloads.feeds(model, *tokens, contexts):
                has_decoder |= feed.decoder or bool(model.unavailable)
                yield Call(
                    model=model,
                    feed=feed,
                    loop=settings.loop,
                    batch=None if feed.decoder else feed.batch,
                    context_tokens=feed.context_tokens,
                    original=feed.original,
                    requests=feed.requests,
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
        has |= dict.fromkeys(("new_shape_cost", "memory_growth"), point.requests)
        return {"run": [name for name in names if has.get(name, True)]}

    def run_off(self) -> Finalists | None:
        return recommendation.finalists if self.settings.confirm else None

    def findings(self, results: Results) -> Iterator[Finding]:
        lead = partial(answers.leaders, results.comparisons)
        yield from lead(questions.STEADY, "prefill_rate", "runtime")
        yield from lead(questions.STEADY, "decode_rate", "runtime")
        calls = [c for c in results.comparisons if all(row.metric != "decode_rate" for row in c)]
        yield from answers.leaders(calls, questions.STEADY, "latency", "runtime")
        yield from lead(questions.MEMORY, "peak_rss", "runtime")
        yield from answers.threads(results)
        yield from break_even.findings(results.comparisons)
        if _most_values(results.plan, "original"):
            yield from recommendation.findings(results)
        else:
            yield from choices.hint(results.comparisons)
        yield from dataset_findings.findings(results)

    def outputs(self, plan: BenchmarkPlan) -> Iterator[BenchmarkOutput]:
        if _most_values(plan, "original"):
            yield Table(choices.NAME, choices.COLUMNS, choices.table)
            yield Plot(f"{self.name}-{choices.NAME}", figures.speed_against_error)
        if _most_values(plan, "requests"):
            yield Plot(f"{self.name}-requests", size_figure.draw)
        for name, curve in figures.CURVES.items():
            if _most_values(plan, curve.parameter) > 1:
                yield Plot(f"{self.name}-{name}", partial(figures.along, curve))
        yield from super().outputs(plan)
