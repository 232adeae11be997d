"""The settings, points and metrics of `throughput`."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from pydantic import Field

from onnxbench.analysis.findings import Finding
from onnxbench.analysis.rows import Results
from onnxbench.benchmarks.throughput import answers, choices, figure, recommendation
from onnxbench.config.fields import Amount, Count, Positive, Several, Threads, Tokens
from onnxbench.config.settings import DECODER_FLAGS
from onnxbench.contracts.case import Parameters
from onnxbench.definition import Definition, Finalists, Loop, Metric, OnModels, Point, unlisted
from onnxbench.report.figures import Panels
from onnxbench.report.outputs import BenchmarkOutput, Plot
from onnxbench.runs.outline import BenchmarkPlan, Subject
from onnxbench.runs.series import Series
from onnxbench.workloads.planned import Workloads

_BUDGET = "throughput-budget"
_OF_LATENCIES = ("near_capacity", "short_load")


class Settings(OnModels, frozen=True):
    threads: Threads = (1, "<=4")
    concurrency: Several[Annotated[Count, Field(le=1024)]] = (1, 2, 4)
    arrival_rate: Several[Annotated[Positive, Field(ge=0.1, le=1e6)]] | None = None
    latency_budget: Positive | None = None
    loop: Loop = Loop(warmup_s=0.1, measure_s=0.3)
    max_measure_s: Amount = 5
    prefill_tokens: Tokens = 128
    prompt_tokens: Tokens | None = None


@dataclass(frozen=True, kw_only=True)
class LoadPoint(Point):
    concurrency: int
    arrival_rate: float | None
    batch: int | None
    max_measure_s: float = unlisted()
    original: str | None = unlisted()
    """The model of which this one is a variant."""

    def variant(self) -> str:
        parts = f"concurrency={self.concurrency}", _arrivals(self.arrival_rate)
        return ",".join(filter(None, parts))


def _arrivals(rate: float | None) -> str:
    return f"arrival_rate={rate:.15g}" if rate else ""


def _all_concurrencies(subject: Subject) -> Subject:
    return dataclasses.replace(subject, variant=_arrivals(subject.parameters["arrival_rate"]))


class Benchmark(Definition[Settings, LoadPoint]):
    question = "How many requests can it serve, and how long do they take?"
    metrics = {
        "request_rate": Metric("requests/s", "Requests answered in a second, over all clients."),
        "latency": Metric("ms", "The median request of a long load, from when it was due."),
        "latency_p95": Metric("ms", "The 95th percentile of the same.", fewest_calls=59),
        "latency_p99": Metric("ms", "The 99th percentile of the same.", fewest_calls=299),
        "cpu_per_request": Metric("ms", "The process's CPU time under load, over its requests."),
        "peak_rss": Metric("MiB", "Peak resident memory up to the load's end, loading included."),
    }
    settings_type = Settings
    presets = {
        "smoke": {"threads": [1], "concurrency": [1, 2], "max_measure_s": 0.5, "prefill_tokens": 8},
        "full": {"concurrency": [1, 2, 4, 8, 16], "max_measure_s": 20, "prefill_tokens": 512},
    }
    command_line = {
        "concurrency": "numbers of clients on one session in `throughput`, such as 1,4",
        "latency_budget": "recommend what has the most throughput within this p95 latency, in ms",
        "prompt_tokens": DECODER_FLAGS["prompt_tokens"],
    }
    caption = "Several clients on one session. For a decoder, a request is one prompt's prefill."
    headline = ("request_rate", "latency_p95")
    advice = {
        "unsustained": "Requests arrived faster than they were answered. The request rate is the "
        "capacity, and latencies would grow with the length of the load. Lower `arrival_rate`.",
        "client_bound": "The Python clients were the limit, not the runtime: by their own loop, "
        "by waking late, or by waiting for the interpreter's lock. A native server may do better.",
        "near_capacity": "Requests arrive at 80% of the capacity or more. There a few percent "
        "more load, or a slightly slower machine, multiplies the latencies. Lower `arrival_rate`.",
        "short_load": "An earlier release took these latencies from a short load, so near the "
        "capacity they are several times too low. Measure again.",
    }

    def points(self, workloads: Workloads) -> Iterator[LoadPoint]:
        settings = self.settings
        for model in workloads.models():
            feeds = workloads.feeds(model, settings.prompt_tokens or settings.prefill_tokens)
            sweep = itertools.product(feeds, settings.arrival_rate or [None], settings.concurrency)
            for feed, arrival_rate, concurrency in sweep:
                yield LoadPoint(
                    model=model,
                    feed=feed,
                    loop=settings.loop,
                    group=feed.original or model.name,
                    concurrency=concurrency,
                    arrival_rate=arrival_rate,
                    batch=feed.batch,
                    original=feed.original,
                    max_measure_s=float(settings.max_measure_s),
                )

    def run_off(self) -> Finalists | None:
        budget_ms = self.settings.latency_budget
        return partial(recommendation.finalists, budget_ms) if budget_ms else None

    def columns(self, series: Series) -> Parameters:
        if series.metric == "request_rate" and (batch := series.subject.parameters.get("batch")):
            return {"items_per_s": series.median * batch}
        if series.metric == "latency_p95" and series.has_few_calls:
            return {"slowest_ms": choices.slowest(series).median}
        return {}

    def raised(self, series: Series) -> list[str]:
        raised = [] if series.is_memory else choices.load_flags(series)
        is_latency = series.metric in ("latency", "latency_p95", "latency_p99")
        return [flag for flag in raised if is_latency or flag not in _OF_LATENCIES]

    def findings(self, results: Results) -> Iterator[Finding]:
        if self.settings.latency_budget:
            yield from recommendation.findings(results, self.settings.latency_budget)
        yield from answers.leaders(results)
        yield from answers.scaling(results)

    def outputs(self, plan: BenchmarkPlan) -> Iterator[BenchmarkOutput]:
        budget_ms = self.settings.latency_budget
        if budget_ms:
            yield Plot(_BUDGET, partial(figure.against_latency, budget_ms))
        draw = partial(figure.against_concurrency, budget_ms=budget_ms)
        yield from Panels(draw, _all_concurrencies, 3.3, figure.NOTE).plots(plan)
