"""Everything that the tables, the figures and the page show, as one JSON document."""

from __future__ import annotations

import json
from collections.abc import Mapping

from onnxbench.analysis import answers, flags, gate, rows, series, wording
from onnxbench.analysis.series import LABEL, Series
from onnxbench.records import CONTROL, Json

SAMPLE_COLUMNS = (
    *LABEL,
    *("implementation", "threads", "metric", "unit", "attempt", "round", "status", "value"),
    *("started_at", "node"),
)


def _noise(table: list[Json]) -> tuple[list[str], list[str]]:
    """What the control reveals in each benchmark, and a warning wherever it won or lost."""
    controls = [row for row in table if row["implementation"] == CONTROL and row["ratio"]]
    sentences, warnings = [], []
    for benchmark in dict.fromkeys(row["benchmark"] for row in controls):
        own = [row for row in controls if row["benchmark"] == benchmark]
        row = max(own, key=lambda row: max(row["ratio"], 1 / row["ratio"]))
        bounds = wording.interval(row["ratio_low"], row["ratio_high"]) or "no interval"
        sentences.append(
            f"{benchmark}: {row['baseline']} differs from itself by up to "
            f"{abs(row['ratio'] - 1):.1%} ({row['metric']}: ratio {row['ratio']:.3f}, {bounds})."
        )
        warnings += [
            f"The control is {row['verdict']} than {row['baseline']}, which is the same code, in "
            f"{benchmark} {row['metric']} ({row['ratio']:.2f}x). Doubt verdicts of that size."
            for row in own
            if row["verdict"] in ("better", "worse")
        ]
    return sentences, warnings


def _distinct(items: list[Json]) -> list[Json]:
    return list({json.dumps(item, sort_keys=True): item for item in items}.values())


def _measured_with(manifest: Json, records: list[Json]) -> Json:
    """Provenance that only the records know."""
    libraries, models, inputs = [], [], []
    for record in records:
        if record.get("version"):
            keys = ("implementation", "version", "module_path", "python", "effective")
            libraries.append({key: record.get(key) for key in keys})
        if record.get("model_sha256"):
            models.append({key: record[key] for key in ("workload", "model_sha256", "model_bytes")})
        if (
            record.get("inputs")
            and record["role"] == "runtime"
            and record["benchmark"] != "kernels"
        ):
            unchecked = [
                x for check in record.get("checks", {}).values() for x in check["unchecked"]
            ]
            inputs.append(
                {"workload": record["workload"], **record["inputs"], "unchecked": unchecked}
            )
    return {
        "hosts": _distinct([record["host"] for record in records]) or [manifest["host"]],
        "libraries": _distinct(libraries),
        "model_files": _distinct(models),
        "inputs": _distinct(inputs),
    }


def _samples(collected: list[list[Series]]) -> list[list[object]]:
    return [
        [
            *(*one.label, one.implementation, one.threads, one.metric, entry["unit"]),
            *(record["attempt"], record["round"], entry["status"], entry.get("value")),
            *(record["started_at"], record["host"]["node"]),
        ]
        for among in collected
        for one in among
        for record, entry in zip(one.records, one.entries, strict=True)
    ]


def summarize(manifest: Json, records: Mapping[str, Json]) -> Json:
    collected = [among for among in series.collect(manifest, records) if among]
    overlapped = flags.overlapping(records.values(), manifest["job_spans"])
    table = [rows.row(one, among, manifest, overlapped) for among in collected for one in among]
    noise, warnings = _noise(table)
    measured = _measured_with(manifest, list(records.values()))
    if len(_distinct([host["hardware"] for host in measured["hosts"]])) > 1:
        warnings.append(
            "The records come from more than one kind of hardware. Figures of different "
            "comparisons may not be comparable; keep the run to one kind of node."
        )
    raised = {flag for row in table for flag in row["flags"]}
    labels = [{key: comparison[key] for key in LABEL} for comparison in manifest["comparisons"]]
    return {
        **{key: value for key, value in manifest.items() if key != "job_spans"},
        **measured,
        "comparisons": labels,
        "rows": table,
        "samples": _samples(collected),
        "answers": answers.answers(collected),
        "failures": answers.failures(collected),
        "noise": noise,
        "warnings": warnings,
        "advice": {flag: advice for flag, advice in flags.ADVICE.items() if flag in raised},
        "gate": manifest["gate"] and gate.judge(manifest, collected),
    }
