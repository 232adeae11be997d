"""The manifest: all that reporting knows of a plan. It names the records that the tables use."""

from __future__ import annotations

import datetime
import hashlib
import importlib.metadata
import json
import subprocess

from onnxbench import digests, files, layout, records
from onnxbench.measure import host
from onnxbench.plan import code
from onnxbench.plan.cases import Expander
from onnxbench.plan.jobs import Plan
from onnxbench.records import FLOOR, Json
from onnxbench.version import VERSION
from onnxbench.worker import scenario


def _benchmark(expander: Expander, name: str) -> Json:
    module = scenario(name)
    return {
        "question": module.QUESTION,
        "metrics": {metric: vars(described) for metric, described in module.METRICS.items()},
        "baselines": expander.baselines[name],
        "settings": expander.config.of(name),
    }


def _comparisons(plan: Plan) -> list[Json]:
    listed = []
    for comparison, slots in zip(plan.comparisons, plan.slots, strict=True):
        cases: Json = {
            case.key: {
                "implementation": case.implementation,
                "role": case.role,
                "threads": case.threads,
                "metrics": list(case.spec["metrics"]),
                "unavailable": case.unavailable,
                "records": [],
            }
            for case in comparison.cases
        }
        for slot in slots:
            cases[slot.case.key]["records"].append(slot.path.removeprefix(f"{layout.RESULTS}/"))
        listed.append({**comparison.label, "cases": list(cases.values())})
    return listed


def draft(expander: Expander, plan: Plan) -> Json:
    """What follows from the plan alone. Its `digest` changes when the reports must be redone."""
    used = {case.implementation for comparison in plan.comparisons for case in comparison.cases}
    own = expander.implementations[FLOOR]
    described = {
        "format_version": records.FORMAT_VERSION,
        "config": expander.config.resolved(),
        "python": own.python_version,
        "packages": own.packages,
        "implementations": {
            name: {
                **found.worker(),
                "python_version": found.python_version,
                "packages": found.packages if found.python else {},
                "accelerates": found.declared.get("accelerates"),
                "unavailable": found.unavailable,
            }
            for name, found in expander.implementations.resolved.items()
            if name in used
        },
        "models": {c.workload: c.model.provenance for c in plan.comparisons},
        "benchmarks": {
            name: _benchmark(expander, name)
            for name in dict.fromkeys(comparison.benchmark for comparison in plan.comparisons)
        },
        "comparisons": _comparisons(plan),
        "gate": plan.gate,
    }
    return {**described, "digest": digests.of_value([described, code.reporting()])}


def _records_digest(manifest: Json) -> str:
    digest = hashlib.sha256()
    for path in records.listed(manifest):
        digest.update(digests.of_file(f"{layout.RESULTS}/{path}").encode())
    return digest.hexdigest()


def is_current(drafted: Json) -> bool:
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


def complete(spec: Json) -> Json:
    """Add what is known only once the samples are taken."""
    try:
        with open(layout.JOB_SPANS) as file:
            spans = [line.split() for line in file]
    except OSError:
        spans = []
    return {
        **spec["manifest"],
        "records_digest": _records_digest(spec["manifest"]),
        "created_at": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "command": spec["command"],
        "onnxbench": {"version": VERSION, "commit": _commit()},
        "host": host.describe(layout.RESULTS),
        "job_spans": [[s[0], float(s[1]), float(s[2])] for s in spans if len(s) == 3],
    }
