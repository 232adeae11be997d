"""The settings, points, columns and figures of `kernels`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from onnxbench.analysis import questions
from onnxbench.benchmarks.kernels import choosing, limits, overview, pages
from onnxbench.benchmarks.kernels.case import Case
from onnxbench.benchmarks.kernels.settings import Settings
from onnxbench.definition import Definition, Metric, Place, Point, Ranking, unlisted
from onnxbench.records import FLOOR

if TYPE_CHECKING:
    from matplotlib.figure import Figure, SubFigure

    from onnxbench.analysis.series import Results, Series
    from onnxbench.benchmarks.kernels.steps import Work
    from onnxbench.contracts.case import Label, Parameters
    from onnxbench.contracts.manifest import Draft
    from onnxbench.contracts.summary import Row, Summary, Table
    from onnxbench.plan.workloads import Workloads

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
        "One operator's latency, and the speed-up over the baseline: curves for a sweep of sizes, "
        "and grids for many cases. A dotted line is where onnx-light-cpu's kernels go parallel."
    )
    rankings = (Ranking(questions.STEADY, "latency", "runtime", "latency"),)
    advice = {
        "casts": "The runtime converts this type to another, computes, and converts back. The "
        "figure includes the conversions; it is not that of a kernel for the type."
    }

    def points(self, workloads: Workloads) -> Iterator[CasePoint]:
        for case in choosing.cases(self.name, self.settings, workloads):
            yield from self._points(case, workloads)

    def _points(self, case: Case, workloads: Workloads) -> Iterator[CasePoint]:
        node = case.node
        recipe = {"operator": node.to_text(), "seed": workloads.config.top.seed}
        weights = sum(o.nbytes(0) for o in node.named_inputs().values() if o.constant)
        model = workloads.own_model(node.op, _STEPS, recipe, 2 * weights)
        for elements in (0,) if case.size else self.settings.sizes:
            with workloads.config.at("benchmarks", self.name, "sizes"):
                limits.check_size(node, elements)
            label, spec = case.size or str(elements), {**recipe, "elements": elements}
            yield CasePoint(
                model=model,
                feed=workloads.own_feed(label, model, _STEPS, spec, node.stored_bytes(elements)),
                operator=node.op,
                loop=self.settings.loop,
                dtype=case.dtype,
                count=case.count,
                details=case.variant,
            )

    def columns(self, series: Series) -> Parameters:
        """A product's floor does its arithmetic, but may not move its bytes."""
        work = cast("Work", series.records[-1].get("inputs") or {})
        moved, flop, median_ns = work.get("moved_bytes"), work.get("flop"), series.median * 1e3
        moved = None if flop and series.role == FLOOR else moved
        return {
            "gb_per_s": moved / median_ns if moved else None,
            "gflop_per_s": flop / median_ns if flop else None,
        }

    def _rows(self, results: Results) -> list[Row]:
        from onnxbench.analysis import rows

        return [
            rows.row(series, among, results.manifest, set(), self)
            for among in results.comparisons
            for series in among
        ]

    def _labels(self, labels: Iterable[Label]) -> list[Label]:
        return [label for label in labels if label["benchmark"] == self.name]

    def table_names(self, plan: Draft) -> Sequence[str]:
        return ["operators"] * pages.are_many(self._labels(plan["comparisons"]))

    def table(self, name: str, results: Results) -> Table:
        return overview.table(self._rows(results))

    def answers(self, results: Results) -> Iterable[tuple[str, str]]:
        yield from super().answers(results)
        yield from ((overview.QUESTION, said) for said in overview.sentences(self._rows(results)))

    def decisions(self, results: Results) -> Iterable[str]:
        """The terminal has room for few rows, so with many cases it leads with their overview."""
        return overview.sentences(self._rows(results)) if self.table_names(results.manifest) else ()

    def place(self, label: Label) -> Place:
        return pages.sweep_of(label)

    def figure_names(self, plan: Draft) -> Sequence[str]:
        return list(pages.of(self.name, self._labels(plan["comparisons"])))

    def figure(self, name: str, summary: Summary) -> Figure:
        from onnxbench.benchmarks.kernels import heat_map
        from onnxbench.report import figures

        page = pages.of(self.name, self._labels(summary["comparisons"]))[name]
        if page.kind == "curves":
            return figures.of_panels(self, page.places, summary)
        return heat_map.figure(self.name, page, summary)

    def panel_note(self, rows: list[Row]) -> str:
        from onnxbench.report import lines

        return lines.NOTE

    def panel_inches(self, rows: list[Row]) -> float:
        return 3.7

    def draw_panels(self, part: SubFigure, rows: list[Row], colours: Mapping[str, str]) -> None:
        from onnxbench.benchmarks.kernels import figure

        is_float32 = not rows[0]["variant"]
        threshold = self.settings.parallel_from.get(rows[0]["workload"]) if is_float32 else None
        figure.against_size(part, rows, colours, threshold)
