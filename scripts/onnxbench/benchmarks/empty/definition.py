"""The settings, points and metrics of `empty`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from onnxbench import definition
from onnxbench.config.fields import Count, Several
from onnxbench.definition import Definition, Metric, Point, unlisted
from onnxbench.report.figures import Panels
from onnxbench.report.outputs import BenchmarkOutput
from onnxbench.runs.outline import BenchmarkPlan, Subject
from onnxbench.workloads.planned import Workloads


class Settings(definition.Settings, frozen=True):
    sizes: Several[Count] = (1,)


@dataclass(frozen=True, kw_only=True)
class Nothing(Point):
    number: int = unlisted()
    """A number that only tells the points apart, in the column `size`."""

    def size(self) -> str:
        return str(self.number)


class Benchmark(Definition[Settings, Nothing]):
    question = "What does a worker cost before it does anything?"
    metrics = {
        "ready": Metric("ms", "From spawning the process to the start of the benchmark."),
        "peak_rss": Metric("MiB", "The worker's peak resident memory."),
    }
    settings_type = Settings
    roles = ()
    has_floor = True
    caption = "What a worker costs before it does anything. The figure has the first size."

    def points(self, workloads: Workloads) -> Iterator[Nothing]:
        return (Nothing(number=number) for number in self.settings.sizes)

    def outputs(self, plan: BenchmarkPlan) -> Iterator[BenchmarkOutput]:
        return Panels(place=lambda subject: Subject(self.name, subject.workload)).plots(plan)
