"""The settings, points and metrics of `serialize`."""

from __future__ import annotations

from collections.abc import Iterator

from onnxbench.config.fields import Threads
from onnxbench.definition import Definition, Metric, OnModels, Point
from onnxbench.workloads.planned import Workloads


class Settings(OnModels, frozen=True):
    threads: Threads = (1, "<=2", "<=4")


class Benchmark(Definition[Settings, Point]):
    question = "What does it cost to turn a model into bytes, and back?"
    metrics = {
        "serialize": Metric("ms", "A fully read model to one string of bytes, in memory."),
        "parse": Metric("ms", "Those bytes to a model, and a byte read from each page of weights."),
        "peak_rss": Metric("MiB", "Peak resident memory up to the parsed model, bytes included."),
    }
    settings_type = Settings
    presets = {"smoke": {"threads": [1, 2]}, "full": {"threads": [1, 2, 3, 4, 8]}}
    roles = ("loader",)
    has_floor = True
    caption = "The time to turn a model into bytes in memory, and back. The floor only copies them."
    headline = ("serialize", "parse")

    def points(self, workloads: Workloads) -> Iterator[Point]:
        return (Point(model=model) for model in workloads.models())

    def operations(self, point: Point, role: str) -> dict[str, list[str]]:
        return {"serialize": ["serialize"], "parse": ["parse", "peak_rss"]}
