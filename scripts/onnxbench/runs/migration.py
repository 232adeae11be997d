"""Bring the manifest and the records of an earlier release up to the present shape.

This is the only code that knows what earlier releases left out, and the only code that reads a
label: they stored sizes and settings nowhere else.
"""

from __future__ import annotations

from typing import NotRequired

from typing_extensions import TypedDict

from onnxbench.contracts.case import Label
from onnxbench.records import Json


class _AnyCase(TypedDict):
    records: list[str]


class _AnyComparison(Label):
    cases: list[_AnyCase]
    parameters: NotRequired[Json]


class _AnyBenchmark(TypedDict):
    metrics: dict[str, Json]


class AnyManifest(TypedDict):
    """What `manifest` relies on. Every release stored it."""

    comparisons: list[_AnyComparison]
    benchmarks: dict[str, _AnyBenchmark]
    host: Json
    gate: Json | None


def _dimensions(size: str) -> dict[str, int]:
    pairs = [part.rpartition("=") for part in size.split(",")]
    found = {name: int(value) for name, _, value in pairs if name and value.isdecimal()}
    return found if len(found) == len(pairs) else {}


def _parameters(benchmark: str, variant: str) -> Json:
    """The first release had no parameters, and only float32 operators."""
    if benchmark in ("cold_start", "load_save"):
        return {"layout": variant.partition("+")[0]}
    return {"dtype": "float32"} if benchmark == "kernels" else {}


def _batch_dimension(comparison: Json, comparisons: list[Json]) -> str | None:
    """Find the dimension that equals the batch at every point of the model's sweep."""
    place = comparison["benchmark"], comparison["workload"]
    sweep = [each for each in comparisons if (each["benchmark"], each["workload"]) == place]
    for name in comparison["dimensions"]:
        if all(each["dimensions"].get(name) == each["parameters"].get("batch") for each in sweep):
            return str(name)
    return None


def _comparison(stored: Json) -> Json:
    variant, size = stored["variant"], stored["size"]
    return {
        "parameters": _parameters(stored["benchmark"], variant),
        "elements": int(size) if size.isdecimal() else None,
        "dimensions": _dimensions(size),
        "cache": "evicted" if "evicted" in variant.split("+") else "warm",
        "group": "",
        "alpha": 0.05,
        **stored,
        "cases": [{"run_off": [], "needs": [], **case} for case in stored["cases"]],
    }


def _benchmark(stored: Json) -> Json:
    metrics = {name: {"fewest_calls": 0, **each} for name, each in stored["metrics"].items()}
    return {"caption": "", "headline": [], "ranked": True, **stored, "metrics": metrics}


def record(stored: Json) -> Json:
    if isinstance(host := stored.get("host"), dict) and "variables" not in host:
        return {**stored, "host": {**host, "variables": {}}}
    return stored


def manifest(stored: Json) -> Json:
    if "jobs" in stored:
        return stored
    comparisons = list(map(_comparison, stored["comparisons"]))
    for each in comparisons:
        is_batched = each["parameters"].get("batch")
        each["batch_dimension"] = _batch_dimension(each, comparisons) if is_batched else None
    cases = [case for each in comparisons for case in each["cases"]]
    return {
        "started_at": 0.0,
        "steps": {},
        "inspections": [],
        "warnings": [],
        **stored,
        "host": {"variables": {}, **stored["host"]},
        "benchmarks": {name: _benchmark(each) for name, each in stored["benchmarks"].items()},
        "comparisons": comparisons,
        "gate": stored["gate"] and {"margin": None, "metrics": None, **stored["gate"]},
        "jobs": {f"results/{path}": case["needs"] for case in cases for path in case["records"]},
    }
