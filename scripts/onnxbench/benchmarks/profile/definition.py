"""The settings, points, tables and figure of `profile`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

from pydantic import Field

from onnxbench.analysis.findings import Finding
from onnxbench.analysis.rows import Results
from onnxbench.benchmarks.profile import bug_report, changes, figure, reading, sentences, tables
from onnxbench.config.fields import Amount, Count, Several, Tokens, Whole
from onnxbench.config.settings import DECODER_FLAGS
from onnxbench.contracts.case import Worker
from onnxbench.definition import Definition, Metric, OnModels, Point, unlisted
from onnxbench.report import figures
from onnxbench.report.outputs import BenchmarkOutput, Files, Plot, Table
from onnxbench.runs.outline import BenchmarkPlan
from onnxbench.store import pseudonyms
from onnxbench.workloads.planned import Feed, Model, Step, Workloads

_HERE = "onnxbench.benchmarks.profile"
_PLAIN_ONNXRUNTIME: Worker = {"adapter": "onnxruntime", "options": {}, "python": None}


class Settings(OnModels, frozen=True):
    seconds: Annotated[Amount, Field(gt=0)] = 0.75
    """How long a process runs the plain call, and then the profiled one."""
    prefill_tokens: Tokens = 128
    prompt_tokens: Tokens | None = None
    decode_tokens: Annotated[Count, Field(le=2**15)] = 16
    context_tokens: Several[Annotated[Whole, Field(le=2**24)]] | None = None


@dataclass(frozen=True, kw_only=True)
class Call(Point):
    phase: str | None = unlisted(None)
    """For a decoder, `prefill` or `step`."""
    seconds: float = unlisted()
    original: str | None = unlisted(None)
    """The model of which this one is a variant."""

    def size(self) -> str:
        return ",".join(filter(None, [super().size(), self.phase]))


def _staged(workloads: Workloads, model: Model) -> Model:
    if not model.step:
        return model
    recipe = {"source": model.path, "facts": model.step.output}
    return workloads.own_model(model.name, f"{_HERE}.staging", recipe, model.nbytes, model.step)


def _survey(
    workloads: Workloads, model: Model, staged: Model, feed: Feed, phase: str | None
) -> Step:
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
        "worker": {**worker, "timeout_s": max(workloads.timeout_s, 300)},
        # The step's key is published, so it must not serve to try a guess at a secret.
        "secrets": [*map(pseudonyms.digest, worker.get("secrets", ()))],
    }
    needs = staged.step, feed.step
    return workloads.own_step(model, f"{_HERE}.survey", spec, *needs, uses=f"{_HERE}.probe")


class Benchmark(Definition[Settings, Call]):
    question = "Where does the time go, and where do the runtimes differ?"
    metrics = {
        "plain_call": Metric("ms", "The mean call with the profiler off. It is not ranked."),
        "profiled_call": Metric("ms", "The mean call with the profiler on. It is not ranked."),
    }
    settings_type = Settings
    presets = {"smoke": {"seconds": 0.05, "prefill_tokens": 8, "decode_tokens": 4}}
    command_line = DECODER_FLAGS
    ranked = False
    caption = "A profiled call, by operator type. profile.csv has every region of the graph."

    def points(self, workloads: Workloads) -> Iterator[Call]:
        settings = self.settings
        tokens = (settings.prompt_tokens or settings.prefill_tokens, settings.decode_tokens)
        contexts = settings.context_tokens or ()
        for model in workloads.models():
            staged = _staged(workloads, model)
            for feed in workloads.feeds(model, *tokens, contexts):
                for phase in ("prefill", "step") if feed.decoder else (None,):
                    more = {}
                    if feed.step and staged.step:
                        more["staged"] = staged.step
                        more["survey"] = _survey(workloads, model, staged, feed, phase)
                    yield Call(
                        model=model,
                        feed=feed,
                        other_references=more,
                        phase=phase,
                        seconds=settings.seconds,
                        original=feed.original,
                        group=f"variants {feed.label} {phase}" if feed.original else "",
                    )

    def findings(self, results: Results) -> Iterator[Finding]:
        found = reading.comparisons(results)
        changed = list(changes.findings(found))
        yield from changed
        for comparison in found:
            for text in sentences.explanations(comparison):
                table = sentences.by_type(comparison)
                finding = Finding(self.question, text, comparison.rows, table=table)
                yield replace(finding, is_decision=not changed, is_detail=bool(changed))
        for comparison in found:
            for text in sentences.reliability(comparison):
                question = "How far can the profiles be trusted?"
                yield Finding(question, text, comparison.rows, is_detail=True)
        for typical in dict.fromkeys(filter(None, (each.typical_request for each in found))):
            text = f"The profile is that of the dataset's request of median size, {typical}."
            yield Finding(self.question, text, is_decision=True)
        for report in bug_report.planned(found, results.run.manifest):
            yield Finding(
                "What goes into a bug report?", report.sentence(), is_detail=bool(changed)
            )

    def outputs(self, plan: BenchmarkPlan) -> Iterator[BenchmarkOutput]:
        yield Table(self.name, tables.BY_REGION, tables.by_region)
        yield Table(f"{self.name}_operators", tables.BY_OPERATOR, tables.by_operator)
        yield Files(bug_report.save_all)
        for name, subjects in figures.paged(self.name, plan.subjects):
            yield Plot(name, partial(figure.page, subjects))
