"""The settings, points and metrics of `cold_start`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from onnxbench.analysis import answers, questions
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.rows import Results
from onnxbench.config.fields import Caches, Layouts, Tokens
from onnxbench.config.settings import Opening
from onnxbench.definition import Definition, Metric, Point
from onnxbench.runs.series import Series
from onnxbench.workloads.planned import Workloads


class Settings(Opening, frozen=True):
    layouts: Layouts = ("single-file", "2-file")
    cache: Caches = ("warm",)
    prefill_tokens: Tokens = 8


@dataclass(frozen=True, kw_only=True)
class Start(Point):
    layout: str

    def variant(self) -> str:
        return self.with_cache(self.layout)


class Benchmark(Definition[Settings, Start]):
    question = "How long does a new process take to load a model?"
    metrics = {
        "end_to_end": Metric(
            "ms", "From spawning the process to a loaded model or session.", deferrable=True
        ),
        "import": Metric("ms", "Importing the library and all that it imports."),
        "first_load": Metric(
            "ms", "The first load or session, after the imports.", deferrable=True
        ),
        "first_result": Metric(
            "ms",
            "From spawning to a runtime's first output, or to a loader having read every page of "
            "weights. Reading the inputs is left out.",
            by_role=True,
        ),
        "peak_rss": Metric("MiB", "The process's peak resident memory, up to the first result."),
    }
    settings_type = Settings
    presets = {
        "full": {"layouts": ["single-file", "2-file", "multi-file"]},
        "files": {"optimize": [True]},
    }
    order = 1
    roles = ("loader", "runtime")
    has_floor = True
    threaded_floor = ("load",)
    caption = (
        "Each sample starts a new process. A lazy loader looks fast until its weights are read, so "
        "compare the time to the first result. Loaders and runtimes are ranked separately."
    )
    headline = ("first_result",)
    drawn = ("end_to_end", "first_load", "first_result", "peak_rss")

    def points(self, workloads: Workloads) -> Iterator[Start]:
        settings = self.settings
        for name in workloads.model_names:
            for model in workloads.in_layouts(name, settings.layouts):
                feed = workloads.first_feed(model, settings.prefill_tokens)
                for cache in settings.cache:
                    yield Start(model=model, feed=feed, cache=cache, layout=model.layout)

    def operations(self, point: Start, role: str) -> dict[str, list[str]]:
        if role == "floor":
            return {"load": [name for name in self.metrics if name != "import"]}
        return {"load" if role == "loader" else "run": list(self.metrics)}

    def raised(self, series: Series) -> Iterator[str]:
        states = {record.get("bytecode", "cached") for record in series.records}
        if states != {"cached"} and not series.is_memory:
            yield "no_bytecode"

    def findings(self, results: Results) -> Iterator[Finding]:
        lead = partial(answers.leaders, results.comparisons)
        yield from lead(questions.FIRST_RESULT, "first_result", "runtime")
        yield from lead(questions.LOADER, "first_result", "loader")
        yield from lead(questions.MEMORY, "peak_rss", "runtime")
        yield from answers.threads(results)
