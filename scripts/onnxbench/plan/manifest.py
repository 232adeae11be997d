"""Draft the manifest: all that reporting knows of a plan."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from onnxbench import records
from onnxbench.analysis.intervals import ALPHA
from onnxbench.analysis.sequential import alpha_per_look
from onnxbench.config.fields import AUTO
from onnxbench.contracts.manifest import (
    BenchmarkFacts,
    Draft,
    GatePlan,
    ListedCase,
    ListedComparison,
)
from onnxbench.definition import AnyDefinition
from onnxbench.plan import publishing
from onnxbench.plan.cases import Comparison, Expander
from onnxbench.records import FLOOR
from onnxbench.store import code, digests
from onnxbench.workloads.planned import Feed, with_needs


def describe(benchmark: AnyDefinition, baselines: dict[str, str]) -> BenchmarkFacts:
    return {
        "question": benchmark.question,
        "metrics": {
            name: {
                "unit": metric.unit,
                "meaning": metric.meaning,
                "better": metric.better,
                "deferrable": metric.deferrable,
                "by_role": metric.by_role,
                "fewest_calls": metric.fewest_calls,
                "ranked": metric.ranked,
            }
            for name, metric in benchmark.metrics.items()
        },
        "baselines": baselines,
        "settings": benchmark.settings.model_dump(mode="json", exclude_none=True),
        "caption": benchmark.caption,
        "headline": list(benchmark.headline),
        "ranked": benchmark.ranked,
    }


def _listed(comparison: Comparison) -> ListedComparison:
    point = comparison.point
    # A benchmark may label its sizes itself, and then they are not those of its feed.
    feed = point.feed if point.feed and point.feed.label == point.size() else Feed("")
    return {
        **comparison.label,
        "parameters": point.parameters(listed_only=True),
        "elements": feed.elements,
        "dimensions": dict(feed.dimensions),
        "batch_dimension": feed.batch_dimension,
        "cache": point.cache,
        "group": point.group,
        "alpha": alpha_per_look() if comparison.benchmark.settings.samples == AUTO else ALPHA,
        "cases": [
            ListedCase(
                implementation=case.implementation,
                role=case.role,
                threads=case.threads,
                metrics=list(case.spec["metrics"]),
                unavailable=case.unavailable,
                optimizer=case.optimizer,
                records=[],
                run_off=[],
                needs=[step.output for step in case.needs],
            )
            for case in comparison.cases
        ],
    }


def draft(
    expander: Expander,
    comparisons: Sequence[Comparison],
    gate: GatePlan | None,
    samples: Mapping[str, int | str],
) -> Draft:
    inspections = expander.inspections.values()
    cases = [case for comparison in comparisons for case in comparison.cases]
    used, own = {case.implementation for case in cases}, expander.implementations[FLOOR]
    benchmarks = {each.benchmark.name: each.benchmark for each in comparisons}
    steps = with_needs([*inspections, *(step for case in cases for step in case.needs)])
    described: Draft = {
        "format_version": records.FORMAT_VERSION,
        "config": expander.config.as_file(samples),
        "python": own.python_version,
        "packages": own.packages,
        "implementations": {
            name: {
                "adapter": found.adapter,
                "options": found.options,
                "python": found.python,
                "python_version": found.python_version,
                "packages": found.packages if found.python else {},
                "accelerates": found.declared.get("accelerates"),
                "unavailable": found.unavailable,
            }
            for name, found in expander.implementations.resolved.items()
            if name in used
        },
        "models": {c.label["workload"]: c.model.provenance for c in comparisons},
        "benchmarks": {
            name: describe(each, expander.baselines[name]) for name, each in benchmarks.items()
        },
        "comparisons": list(map(_listed, comparisons)),
        "gate": gate,
        "steps": {step.output: [needed.output for needed in step.needs] for step in steps},
        "inspections": [step.output for step in inspections],
        "warnings": [
            *publishing.unconfirmed(expander.implementations),
            *publishing.unlike_packages(comparisons, expander.implementations),
        ],
        "digest": "",
    }
    described = publishing.screened(
        described, expander.implementations, expander.config.benchmarks.values()
    )
    folders = [each.settings.path for each in benchmarks.values() if each.settings.path]
    described["digest"] = digests.of_value([described, code.reporting(expander.memo, folders)])
    return described
