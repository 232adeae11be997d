"""The settings, points, columns and figures of `kernels`."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import cast

from onnxbench.analysis import answers, questions
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.rows import Results
from onnxbench.benchmarks.kernels import choosing, figure, heat_map, limits, overview, pages
from onnxbench.benchmarks.kernels.case import OperatorCase
from onnxbench.benchmarks.kernels.settings import Settings
from onnxbench.benchmarks.kernels.work import Work
from onnxbench.contracts.case import Parameters
from onnxbench.contracts.model import Recipe
from onnxbench.definition import Definition, Metric, Point, unlisted
from onnxbench.records import FLOOR
from onnxbench.report import lines
from onnxbench.report.figures import Panels
from onnxbench.report.outputs import BenchmarkOutput, Plot, Table
from onnxbench.runs.outline import BenchmarkPlan
from onnxbench.runs.series import Series
from onnxbench.workloads.planned import Workloads

_STEPS = "onnxbench.benchmarks.kernels.steps"


@dataclass(frozen=True, kw_only=True)
class CasePoint(Point):
    dtype: str
    count: int | None = None
    details: str = unlisted()

    def variant(self) -> str:
        return self.details


class Benchmark(Definition[Settings, CasePoint]):
    question = "How fast is each operator, by type and size?"
    metrics = {
        "latency": Metric("us", "The median call, from NumPy input to NumPy output."),
        "latency_mean": Metric("us", "The total time over the number of calls, stalls included."),
    }
    settings_type = Settings
    presets = {
        "smoke": {"sizes": [1024, 65536, 131072], "threads": [1], "interleave": "rounds"},
        "full": {
            "sizes": [1, 1024, 32767, 32768, 65535, 65536, 131071, 131072, 262144, 2**20, 2**22]
        },
    }
    command_line = {"ops": "operators to measure in `kernels`, such as Tanh,Add"}
    order = 4
    headline = ("latency",)
    has_floor = True
    caption = (
        "One operator's latency, and the speed-up over the baseline: curves for a sweep of sizes, "
        "and grids for many cases. A dotted line is where onnx-light-cpu's kernels go parallel."
    )
    advice = {
        "casts": "The runtime converts this type to another, computes, and converts back. The "
        "figure includes the conversions; it is not that of a kernel for the type."
    }

    def points(self, workloads: Workloads) -> Iterator[CasePoint]:
        for case in choosing.cases(self.settings, workloads):
            yield from self._points(case, workloads)

    def _points(self, case: OperatorCase, workloads: Workloads) -> Iterator[CasePoint]:
        node = case.node
        published: Recipe = {"operator": node.to_text(), "seed": workloads.seed}
        recipe = {**published, "seen": dataclasses.asdict(case.seen)} if case.seen else published
        weights = sum(o.nbytes(0) for o in node.named_inputs().values() if o.constant)
        model = workloads.own_model(node.op, _STEPS, recipe, 2 * weights)
        model = dataclasses.replace(model, provenance=published)
        for elements in (0,) if case.size else self.settings.sizes:
            with workloads.at("sizes"):
                limits.check_size(node, elements)
            label, spec = case.size or str(elements), {**recipe, "elements": elements}
            feed = workloads.own_feed(label, model, _STEPS, spec, node.stored_bytes(elements))
            yield CasePoint(
                model=model,
                feed=dataclasses.replace(
                    feed, dimensions=case.dimensions, elements=None if case.size else elements
                ),
                operator=node.op,
                loop=self.settings.loop,
                dtype=case.dtype,
                count=case.count,
                details=case.variant,
            )

    def columns(self, series: Series) -> Parameters:
        """A product's floor does its arithmetic, but may not move its bytes."""
        if series.metric != "latency":
            return {}
        work = cast(Work, series.records[-1].get("inputs") or {})
        moved, flop, median_ns = work.get("moved_bytes"), work.get("flop"), series.median * 1e3
        moved = None if flop and series.role == FLOOR else moved
        return {
            "gb_per_s": moved / median_ns if moved else None,
            "gflop_per_s": flop / median_ns if flop else None,
        }

    def findings(self, results: Results) -> Iterator[Finding]:
        yield from answers.leaders(results.comparisons, questions.STEADY, "latency", "runtime")
        yield from answers.threads(results)
        for finding in overview.findings(overview.medians(results)):
            yield finding
            # The terminal has room for few rows, so with many cases it leads with their overview.
            if pages.are_many(results.plan.subjects) and not results.run.outline.gate:
                yield dataclasses.replace(finding, is_decision=True)

    def outputs(self, plan: BenchmarkPlan) -> Iterator[BenchmarkOutput]:
        if pages.are_many(plan.subjects):
            yield Table("operators", overview.COLUMNS, overview.table)
        draw = partial(figure.against_size, thresholds=self.settings.parallel_from)
        curves = Panels(draw, pages.sweep_of, 3.7, lines.NOTE)
        for name, page in pages.of(plan).items():
            if page.kind == "curves":
                yield Plot(name, partial(curves.figure, page.places))
            else:
                yield Plot(name, partial(heat_map.figure, page))
