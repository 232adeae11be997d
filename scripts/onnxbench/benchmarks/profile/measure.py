"""One process's profile: the plain call, then the profiled one, placed in the model's graph.

The plain call is on the user's file, so a runtime that cannot open that gets no figure. Only the
profiler is given the copy with other names.
"""

from __future__ import annotations

import gc
import json
import os
import tempfile

from onnxbench.adapters import Request
from onnxbench.benchmarks.profile import phases, placing
from onnxbench.worker import running, steady
from onnxbench.worker.loop import Loop
from onnxbench.worker.sample import Failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnxbench.adapters.protocols import Kernel
    from onnxbench.benchmarks.profile.graph import NodeRow, StagedNode
    from onnxbench.contracts.case import Limits
    from onnxbench.worker.sample import Sample


def table(nodes: list[StagedNode], kernels: list[Kernel]) -> list[NodeRow]:
    """A row for each node that has a kernel. A group's time is on its first node."""
    rows: list[NodeRow] = []
    for numbers, held in placing.place(nodes, kernels):
        for number in numbers:
            node, own = nodes[number], held if number == numbers[0] else []
            row: NodeRow = {
                "node": number,
                "group": numbers[0],
                "name": node["name"],
                "operator": node["operator"],
                "shape": node["shape"],
                "work": node["work"],
                "duration_ms": sum(kernel["duration_ns"] for kernel in own) / 1e6,
                "kernels": " ".join(kernel["operator"].replace(" ", "") for kernel in own),
            }
            rows.append(row)
    return rows


def measure(sample: Sample) -> None:
    session, inputs = steady.start(sample)
    if not hasattr(sample.adapter, "profile"):
        raise Failure("unsupported", "its adapter has no method `profile`")
    metrics, seconds, feeds = list(sample.case["metrics"]), sample.point.seconds, inputs["feeds"]
    is_step = sample.point.phase == phases.STEP
    if is_step:
        feeds, outputs = phases.last_step(sample, session, inputs)
    else:
        running.run_once(sample, session, feeds, "run")  # a lazy runtime's first call is long
    limits: Limits = {
        "warmup_calls": 1000,
        "warmup_s": seconds / 5,
        "measure_calls": 10_000,
        "measure_s": seconds,
    }
    loop = Loop(session, feeds, limits)
    with sample.library("run"):
        loop.warm_up()
        timings_ns = loop.measure(1)
    running.note_settings(sample, session, feeds)
    if is_step:
        running.check(sample, "decoded", outputs, metrics)
    else:
        outputs, _ = running.run_once(sample, session, feeds, "run")
        running.check_run(sample, session, feeds, outputs, metrics)
    # The profiler opens the model again, and the two need not fit in memory together.
    del session, loop, outputs
    gc.collect()
    tempfile.tempdir = os.path.abspath(sample.case["scratch"])
    survey: dict[str, str] = sample.case["other_references"]["survey"]  # type: ignore[assignment]
    with sample.library("profile"):
        request = Request(sample.threads, True, sample.case["reference"]["signature"])
        profile = sample.adapter.profile(survey["staged"], request, feeds, seconds)
    sample.table("survey", [{"key": os.path.basename(survey["folder"])}])
    with open(f"{survey['folder']}/nodes.json", encoding="utf-8") as file:
        sample.table("profile", table(json.load(file)["nodes"], profile["kernels"]))
    # Profilers give means, so the plain call is a mean too.
    sample.report("plain_call", sum(timings_ns) / len(timings_ns))
    sample.report("profiled_call", profile["call_ns"])
