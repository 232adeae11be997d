"""The settings, points and metrics of `inference`."""

from __future__ import annotations

import dataclasses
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
    model_findings,
    recommendation,
    size_figure,
)
from onnxbench.config.fields import Count, Several, Text, Threads, Tokens, Truth, Whole
from onnxbench.config.settings import DECODER_FLAGS
from onnxbench.contracts.case import Parameters
from onnxbench.definition import Definition, Finalists, Metric, OnModels, Point, Steady
from onnxbench.errors import Refused
from onnxbench.report.outputs import BenchmarkOutput, Plot, Table
from onnxbench.runs.outline import BenchmarkPlan
from onnxbench.runs.series import Series
from onnxbench.workloads.planned import Workloads


class Settings(OnModels, Steady, frozen=True):
    models: Several[Text] = ("gemm_chain", "qwen3_float32")
    threads: Threads = (1, "<=4")
    prefill_tokens: Tokens = 128
    prompt_tokens: Tokens | None = None
    """The same as `prefill_tokens`, which it overrides."""
    decode_tokens: Annotated[Count, Field(le=2**15)] = 16
    context_tokens: Several[Annotated[Whole, Field(le=2**24)]] | None = None
    sample_rate: Annotated[Count, Field(ge=100, le=10**7)] | None = None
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
    sample_rate: int | None = None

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
            "tokens/s", "n over the time of n one-token steps, which continue from the prompt."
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
        "time_to_first_token": Metric("ms", "For a decoder: the prompt's pass."),
        "real_time_factor": Metric(
            "x",
            "The call's time over the length of the audio that it takes or gives.",
            better="lower",
        ),
    }
    settings_type = Settings
    presets = {
        "smoke": {"threads": [1], "prefill_tokens": 8, "decode_tokens": 4},
        "full": {"prefill_tokens": 512, "decode_tokens": 128},
    }
    command_line = {
        **DECODER_FLAGS,
        "sample_rate": "the audio's samples in a second, which gives the real-time factor",
    }
    advice = {
        model_findings.GENERATED_WORK: "An output's size, and so the work, depends on the input's "
        "values, and those were generated. Give real ones with --dataset or --inputs."
    }
    order = 5
    goes_first = True
    has_floor = True
    caption = "Steady state. For a decoder, the latency is that of one token."
    headline = ("latency", "time_to_first_token", "decode_rate", "item_rate")
    drawn = ("latency", "prefill_rate", "decode_rate", "peak_rss")

    def points(self, workloads: Workloads) -> Iterator[Call]:
        settings = self.settings
        tokens = (settings.prompt_tokens or settings.prefill_tokens, settings.decode_tokens)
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
                    sample_rate=None if feed.decoder or model.recipe else settings.sample_rate,
                    group=f"variants {feed.label}" if feed.original else "",
                )
        for key in () if has_decoder else ("context_tokens", "prompt_tokens"):
            if getattr(settings, key):
                raise Refused(f"`{key}` is for decoders, but no model has tokens and a KV cache.")

    def operations(self, point: Call, role: str) -> dict[str, list[str]]:
        names = ["latency", "decode_rate"] if role == "floor" else list(self.metrics)
        is_decoder = point.feed and point.feed.decoder
        has: dict[str, object] = {"item_rate": point.batch, "real_time_factor": point.sample_rate}
        has |= dict.fromkeys(("prefill_rate", "decode_rate", "time_to_first_token"), is_decoder)
        has |= dict.fromkeys(("new_shape_cost", "memory_growth"), point.requests)
        return {"run": [name for name in names if has.get(name, True)]}

    def run_off(self) -> Finalists | None:
        return recommendation.finalists if self.settings.confirm else None

    def raised(self, series: Series) -> list[str]:
        return [model_findings.GENERATED_WORK] if model_findings.has_generated_work(series) else []

    def _rankings(self, results: Results) -> Iterator[Finding]:
        lead = partial(answers.leaders, results.comparisons)
        is_recent = "time_to_first_token" in results.plan.metrics
        of_prompt = "time_to_first_token" if is_recent else "prefill_rate"
        yield from lead(questions.STEADY, of_prompt, "runtime")
        yield from lead(questions.STEADY, "decode_rate", "runtime")
        calls = [c for c in results.comparisons if all(row.metric != "decode_rate" for row in c)]
        # A dataset's table is on the first screen, so this answer must stand before it.
        leads = _most_values(results.plan, "requests") > 0 and not results.run.outline.gate
        for finding in answers.leaders(calls, questions.STEADY, "latency", "runtime"):
            yield dataclasses.replace(finding, is_decision=leads)
        yield from lead(questions.MEMORY, "peak_rss", "runtime")
        yield from answers.threads(results)
        yield from break_even.findings(results.comparisons)

    def findings(self, results: Results) -> Iterator[Finding]:
        if _most_values(results.plan, "original"):
            yield from recommendation.findings(results)
            for finding in self._rankings(results):  # the recommendation has answered these
                yield dataclasses.replace(finding, is_decision=False, is_detail=True)
        else:
            yield from self._rankings(results)
            yield from choices.hint(results.comparisons)
        yield from model_findings.findings(results)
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
