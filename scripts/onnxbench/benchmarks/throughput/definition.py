"""The settings, points and metrics of `throughput`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from onnxbench.config.fields import Amount, Count, Positive, Several, Threads, Tokens
from onnxbench.definition import Definition, Loop, Metric, OnModels, Place, Point, unlisted

if TYPE_CHECKING:
    from matplotlib.figure import Figure, SubFigure

    from onnxbench.analysis.series import Results, Series
    from onnxbench.contracts.case import Label, Parameters
    from onnxbench.contracts.manifest import Draft
    from onnxbench.contracts.summary import Row, Summary
    from onnxbench.plan.workloads import Workloads

_BUDGET = "throughput-budget"
_CLIENTS = "Do more clients pay?"


class Settings(OnModels, frozen=True):
    threads: Threads = (1, "<=4")
    concurrency: Several[Annotated[Count, Field(le=1024)]] = (1, 2, 4)
    arrival_rate: Several[Annotated[Positive, Field(ge=0.1, le=1e6)]] | None = None
    latency_budget: Positive | None = None
    loop: Loop = Loop(warmup_s=0.1, measure_s=0.3)
    max_measure_s: Amount = 5
    prefill_tokens: Tokens = 128


@dataclass(frozen=True, kw_only=True)
class Load(Point):
    concurrency: int
    arrival_rate: float | None
    batch: int | None
    max_measure_s: float = unlisted()
    original: str | None = unlisted()
    """The model of which this one is a variant."""

    def variant(self) -> str:
        arrivals = f",arrival_rate={self.arrival_rate:.15g}" if self.arrival_rate else ""
        return f"concurrency={self.concurrency}{arrivals}"


class Benchmark(Definition[Settings, Load]):
    question = "How many requests can it serve, and how long do they take?"
    metrics = {
        "request_rate": Metric("requests/s", "Requests answered in a second, over all clients."),
        "latency": Metric("ms", "The median request, from when it was due to its answer."),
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
    flags = {
        "concurrency": "numbers of clients on one session in `throughput`, such as 1,4",
        "latency_budget": "recommend what has the most throughput within this p95 latency, in ms",
    }
    caption = "Several clients on one session. For a decoder, a request is one prompt's prefill."
    headline = ("request_rate", "latency_p95")
    advice = {
        "unsustained": "Requests arrived faster than they were answered. The request rate is the "
        "capacity, and latencies would grow with the length of the load. Lower `arrival_rate`.",
        "client_bound": "The Python clients were the limit, not the runtime: by their own loop, "
        "by waking late, or by waiting for the interpreter's lock. A native server may do better.",
    }

    def points(self, workloads: Workloads) -> Iterator[Load]:
        settings = self.settings
        for model in workloads.models():
            feeds = workloads.feeds(model, settings.prefill_tokens)
            sweep = itertools.product(feeds, settings.arrival_rate or [None], settings.concurrency)
            for feed, arrival_rate, concurrency in sweep:
                yield Load(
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

    def wants_run_off(self) -> bool:
        return self.settings.latency_budget is not None

    def finalists(self, results: Results) -> list[Series]:
        from onnxbench.benchmarks.throughput import recommendation

        budget_ms = self.settings.latency_budget or 0
        fields = recommendation.fields(results)
        return [choice.rate for field in fields for choice in field.finalists(budget_ms)]

    def decisions(self, results: Results) -> Iterator[str]:
        from onnxbench.benchmarks.throughput import recommendation

        if self.settings.latency_budget:
            yield from recommendation.decisions(results, self.settings.latency_budget)

    def columns(self, series: Series) -> Parameters:
        from onnxbench.benchmarks.throughput import choices

        if series.metric == "request_rate" and (batch := series.parameters.get("batch")):
            return {"items_per_s": series.median * batch}
        if series.metric == "latency_p95" and series.has_few_calls:
            return {"slowest_ms": choices.slowest(series).median}
        return {}

    def raised(self, series: Series) -> list[str]:
        from onnxbench.benchmarks.throughput import choices

        return [] if series.is_memory else choices.load_flags(series)

    def answers(self, results: Results) -> Iterator[tuple[str, str]]:
        from onnxbench.benchmarks.throughput import answers

        yield from answers.leaders(results, self.question)
        yield from ((_CLIENTS, said) for said in answers.scaling(results))

    def figure_names(self, plan: Draft) -> list[str]:
        usual = list(super().figure_names(plan))
        return [_BUDGET, *usual] if usual and self.settings.latency_budget else usual

    def figure(self, name: str, summary: Summary) -> Figure:
        from onnxbench.benchmarks.throughput import figure

        if name == _BUDGET and self.settings.latency_budget:
            return figure.against_latency(self.name, summary, self.settings.latency_budget)
        return super().figure(name, summary)

    def place(self, label: Label) -> Place:
        return label["workload"], label["variant"].partition(",")[2], label["size"]

    def panel_note(self, rows: list[Row]) -> str:
        from onnxbench.benchmarks.throughput import figure

        return figure.NOTE

    def panel_inches(self, rows: list[Row]) -> float:
        return 3.3

    def draw_panels(self, part: SubFigure, rows: list[Row], colours: Mapping[str, str]) -> None:
        from onnxbench.benchmarks.throughput import figure

        figure.against_concurrency(part, rows, colours, self.settings.latency_budget)
