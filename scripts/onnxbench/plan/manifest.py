"""The manifest: all that reporting knows of a plan. It names the records that the tables use."""

from __future__ import annotations

import datetime
import hashlib
import importlib.metadata
import json
import subprocess

from onnxbench import catalogue, digests, files, layout, privacy, records
from onnxbench.analysis.intervals import ALPHA
from onnxbench.analysis.looks import alpha_per_look
from onnxbench.config.fields import AUTO
from onnxbench.contracts.manifest import (
    BenchmarkFacts,
    Draft,
    ListedCase,
    ListedComparison,
    Manifest,
)
from onnxbench.definition import AnyDefinition
from onnxbench.measure import host
from onnxbench.plan import code, jobs, open_ended, publishing
from onnxbench.plan.cases import Expander
from onnxbench.plan.jobs import Plan
from onnxbench.records import FLOOR
from onnxbench.version import VERSION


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
        "warnings": publishing.unlike_packages(plan.comparisons, expander.implementations),
        "digest": "",
    }
    described = publishing.screened(described, expander.implementations)
    folders = [each.settings.path for each in benchmarks.values() if each.settings.path]
    described["digest"] = digests.of_value([described, code.reporting(expander.memo, folders)])
    return described


def _records_digest(manifest: Draft) -> str:
    digest = hashlib.sha256()
    for path in records.listed(manifest):
        digest.update(digests.of_file(f"{layout.RESULTS}/{path}").encode())
    return digest.hexdigest()


def is_current(drafted: Draft) -> bool:
    """Whether the manifest on disk describes this plan, and these very records."""
    try:
        with open(layout.MANIFEST, "rb") as file:
            stored = records.parse(file.read(), layout.MANIFEST, ("digest", "records_digest"))
        same_plan = stored["digest"] == drafted["digest"]
        return bool(same_plan and stored["records_digest"] == _records_digest(drafted))
    except (OSError, records.Damaged):
        return False


def _commit() -> str | None:
    if (files.WORKFLOW / ".git").exists():
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        try:
            done = subprocess.run(command, cwd=files.WORKFLOW, capture_output=True, text=True)
        except OSError:
            return None
        return done.stdout.strip() or None
    try:
        origin = importlib.metadata.distribution("onnxbench").read_text("direct_url.json")
    except importlib.metadata.PackageNotFoundError:
        return None
    commit: str | None = json.loads(origin or "{}").get("vcs_info", {}).get("commit_id")
    return commit


def complete(drafted: Draft, command: str) -> Manifest:
    """Add what is known only once the samples are taken."""
    if drafted.get("run_offs") or any(open_ended.contests(drafted)):
        drafted = open_ended.concluded(drafted, catalogue.of_run(drafted, own_code=True))
    try:
        with open(layout.JOB_SPANS) as file:
            spans = [line.split() for line in file]
    except OSError:
        spans = []
    return {
        **drafted,
        "records_digest": _records_digest(drafted),
        "created_at": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "command": privacy.Screen().command(command),
        "onnxbench": {"version": VERSION, "commit": _commit()},
        "host": privacy.Screen().document(host.describe(layout.RESULTS)),
        "job_spans": [(s[0], float(s[1]), float(s[2])) for s in spans if len(s) == 3],
    }
