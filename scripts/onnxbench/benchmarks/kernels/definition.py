"""The settings, points and metrics of `kernels`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from onnxbench.analysis import questions
from onnxbench.config.fields import ByKey, Count, Several, Threads, one_of
from onnxbench.definition import Definition, Metric, Place, Point, Ranking, Steady

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

    from onnxbench.contracts.case import Label
    from onnxbench.contracts.summary import Row
    from onnxbench.plan.workloads import Workloads

_UNARY = "onnxbench.benchmarks.kernels.unary"


class Settings(Steady, frozen=True):
    threads: Threads = (1, "<=4")
    ops: Several[Annotated[str, one_of("operator", ("Exp", "Log"))]] = ("Exp", "Log")
    sizes: Several[Count] = (1024, 32767, 32768, 131072, 1048576)
    parallel_from: ByKey[Count] = Field({"Exp": 32768, "Log": 131072}, validate_default=True)


class Benchmark(Definition[Settings, Point]):
    question = "How do Exp and Log scale around the sizes where kernels go parallel?"
    metrics = {"latency": Metric("us", "The median call, from NumPy input to NumPy output.")}
    settings_type = Settings
    presets = {
        "smoke": {"sizes": [1024, 65536, 131072], "threads": [1]},
        "full": {
            "sizes": [1, 1024, 32767, 32768, 65535, 65536, 131071, 131072, 262144, 2**20, 2**22]
        },
    }
    flags = {"ops": "operators to measure in `kernels`, such as Tanh,Add"}
    order = 4
    has_floor = True
    takes_turns = True
    caption = (
        "One operator's latency against its size, and the speed-up over the baseline. The dotted "
        "line is where onnx-light-cpu's kernels go parallel."
    )
    rankings = (Ranking(questions.STEADY, "latency", "runtime", "latency"),)

    def points(self, workloads: Workloads) -> Iterator[Point]:
        for operator in self.settings.ops:
            model = workloads.own_model(operator, _UNARY, {"operator": operator})
            for size in self.settings.sizes:
                spec = {"operator": operator, "size": size, "seed": workloads.config.top.seed}
                feed = workloads.own_feed(str(size), model, _UNARY, spec, 12 * size)
                yield Point(model=model, feed=feed, operator=operator, loop=self.settings.loop)

    def place(self, label: Label) -> Place:
        return label["workload"], "", ""

    def panel_note(self, rows: list[Row]) -> str:
        from onnxbench.report import lines

        return lines.NOTE

    def panel_inches(self, rows: list[Row]) -> float:
        return 3.7

    def draw_panels(self, part: SubFigure, rows: list[Row], colours: Mapping[str, str]) -> None:
        from onnxbench.benchmarks.kernels import figure

        threshold = self.settings.parallel_from.get(rows[0]["workload"])
        figure.against_size(part, rows, colours, threshold)
