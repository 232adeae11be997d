"""The settings, points and metrics of `inference`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from onnxbench.analysis import questions
from onnxbench.config.fields import Count, Several, Text, Threads, Tokens
from onnxbench.definition import Definition, Metric, OnModels, Point, Ranking, Steady

if TYPE_CHECKING:
    from onnxbench.analysis.series import Results
    from onnxbench.plan.workloads import Workloads


class Settings(OnModels, Steady, frozen=True):
    models: Several[Text] = ("gemm_chain", "qwen3_float32")
    threads: Threads = (1, "<=4")
    prefill_tokens: Tokens = 128
    decode_tokens: Annotated[Count, Field(le=2**15)] = 16


class Benchmark(Definition[Settings, Point]):
    question = "How fast is a model in steady state?"
    metrics = {
        "latency": Metric(
            "ms", "The median call, NumPy to NumPy. For a decoder, the median one-token step."
        ),
        "latency_p95": Metric(
            "ms", "The 95th percentile of single calls or steps in one process.", fewest_calls=59
        ),
        "prefill_rate": Metric(
            "tokens/s", "n over the time of one n-token pass from an empty cache."
        ),
        "decode_rate": Metric(
            "tokens/s", "n over the time of n one-token steps from an empty cache."
        ),
        "peak_rss": Metric("MiB", "Peak resident memory up to the last run, loading included."),
    }
    settings_type = Settings
    presets = {
        "smoke": {"threads": [1], "prefill_tokens": 8, "decode_tokens": 4},
        "full": {"prefill_tokens": 512, "decode_tokens": 128},
    }
    order = 5
    has_floor = True
    takes_turns = True
    caption = "Steady state. For a decoder, the latency is that of one token."
    headline = ("latency", "prefill_rate", "decode_rate")
    drawn = ("latency", "prefill_rate", "decode_rate", "peak_rss")
    rankings = (
        Ranking(questions.STEADY, "prefill_rate", "runtime", "prefill"),
        Ranking(questions.STEADY, "decode_rate", "runtime", "decode"),
        Ranking(questions.STEADY, "latency", "runtime", "latency", unless="decode_rate"),
        Ranking(questions.MEMORY, "peak_rss", "runtime", "in steady state"),
    )

    def points(self, workloads: Workloads) -> Iterator[Point]:
        settings = self.settings
        for model in workloads.models():
            for feed in workloads.feeds(model, settings.prefill_tokens, settings.decode_tokens):
                yield Point(model=model, feed=feed, loop=settings.loop)

    def operations(self, point: Point, role: str) -> dict[str, list[str]]:
        names = ["latency", "decode_rate"] if role == "floor" else list(self.metrics)
        is_decoder = point.feed and point.feed.decoder
        return {"run": [name for name in names if is_decoder or not name.endswith("_rate")]}

    def answers(self, results: Results) -> Iterator[tuple[str, str]]:
        from onnxbench.benchmarks.inference import payoff

        yield from super().answers(results)
        yield from ((payoff.QUESTION, said) for said in payoff.sentences(results.comparisons))
