"""Bring the manifest and the records of an earlier release up to the present shape.

This is the only code that knows what earlier releases left out, and the only code that reads a
label: they stored sizes and settings nowhere else.
"""

from __future__ import annotations

from typing import NotRequired

from typing_extensions import TypedDict

from onnxbench.contracts.case import Label
from onnxbench.records import CONTROL, NOT_EVICTED, Json
from onnxbench.runs import optimizer


class _AnyCase(TypedDict):
    records: list[str]


class _AnyComparison(Label):
    cases: list[_AnyCase]
    parameters: NotRequired[Json]


class _AnyBenchmark(TypedDict):
    metrics: dict[str, Json]


class AnyManifest(TypedDict):
    """The keys that `manifest` relies on, which every release stored."""

    comparisons: list[_AnyComparison]
    benchmarks: dict[str, _AnyBenchmark]
    host: Json
    gate: Json | None


def _dimensions(size: str) -> dict[str, int]:
    pairs = [part.rpartition("=") for part in size.split(",")]
    found = {name: int(value) for name, _, value in pairs if name and value.isdecimal()}
    return found if len(found) == len(pairs) else {}


def _parameters(benchmark: str, variant: str) -> Json:
    """Return the parameters of a run of the first release, which stored none.

    That release had only float32 operators.
    """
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


def _optimizer(stored: Json, benchmark: str, case: Json) -> str:
    """Return an old case's optimizer state.

    Only onnxruntime had a switch then, and no user's adapter told whether it optimizes.
    """
    if benchmark not in ("cold_start", "session_init") or case["role"] != "runtime":
        return ""
    facts, name = stored["benchmarks"][benchmark], case["implementation"]
    if name == CONTROL:
        name = facts["baselines"]["runtime"]
    entry, requested = stored["implementations"].get(name, {}), facts["settings"].get("optimize")
    adapter, options = entry.get("adapter", ""), entry.get("options", {})
    if adapter == "onnxruntime":
        level = options.get("graph_optimization", "all" if requested else "disabled")
        return optimizer.OFF if level == "disabled" else optimizer.ON
    if adapter in ("tract", "openvino", "opencv"):
        return optimizer.ON
    if adapter == "onnx_light":
        return optimizer.OFF
    return optimizer.unknown(adapter, options, requested)


def _benchmark(stored: Json) -> Json:
    metrics = {name: {"fewest_calls": 0, **each} for name, each in stored["metrics"].items()}
    return {"caption": "", "headline": [], "ranked": True, **stored, "metrics": metrics}


def _without_warm_figures(stored: Json) -> Json:
    """Drop the values of an old sample whose model stayed in the page cache."""
    cache, metrics = stored.get("cache"), stored["metrics"]
    if not (isinstance(cache, dict) and cache.get("took") is False and isinstance(metrics, dict)):
        return stored
    failure = {"status": "unavailable", "reason": NOT_EVICTED}
    return {**stored, **failure, "metrics": dict.fromkeys(metrics, failure)}


def record(stored: Json) -> Json:
    stored = _without_warm_figures(stored)
    if isinstance(host := stored.get("host"), dict) and "variables" not in host:
        return {**stored, "host": {**host, "variables": {}}}
    return stored


def _with_optimizers(stored: Json) -> Json:
    def completed(benchmark: str, case: Json) -> Json:
        if "optimizer" in case:
            return case
        return {**case, "optimizer": _optimizer(stored, benchmark, case)}

    comparisons = [
        {**each, "cases": [completed(each["benchmark"], case) for case in each["cases"]]}
        for each in stored["comparisons"]
    ]
    return {**stored, "comparisons": comparisons}


def manifest(stored: Json) -> Json:
    stored = _with_optimizers(stored)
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
