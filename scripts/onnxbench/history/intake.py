"""Reduce a run to its entry in a history. Only screened text is taken, and no path or host name."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable
from pathlib import PurePosixPath

from onnxbench.analysis import between_runs
from onnxbench.analysis.rows import Row
from onnxbench.contracts.manifest import Manifest
from onnxbench.history.entry import Entry, Key, Library, Machine, Reading, Scale, Work
from onnxbench.report.summary import Summary
from onnxbench.store import digests

_COMMIT = r"(?:^|(?<=[\s@+_/.:-]))g?((?=\d*[a-f])[0-9a-f]{7,40}|\d{7}|\d{40})(?![^\W_])"
_NO_RATIO = {"apart", "not_pooled"}


def commit_in(texts: Iterable[str]) -> str | None:
    """Return the first git hash in these texts, such as a label or the version `2.1+g1a2b3c4`."""
    return next((found[1] for text in texts if (found := re.search(_COMMIT, text))), None)


def key_of(row: Row) -> Key:
    subject = row.subject
    case = subject.benchmark, subject.workload, subject.variant, subject.size
    return Key(*case, row.implementation, row.threads, row.metric)


def status_of(row: Row) -> str:
    """Return `ok` only for a figure that can be trusted without the flags beside it."""
    if row.status != "ok":
        return row.status
    if not row.is_checked:
        return "unchecked"
    return "few_calls" if row.has_few_calls else "ok"


def tracked(summary: Summary) -> list[Row]:
    """Floors, controls and profiles only help to read the other rows."""
    return [row for row in summary.rows if row.is_rival and row.plan.ranked]


def _file_name(path: str) -> str:
    return path if path.startswith("hf://") else PurePosixPath(path).name


def _library(row: Row, manifest: Manifest) -> Library:
    facts = manifest["implementations"][row.implementation]
    written = manifest["config"].get("implementations", {}).get(row.implementation, {})
    pins = [re.findall(r"git\+\S+(@\w+)", line) for line in written.get("requirements") or ()]
    return Library(
        version=row.version,
        build=row.newest["implementation_digest"],
        commit=commit_in([row.version.partition("+")[2], *(pin for each in pins for pin in each)]),
        adapter=_file_name(facts.get("adapter") or row.implementation),
        options=dict(facts.get("options", {})),
        packages=facts.get("packages", {}),
    )


def _work(row: Row, manifest: Manifest) -> Work:
    record, subject = row.newest, row.subject
    inputs, model = record.get("inputs") or {}, manifest["models"].get(subject.workload, {})
    settings = {
        k: v for k, v in record.get("settings", {}).items() if k not in ("options", "threads")
    }
    facts = {
        "model": (record.get("model_sha256") or "")[:12] or None,
        "inputs": {"shapes": inputs.get("shapes"), "values": inputs.get("digest", "")[:12] or None},
        "setting": {**settings, "interleave": row.plan.settings.get("interleave")},
    }
    arguments = [_file_name(model["path"])] if model.get("path") else []
    arguments += ["--benchmarks", subject.benchmark]
    if "operator" in model:
        arguments += ["--ops", subject.workload]
    for name, size in subject.dimensions.items():
        arguments += ["--dim", f"{name}={size}"]
    return Work(subject.title, facts, arguments)


def _machine(row: Row) -> Machine:
    host = row.newest["host"]
    system = {key: host.get(key) for key in between_runs.SYSTEM}
    return Machine(between_runs.machine(row), {"system": system, "variable": host["variables"]})


def _reading(row: Row, machine: str, work: str) -> Reading:
    key, status, sample = key_of(row), status_of(row), ""
    if row.records:
        first = min(row.records, key=lambda record: record["started_at"])
        taken = [first["run_id"], first["started_at"], first["metrics"][row.metric].get("value")]
        sample = digests.of_value(taken)[:10]
    if status != "ok":
        return Reading(key, status, None, None, None, machine, work, sample)
    ratio, baseline, other = None, None, row.baseline
    is_paired = row.ratio and not row.is_baseline and _NO_RATIO.isdisjoint(row.flags)
    if row.ratio and other and is_paired and other.is_checked and not other.has_few_calls:
        ratio, baseline = float(f"{row.ratio:.6g}"), (other.implementation, other.threads)
    return Reading(key, status, float(f"{row.median:.6g}"), ratio, baseline, machine, work, sample)


def entry_of(summary: Summary, label: str | None) -> Entry:
    """The run must have a sample. Without a label, it is called after the time of its last."""
    manifest = summary.run.manifest
    measured_at = max(record["started_at"] for record in summary.run.records.values())
    libraries, machines, works, readings = {}, {}, {}, []
    for row in tracked(summary):
        machine = work = ""
        if row.values:
            libraries[row.implementation] = _library(row, manifest)
            machine, described = between_runs.kind_of_machine(row), _work(row, manifest)
            work = digests.of_value(vars(described))[:8]
            machines[machine], works[work] = _machine(row), described
        readings.append(_reading(row, machine, work))
    return Entry(
        label=label or time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(measured_at)),
        measured_at=measured_at,
        facts={"python": manifest["python"], "onnxbench": manifest["onnxbench"]},
        packages=manifest["packages"],
        libraries=libraries,
        machines=machines,
        works=works,
        scales={
            name: {metric: Scale(each.unit, each.better) for metric, each in plan.metrics.items()}
            for name, plan in summary.run.outline.benchmarks.items()
        },
        readings=readings,
    )
