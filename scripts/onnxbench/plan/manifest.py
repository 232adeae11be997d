"""Draft the manifest: all that reporting knows of a plan, and the records that it will use."""

from __future__ import annotations

from onnxbench import records
from onnxbench.analysis.intervals import ALPHA
from onnxbench.analysis.sequential import alpha_per_look
from onnxbench.config.fields import AUTO, MAX_SAMPLES
from onnxbench.contracts.manifest import (
    BenchmarkFacts,
    Draft,
    ListedCase,
    ListedComparison,
)
from onnxbench.definition import AnyDefinition
from onnxbench.plan import jobs, publishing
from onnxbench.plan.cases import Expander
from onnxbench.plan.jobs import Plan
from onnxbench.records import FLOOR
from onnxbench.store import code, digests, layout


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
            }
            for name, metric in benchmark.metrics.items()
        },
        "baselines": baselines,
        "settings": benchmark.settings.model_dump(mode="json", exclude_none=True),
        "caption": benchmark.caption,
        "headline": list(benchmark.headline),
        "ranked": benchmark.ranked,
    }


def _comparisons(plan: Plan) -> list[ListedComparison]:
    paths: dict[str, list[str]] = {}
    for slot in (slot for contest in plan.contests for slot in contest.slots):
        paths.setdefault(slot.case.key, []).append(slot.path.removeprefix(f"{layout.RESULTS}/"))
    return [
        {
            **comparison.label,
            "parameters": comparison.point.parameters(listed_only=True),
            "group": comparison.point.group,
            "alpha": alpha_per_look() if comparison.benchmark.settings.samples == AUTO else ALPHA,
            "cases": [
                ListedCase(
                    implementation=case.implementation,
                    role=case.role,
                    threads=case.threads,
                    metrics=list(case.spec["metrics"]),
                    unavailable=case.unavailable,
                    records=paths.get(case.key, []),
                    needs=[step.output for step in case.needs],
                )
                for case in comparison.cases
            ],
        }
        for comparison in plan.comparisons
    ]


def draft(expander: Expander, plan: Plan) -> Draft:
    cases = [case for comparison in plan.comparisons for case in comparison.cases]
    used, own = {case.implementation for case in cases}, expander.implementations[FLOOR]
    benchmarks = {each.benchmark.name: each.benchmark for each in plan.comparisons}
    steps = jobs.with_needs(step for case in cases for step in case.needs)
    described: Draft = {
        "format_version": records.FORMAT_VERSION,
        "config": expander.config.as_file(plan.samples),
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
        "models": {c.label["workload"]: c.model.provenance for c in plan.comparisons},
        "benchmarks": {
            name: describe(each, expander.baselines[name]) for name, each in benchmarks.items()
        },
        "comparisons": _comparisons(plan),
        "gate": plan.gate,
        "steps": {step.output: [needed.output for needed in step.needs] for step in steps},
        "run_offs": [name for name, each in benchmarks.items() if each.wants_run_off()],
        "void_run_offs": sorted(p for p in plan.void if layout.record_numbers(p)[1] >= MAX_SAMPLES),
        "warnings": publishing.unlike_packages(plan.comparisons, expander.implementations),
        "digest": "",
    }
    described = publishing.screened(described, expander.implementations)
    folders = [each.settings.path for each in benchmarks.values() if each.settings.path]
    described["digest"] = digests.of_value([described, code.reporting(expander.memo, folders)])
    return described
