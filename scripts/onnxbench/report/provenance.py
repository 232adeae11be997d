"""Where the numbers come from, as named facts for the workbook, the page and the figures."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterable

from onnxbench.analysis import wording
from onnxbench.contracts.reference import InputsSummary
from onnxbench.runs import optimizer
from onnxbench.runs.run import Run
from onnxbench.runs.series import Series


class FedInputs(InputsSummary):
    workload: str
    unchecked: list[str]


def machine(run: Run) -> str:
    kinds = (host["hardware"] for host in run.hosts)
    return "; ".join(
        dict.fromkeys(
            f"{kind['processor']}, {wording.count(kind['usable_cores'], 'usable core')} "
            f"({kind['physical_cores']} physical, {kind['logical_cores']} logical)"
            for kind in kinds
        )
    )


def _library(run: Run, name: str, version: str) -> str:
    facts = run.manifest["implementations"].get(name)
    adapter = (facts and facts.get("adapter")) or name
    if adapter.isidentifier() and adapter not in name:
        return f"{name} ({f'{adapter} {version}'.strip()})"
    return name if version in name else f"{name} {version}"


def libraries(run: Run, rows: Iterable[Series]) -> dict[str, str]:
    """Return the libraries that were measured by their names, each written with its version."""
    measured = (row for row in rows if row.is_rival and row.values)
    second = optimizer.unoptimized("")
    versions = {row.implementation.removesuffix(second): row.version for row in measured}
    return {name: _library(run, name, version) for name, version in versions.items()}


def _text(value: object) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return " ".join(value)
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return "not known" if value is None else str(value)


def _inputs(described: FedInputs) -> str:
    shapes = (f"{name} {shape or '[]'}" for name, shape in described["shapes"].items())
    parts = [wording.listing(shapes, most=8) or "no inputs"]
    if described["guessed"] and not described["built_in"]:
        guesses = (f"{name}={size}" for name, size in described["guessed"].items())
        parts.append(f"guessed: {wording.listing(guesses)}")
    if values := described.get("guessed_values"):
        parts.append(f"guessed values: {wording.listing(f'{k}={v}' for k, v in values.items())}")
    if described["integers"] != "usual":
        parts.append(f"integers are all {described['integers']}")
    if described.get("decode_tokens"):
        parts.append(
            f"prefill {described['prefill_tokens']}, decode {described['decode_tokens']} tokens"
        )
    limits = (
        f"{key} {value:g}" for key, value in described["tolerance"].items() if key != "coarse"
    )
    if described["reference"] != "none":
        parts.append(f"checked against {described['reference']} within {', '.join(limits)}")
    if described["unchecked"]:
        parts.append(f"unchecked: {wording.listing(described['unchecked'], most=4)}")
    return "; ".join(parts)


def inputs(run: Run) -> list[FedInputs]:
    """Return the distinct inputs of whole models. An operator's follow from its row."""
    found: list[FedInputs] = []
    for series in itertools.chain.from_iterable(run.comparisons):
        is_whole_model = series.role == "runtime" and series.subject.elements is None
        for record in series.records if is_whole_model else ():
            if fed := record.get("inputs"):
                checks = record.get("checks", {}).values()
                unchecked = [reason for check in checks for reason in check["unchecked"]]
                found.append({**fed, "workload": record["workload"], "unchecked": unchecked})
    return list({json.dumps(each, sort_keys=True): each for each in found}.values())


def sections(run: Run) -> dict[str, list[tuple[str, str]]]:
    manifest = run.manifest
    found = {
        "Run": [
            ("command", manifest["command"]),
            ("reported at", manifest["created_at"]),
            ("onnxbench version", manifest["onnxbench"]["version"]),
            ("onnxbench commit", _text(manifest["onnxbench"]["commit"])),
            ("python", manifest["python"]),
        ]
    }
    for index, host in enumerate(run.hosts, 1):
        facts: dict[str, object] = {
            **host["hardware"],
            **{k: v for k, v in host.items() if k != "hardware"},
        }
        facts["cpu_quota"] = facts["cpu_quota"] or "none"
        facts["variables"] = host["variables"] or "none"
        title = "Machine" if len(run.hosts) == 1 else f"Machine {index}"
        found[title] = [(key.replace("_", " "), _text(value)) for key, value in facts.items()]
    records = run.records.values()
    found["Libraries"] = [
        (r["implementation"], f"{r['version']}, Python {r.get('python')}, {r.get('module_path')}")
        for r in records
        if r.get("version")
    ]
    found["Settings in effect"] = [
        (r["implementation"], _text(r["effective"])) for r in records if r.get("effective")
    ]
    found["Models"] = [
        (name, _text(origin)) for name, origin in manifest["models"].items() if origin
    ]
    found["Model hashes"] = [
        (each["workload"], f"SHA-256 {each['model_sha256']}, {each['model_bytes']:,} bytes")
        for each in records
        if each.get("model_sha256")
    ]
    found["Inputs and checks"] = [(each["workload"], _inputs(each)) for each in inputs(run)]
    found["Packages"] = sorted(manifest["packages"].items())
    for name, described in manifest["implementations"].items():
        found[f"Packages of {name}"] = sorted(described["packages"].items())
    found["Config"] = [
        (f"{key}.{name}".rstrip("."), _text(entry))
        for key, value in manifest["config"].items()
        for name, entry in (value.items() if isinstance(value, dict) else [("", value)])
    ]
    return {title: list(dict.fromkeys(facts)) for title, facts in found.items() if facts}
