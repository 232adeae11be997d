"""The settings, points and metrics of `session_init`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from onnxbench.analysis import answers, questions
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.rows import Results
from onnxbench.config.fields import Caches, Repeats, Several, Text, Tokens
from onnxbench.config.settings import Opening
from onnxbench.definition import Definition, Metric, Point
from onnxbench.report import bars
from onnxbench.report.figures import Panels
from onnxbench.report.outputs import BenchmarkOutput
from onnxbench.runs.outline import BenchmarkPlan
from onnxbench.workloads.planned import Workloads


class Settings(Opening, frozen=True):
    models: Several[Text] = ("qwen3_float16", "qwen3_float32", "qwen3_onnx_light")
    cache: Caches = ("warm",)
    repeats: Repeats = 0
    prefill_tokens: Tokens = 8


@dataclass(frozen=True, kw_only=True)
class Init(Point):
    repeats: int

    def variant(self) -> str:
        return self.with_cache("")


class Benchmark(Definition[Settings, Init]):
    question = "How long until a model is ready to run?"
    metrics = {
        "init": Metric("ms", "From opening the file to a constructed session.", deferrable=True),
        "first_run": Metric(
            "ms", "The first run, with any work put off until then.", deferrable=True
        ),
        "first_result": Metric("ms", "Init and first run together: the one to rank on."),
        "peak_rss": Metric("MiB", "Peak resident memory up to the first result."),
        "init_warm": Metric(
            "ms", "The median of further inits in the same process.", deferrable=True
        ),
        "first_result_warm": Metric("ms", "The median of further inits, each with its first run."),
    }
    settings_type = Settings
    presets = {
        "smoke": {"models": ["qwen3_float16", "qwen3_float32"]},
        "files": {"optimize": [True]},
    }
    order = 3
    has_floor = True
    threaded_floor = ("load",)
    caption = "The time from opening the file to the first output: a new session, then one run."
    headline = ("first_result",)

    def points(self, workloads: Workloads) -> Iterator[Init]:
        settings = self.settings
        for model in workloads.models():
            feed = workloads.first_feed(model, settings.prefill_tokens)
            for cache in settings.cache:
                # A repeat would find the model in the page cache.
                repeats = settings.repeats if cache == "warm" else 0
                yield Init(model=model, feed=feed, cache=cache, repeats=repeats)

    def operations(self, point: Init, role: str) -> dict[str, list[str]]:
        names = [name for name in self.metrics if point.repeats or not name.endswith("_warm")]
        if role == "floor":
            return {"load": [name for name in names if name != "first_run"]}
        return {"run": names}

    def findings(self, results: Results) -> Iterator[Finding]:
        lead = partial(answers.leaders, results.comparisons)
        yield from lead(questions.FIRST_RESULT, "first_result", "runtime")
        yield from answers.threads(results)

    def outputs(self, plan: BenchmarkPlan) -> Iterator[BenchmarkOutput]:
        shown, split = ("first_result", "peak_rss"), {"first_result": "init"}
        return Panels(partial(bars.draw, metrics=shown, split=split)).plots(plan)
