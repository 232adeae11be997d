"""Everything that the tables, the figures and the page show, as one JSON document."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeVar

from onnxbench.analysis import (
    answers,
    caveats,
    flags,
    questions,
    rows,
    series,
    versions,
    wording,
)
from onnxbench.analysis.series import LABEL, Comparisons, Results
from onnxbench.contracts.manifest import Manifest
from onnxbench.contracts.record import Record
from onnxbench.contracts.summary import Inputs, Library, ModelFile, Row, Summary
from onnxbench.records import CONTROL

if TYPE_CHECKING:
    from onnxbench.definition import AnyDefinition

T = TypeVar("T")

_LEADING, _STEPS = 5, 3
"""How many sentences lead the report, and how many of those may be on a series of versions."""
SAMPLE_COLUMNS = (
    *LABEL,
    *("implementation", "threads", "metric", "unit", "attempt", "round", "status", "value"),
    *("started_at", "node"),
)


def _noise(table: list[Row]) -> tuple[list[str], list[str]]:
    """What the control reveals in each benchmark, and a warning wherever it won or lost."""
    controls = [row for row in table if row["implementation"] == CONTROL and row["ratio"]]
    sentences, warnings = [], []
    for benchmark in dict.fromkeys(row["benchmark"] for row in controls):
        own = [row for row in controls if row["benchmark"] == benchmark]
        row = max(own, key=lambda row: abs(math.log(row["ratio"] or 1)))
        ratio = row["ratio"] or 1
        bounds = wording.interval(row["ratio_low"], row["ratio_high"]) or "no interval"
        sentences.append(
            f"{benchmark}: {row['baseline']} differs from itself by up to "
            f"{abs(ratio - 1):.1%} ({row['metric']}: ratio {ratio:.3f}, {bounds})."
        )
        warnings += [
            f"The control is {row['verdict']} than {row['baseline']}, which is the same code, in "
            f"{benchmark} {row['metric']} ({row['ratio']:.2f}x). Doubt verdicts of that size."
            for row in own
            if row["verdict"] in ("better", "worse")
        ]
    return sentences, warnings


def _distinct(items: list[T]) -> list[T]:
    return list({json.dumps(item, sort_keys=True): item for item in items}.values())


def _library(record: Record) -> Library:
    return {
        "implementation": record["implementation"],
        "version": record["version"],
        "module_path": record.get("module_path"),
        "python": record.get("python"),
        "effective": record.get("effective"),
    }


def _model_files(records: list[Record]) -> list[ModelFile]:
    return [
        {"workload": r["workload"], "model_sha256": digest, "model_bytes": r["model_bytes"] or 0}
        for r in records
        if (digest := r.get("model_sha256"))
    ]


def _inputs(records: list[Record]) -> list[Inputs]:
    """Those of whole models. An operator's follow from its row."""
    return [
        {
            **inputs,
            "workload": r["workload"],
            "unchecked": [x for check in r.get("checks", {}).values() for x in check["unchecked"]],
        }
        for r in records
        if (inputs := r.get("inputs"))
        and r["role"] == "runtime"
        and not (inputs.get("built_in") and r["size"].isdecimal())
    ]


def _missing_baselines(collected: Comparisons, manifest: Manifest) -> list[str]:
    """Why rows that have figures have no ratio."""
    places: dict[tuple[str, str], list[str]] = {}
    for among in collected:
        baselines = manifest["benchmarks"][among[0].benchmark]["baselines"]
        for one in (one for one in among if one.values and one.is_rival):
            if (baseline := series.baseline_of(one, among, baselines)) and not baseline.values:
                place = f"{one.benchmark} {wording.case(*one.label[1:])}"
                places.setdefault((baseline.implementation, baseline.status), []).append(place)
    return [
        f"There are no ratios or verdicts in {wording.listing(own, most=4)}, since the baseline, "
        f"{name}, has no figure there ({status}). Choose another with --baseline."
        for (name, status), own in places.items()
    ]


def _samples(collected: Comparisons) -> list[list[object]]:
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


def results_by_benchmark(manifest: Manifest, collected: Comparisons) -> dict[str, Results]:
    return {
        name: Results(manifest, [among for among in collected if among[0].benchmark == name])
        for name in manifest["benchmarks"]
    }


def collect(manifest: Manifest, records: Mapping[str, Record]) -> Comparisons:
    return [among for among in series.collect(manifest, records) if among]


def summarize(
    manifest: Manifest, records: Mapping[str, Record], benchmarks: Mapping[str, AnyDefinition]
) -> Summary:
    collected, taken = collect(manifest, records), list(records.values())
    own = [(benchmarks[n], found) for n, found in results_by_benchmark(manifest, collected).items()]
    overlapped = flags.overlapping(taken, manifest["job_spans"])
    by_series = {
        id(one): rows.row(one, among, manifest, overlapped, benchmarks[one.benchmark])
        for among in collected
        for one in among
    }
    table, inputs = list(by_series.values()), _distinct(_inputs(taken))

    def weighed(sentence: str, each: AnyDefinition, results: Results) -> str:
        return caveats.added(sentence, results.comparisons, each.headline, by_series)

    noise, warnings = _noise(table)
    warnings += [*_missing_baselines(collected, manifest), *manifest.get("warnings", ())]
    hosts = _distinct([record["host"] for record in taken]) or [manifest["host"]]
    if len(_distinct([host["hardware"] for host in hosts])) > 1:
        warnings.append(
            "The records come from more than one kind of hardware. Figures of different "
            "comparisons may not be comparable; keep the run to one kind of node."
        )
    raised = {flag for row in table for flag in row["flags"]}
    advice = flags.ADVICE | {k: v for each in benchmarks.values() for k, v in each.advice.items()}
    failures = answers.failures(collected)
    by_benchmark = {
        each.name: [(asked, weighed(text, each, results)) for asked, text in each.answers(results)]
        for each, results in own
    }
    decisions = [
        weighed(text, each, results) for each, results in own for text in each.decisions(results)
    ]
    steps = [
        (asked, caveats.added(text, collected, (), by_series))
        for asked, text in versions.answers(manifest, collected)
    ]
    highlights = [text for _, text in steps[:_STEPS]]
    highlights += answers.highlights([by_benchmark[each.name] for each, _ in own if each.ranked])
    del highlights[max(_LEADING - len(decisions), 0) :]
    highlights += [
        text for each, _ in own if not each.ranked for _, text in by_benchmark[each.name]
    ]
    said = [*steps, *(pair for pairs in by_benchmark.values() for pair in pairs)]
    said += [(questions.GUESSED, sentence) for sentence in caveats.guesses(inputs)]
    return {
        "format_version": manifest["format_version"],
        "digest": manifest["digest"],
        "created_at": manifest["created_at"],
        "command": manifest["command"],
        "onnxbench": manifest["onnxbench"],
        "config": manifest["config"],
        "python": manifest["python"],
        "packages": manifest["packages"],
        "implementations": manifest["implementations"],
        "models": manifest["models"],
        "benchmarks": {
            name: {
                **facts,
                "caption": benchmarks[name].caption,
                "headline": [
                    m
                    for m in benchmarks[name].headline or facts["metrics"]
                    if m in facts["metrics"]
                ],
                "ranked": benchmarks[name].ranked,
            }
            for name, facts in manifest["benchmarks"].items()
        },
        "comparisons": [
            {
                "benchmark": each["benchmark"],
                "workload": each["workload"],
                "variant": each["variant"],
                "size": each["size"],
            }
            for each in manifest["comparisons"]
        ],
        "hosts": hosts,
        "libraries": _distinct([_library(record) for record in taken if record.get("version")]),
        "model_files": _distinct(_model_files(taken)),
        "inputs": inputs,
        "rows": table,
        "more_columns": list(dict.fromkeys(column for row in table for column in row["more"])),
        "samples": _samples(collected),
        "tables": {
            name: each.table(name, results)
            for each, results in own
            for name in each.table_names(manifest)
        },
        "figures": {name: each.name for each, _ in own for name in each.all_figure_names(manifest)},
        "decisions": decisions,
        "highlights": highlights,
        "answers": answers.gathered(said, failures),
        "failures": failures,
        "noise": noise,
        "warnings": warnings,
        "advice": {flag: text for flag, text in advice.items() if flag in raised},
        "gate": caveats.of_gate(manifest, collected, by_series),
    }
