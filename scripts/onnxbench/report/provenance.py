"""Where the numbers come from, as named facts for the workbook, the page and the figures."""

from __future__ import annotations

import json

from onnxbench.analysis import caveats, wording
from onnxbench.contracts.summary import Inputs, Summary


def machine(summary: Summary) -> str:
    kinds = (host["hardware"] for host in summary["hosts"])
    return "; ".join(
        dict.fromkeys(
            f"{kind['processor']}, {kind['logical_cores']} logical and {kind['physical_cores']} "
            f"physical cores, {kind['usable_cores']} usable"
            for kind in kinds
        )
    )


def _text(value: object) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return " ".join(value)
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return "not known" if value is None else str(value)


def _inputs(described: Inputs) -> str:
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


def inputs(summary: Summary) -> list[tuple[str, str]]:
    return list(dict.fromkeys((each["workload"], _inputs(each)) for each in summary["inputs"]))


def guesses(summary: Summary) -> list[str]:
    return caveats.guesses(summary["inputs"])


def sections(summary: Summary) -> dict[str, list[tuple[str, str]]]:
    found = {
        "Run": [
            ("command", summary["command"]),
            ("reported at", summary["created_at"]),
            ("onnxbench version", summary["onnxbench"]["version"]),
            ("onnxbench commit", _text(summary["onnxbench"]["commit"])),
            ("python", summary["python"]),
        ]
    }
    for index, host in enumerate(summary["hosts"], 1):
        facts: dict[str, object] = {
            **host["hardware"],
            **{k: v for k, v in host.items() if k != "hardware"},
        }
        facts["cpu_quota"] = facts["cpu_quota"] or "none"
        facts["variables"] = host.get("variables") or "none"
        title = "Machine" if len(summary["hosts"]) == 1 else f"Machine {index}"
        found[title] = [(key.replace("_", " "), _text(value)) for key, value in facts.items()]
    libraries = (
        (
            each["implementation"],
            f"{each['version']}, Python {each['python']}, {each['module_path']}",
        )
        for each in summary["libraries"]
    )
    found["Libraries"] = list(dict.fromkeys(libraries))
    effective = (each for each in summary["libraries"] if each["effective"])
    found["Settings in effect"] = [(e["implementation"], _text(e["effective"])) for e in effective]
    found["Models"] = [
        (name, _text(origin)) for name, origin in summary["models"].items() if origin
    ]
    found["Model hashes"] = [
        (each["workload"], f"SHA-256 {each['model_sha256']}, {each['model_bytes']:,} bytes")
        for each in summary["model_files"]
    ]
    found["Inputs and checks"] = inputs(summary)
    found["Packages"] = sorted(summary["packages"].items())
    for name, described in summary["implementations"].items():
        found[f"Packages of {name}"] = sorted(described["packages"].items())
    found["Config"] = [
        (f"{key}.{name}".rstrip("."), _text(entry))
        for key, value in summary["config"].items()
        for name, entry in (value.items() if isinstance(value, dict) else [("", value)])
    ]
    return {title: facts for title, facts in found.items() if facts}
