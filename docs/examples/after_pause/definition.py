"""A user's benchmark: the first call after a pause, when thread pools have gone to sleep."""

from dataclasses import dataclass

from onnxbench.config.fields import Several, Whole
from onnxbench.definition import Definition, Metric, OnModels, Point


class Settings(OnModels, frozen=True):
    pauses_ms: Several[Whole] = (0, 50)


@dataclass(frozen=True, kw_only=True)
class Pause(Point):
    pause_ms: int


class Benchmark(Definition[Settings, Pause]):
    question = "What does a call cost after a pause?"
    metrics = {"latency": Metric("ms", "The median of five calls, each after the pause.")}
    settings_type = Settings

    def points(self, workloads):
        for model in workloads.models():
            for pause_ms in self.settings.pauses_ms:
                yield Pause(model=model, feed=workloads.first_feed(model), pause_ms=pause_ms)
