"""The settings, points and metrics of `load_save`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from onnxbench.analysis import answers, questions
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.rows import Results
from onnxbench.benchmarks.load_save import figure
from onnxbench.config.fields import Caches, Layouts, Repeats, Threads
from onnxbench.definition import Definition, Metric, OnModels, Point
from onnxbench.report.outputs import BenchmarkOutput
from onnxbench.runs.outline import BenchmarkPlan
from onnxbench.workloads.planned import Workloads


class Settings(OnModels, frozen=True):
    threads: Threads = (1, "<=2", "<=4")
    layouts: Layouts = ("single-file", "2-file", "multi-file")
    cache: Caches = ("warm",)
    repeats: Repeats = 0


@dataclass(frozen=True, kw_only=True)
class Transfer(Point):
    layout: str
    """The layout to save in. Loading is measured only if the model is stored in this layout."""
    repeats: int

    def variant(self) -> str:
        return self.with_cache(self.layout)


class Benchmark(Definition[Settings, Transfer]):
    question = "How do the file layout and the thread count affect loading and saving?"
    metrics = {
        "load": Metric(
            "ms", "The load call alone; a lazy loader reads no weights.", deferrable=True
        ),
        "load_touched": Metric("ms", "The load, and a byte read from every page of weights."),
        "peak_rss": Metric("MiB", "Peak resident memory up to the touched load."),
        "load_warm": Metric("ms", "The median of further touched loads in the same process."),
        "save": Metric("ms", "Saving a fully read model to an empty folder, into the page cache."),
        "save_synced": Metric("ms", "The save, and an fsync of every file and of the folder."),
        "save_peak_rss": Metric("MiB", "Peak resident memory during the save, the model included."),
        "save_warm": Metric("ms", "The median of further saves, each of a freshly read model."),
    }
    settings_type = Settings
    presets = {
        "smoke": {"threads": [1, 2]},
        "full": {"threads": [1, 2, 3, 4, 8]},
        "files": {"layouts": ["single-file", "2-file"]},
    }
    order = 2
    roles = ("loader",)
    has_floor = True
    threaded_floor = ("load", "save", "save_external")
    saves_model = True
    caption = (
        "The time to load and to save a model, for each file layout and thread count. A library "
        "with no thread setting is measured once."
    )
    headline = ("load_touched", "save")

    def points(self, workloads: Workloads) -> Iterator[Transfer]:
        settings = self.settings
        for name in workloads.model_names:
            models = {each.layout: each for each in workloads.in_layouts(name, settings.layouts)}
            for layout in dict.fromkeys([*models, *settings.layouts]):
                model = models.get(layout) or next(iter(models.values()))
                for cache in settings.cache:
                    # A repeat would find the model in the page cache.
                    repeats = settings.repeats if cache == "warm" else 0
                    yield Transfer(model=model, cache=cache, layout=layout, repeats=repeats)

    def operations(self, point: Transfer, role: str) -> dict[str, list[str]]:
        names = [name for name in self.metrics if point.repeats or not name.endswith("_warm")]
        saves = [name for name in names if name.startswith("save")]
        saving = {"save" if point.layout == "single-file" else "save_external": saves}
        if point.model and point.layout == point.model.layout:
            return {"load": [name for name in names if name not in saves], **saving}
        return saving

    def findings(self, results: Results) -> Iterator[Finding]:
        lead = partial(answers.leaders, results.comparisons)
        yield from lead(questions.LOADER, "load_touched", "loader")
        yield from lead(questions.MEMORY, "peak_rss", "loader")
        yield from answers.threads(results)

    def outputs(self, plan: BenchmarkPlan) -> Iterator[BenchmarkOutput]:
        return figure.PANELS.plots(plan)
