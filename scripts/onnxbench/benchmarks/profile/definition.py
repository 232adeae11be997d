"""The settings, points, tables and figure of `profile`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from onnxbench.config.fields import Amount, Count, Several, Tokens, Whole
from onnxbench.definition import Definition, Metric, OnModels, Point, unlisted
from onnxbench.store import layout

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from onnxbench.analysis.series import Results
    from onnxbench.contracts.case import Worker
    from onnxbench.contracts.manifest import Draft
    from onnxbench.contracts.summary import Summary, Table
    from onnxbench.plan.feeds import Feed
    from onnxbench.plan.models import Model
    from onnxbench.plan.steps import Step
    from onnxbench.plan.workloads import Workloads

_HERE = "onnxbench.benchmarks.profile"
_PLAIN_ONNXRUNTIME: Worker = {"adapter": "onnxruntime", "options": {}, "python": None}


class Settings(OnModels, frozen=True):
    seconds: Annotated[Amount, Field(gt=0)] = 0.75
    """How long a process runs the plain call, and then the profiled one."""
    prefill_tokens: Tokens = 128
    decode_tokens: Annotated[Count, Field(le=2**15)] = 16
    context_tokens: Several[Annotated[Whole, Field(le=2**24)]] | None = None


@dataclass(frozen=True, kw_only=True)
class Call(Point):
    phase: str | None = unlisted(None)
    """For a decoder, `prefill` or `step`."""
    seconds: float = unlisted()

    def size(self) -> str:
        return ",".join(filter(None, [super().size(), self.phase]))


def _staged(workloads: Workloads, model: Model) -> Model:
    if not model.step:
        return model
    recipe = {"source": model.path, "facts": model.step.output}
    copy = workloads.own_model(model.name, f"{_HERE}.staging", recipe, model.nbytes, model.step)
    return replace(copy, provenance=model.provenance)


def _survey(
    workloads: Workloads, model: Model, staged: Model, feed: Feed, phase: str | None
) -> Step:
    from onnxbench.plan import steps
    from onnxbench.store import code

    assert staged.step
    assert feed.step
    references = feed.step.spec.get("references")
    chosen = list(references.values()) if isinstance(references, dict) else []
    # onnx's evaluator widens float16, and the region that is cut out needs the real types.
    worker = next((w for w in chosen if w["adapter"] != "onnx_reference"), _PLAIN_ONNXRUNTIME)
    spec = {
        "source": model.path,
        "staged": staged.path,
        "reference_file": feed.step.output,
        "phase": phase,
        "worker": {**worker, "timeout_s": max(workloads.config.top.timeout_s, 300)},
    }
    maker = f"{_HERE}.survey"
    key = steps.key(model.name, [spec, code.digest(workloads.memo, maker, f"{_HERE}.probe")])
    output = f"{layout.REFERENCES}/{key}/reference.json"
    return steps.Step(key, output, maker, spec, (staged.step, feed.step), 0, 3 * model.nbytes)


class Benchmark(Definition[Settings, Call]):
    question = "Where does the time go, and where do the runtimes differ?"
    metrics = {
        "plain_call": Metric("ms", "The mean call with the profiler off. It is not ranked."),
        "profiled_call": Metric("ms", "The mean call with the profiler on. It is not ranked."),
    }
    settings_type = Settings
    presets = {"smoke": {"seconds": 0.05, "prefill_tokens": 8, "decode_tokens": 4}}
    flags = {"context_tokens": "tokens that a decoder's cache starts with, such as 0,2048"}
    ranked = False
    caption = "A profiled call, by operator type. profile.csv has every region of the graph."

    def points(self, workloads: Workloads) -> Iterator[Call]:
        settings = self.settings
        tokens = (settings.prefill_tokens, settings.decode_tokens)
        contexts = settings.context_tokens or ()
        for model in workloads.models():
            staged = _staged(workloads, model)
            for feed in workloads.all_feeds.sweep(model, *tokens, whole=True, contexts=contexts):
                for phase in ("prefill", "step") if feed.decoder else (None,):
                    more = {}
                    if feed.step:
                        more["survey"] = _survey(workloads, model, staged, feed, phase)
                    yield Call(
                        model=staged,
                        feed=feed,
                        other_references=more,
                        phase=phase,
                        seconds=settings.seconds,
                    )

    def table_names(self, plan: Draft) -> Sequence[str]:
        return (self.name, f"{self.name}_operators")

    def table(self, name: str, results: Results) -> Table:
        from onnxbench.benchmarks.profile import reading, tables

        columns, rows = tables.BY_REGION, tables.by_region
        if name != self.name:
            columns, rows = tables.BY_OPERATOR, tables.by_operator
        found = reading.comparisons(results)
        return {"columns": columns, "rows": [row for each in found for row in rows(each)]}

    def decisions(self, results: Results) -> Iterator[str]:
        from onnxbench.benchmarks.profile import reading, sentences

        for comparison in reading.comparisons(results):
            yield from sentences.explanations(comparison)

    def answers(self, results: Results) -> Iterator[tuple[str, str]]:
        from onnxbench.benchmarks.profile import bug_report, reading, sentences

        found = reading.comparisons(results)
        for comparison in found:
            for sentence in sentences.reliability(comparison):
                yield "How far can the profiles be trusted?", sentence
        for report in bug_report.planned(found, results.manifest):
            yield "What goes into a bug report?", report.sentence()

    def save_files(self, results: Results, folder: Path) -> None:
        from onnxbench.benchmarks.profile import bug_report, reading

        for report in bug_report.planned(reading.comparisons(results), results.manifest):
            report.save(folder)

    def figure(self, name: str, summary: Summary) -> Figure:
        from onnxbench.benchmarks.profile import figure

        return figure.page(self.name, self.pages(summary["comparisons"])[name], summary)
