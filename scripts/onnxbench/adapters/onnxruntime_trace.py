"""Read the trace that onnxruntime's profiler writes."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from onnxbench.adapters.protocols import Kernel, Profile

    class Details(TypedDict):
        op_name: str

    class Event(TypedDict):
        name: str
        ts: int
        dur: int
        args: Details


_SUFFIX = "_kernel_time"
_PRODUCTS = ("MatMul", "Gemm", "Conv")
_WITH_SUBGRAPHS = ("If", "Loop", "Scan", "BeamSearch", "GreedySearch", "Sampling")


def read(path: str) -> list[Event]:
    """Return the trace's calls and kernels, each listed after the events nested in it."""
    import json

    with open(path, encoding="utf-8", errors="replace") as file:
        events: list[Event] = json.load(file, strict=False)
    return [e for e in events if e["name"] == "model_run" or e["name"].endswith(_SUFFIX)]


def operators(events: list[Event]) -> list[str]:
    return [event["args"]["op_name"] for event in events if event["name"] != "model_run"]


def durations_us(events: list[Event]) -> dict[tuple[str, str], list[int]]:
    """Return each kernel's durations, by its name and operator. An If includes its subgraph."""
    found: dict[tuple[str, str], list[int]] = {}
    for event in events:
        if event["name"] != "model_run":
            key = (event["name"][: -len(_SUFFIX)], event["args"]["op_name"])
            found.setdefault(key, []).append(event["dur"])
    return found


def profile(events: list[Event], skipped: int, optimized_path: str | None) -> Profile:
    """Return the mean profile of the calls after the first `skipped`.

    A trace that has reached its size limit ends in the middle of a call.
    """
    from onnxbench.adapters import Unsupported
    from onnxbench.graph import modelfile

    ends = [index for index, event in enumerate(events) if event["name"] == "model_run"]
    if len(ends) <= skipped:
        raise Unsupported("a call runs more kernels than onnxruntime's trace can hold")
    calls = [events[index]["dur"] for index in ends[skipped:]]
    edges = modelfile.edges(optimized_path) if optimized_path else {}
    kernels: dict[str, Kernel] = {}
    finished: list[Event] = []
    for event in events[ends[skipped - 1] + 1 : ends[-1]]:
        if event["name"] == "model_run":
            continue
        own_us = event["dur"]
        # The time of an If or a Loop includes that of its subgraph's kernels.
        if event["args"]["op_name"] in _WITH_SUBGRAPHS:
            while finished and finished[-1]["ts"] >= event["ts"]:
                own_us -= finished.pop()["dur"]
        finished.append(event)
        name, operator = event["name"][: -len(_SUFFIX)], event["args"]["op_name"]
        if name not in kernels:
            inputs, outputs = edges.get(name, ([], []))
            kernels[name] = {
                "names": [name],
                "operator": operator,
                "duration_ns": 0.0,
                "product": any(word in operator for word in _PRODUCTS),
                "without_subgraphs": operator in _WITH_SUBGRAPHS,
                "inputs": inputs,
                "outputs": outputs,
            }
        kernels[name]["duration_ns"] += max(own_us, 0) * 1e3 / len(calls)
    return {"call_ns": sum(calls) * 1e3 / len(calls), "kernels": list(kernels.values())}
