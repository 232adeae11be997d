"""inference: a whole model in steady state."""

from __future__ import annotations

from onnxbench.worker import Metric, memory, raw_io, steady
from onnxbench.worker.loop import Loop, median, percentile_95

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from onnxbench.worker.sample import Sample

QUESTION = "How fast is a model in steady state?"
ROLES = ("runtime",)
SETTINGS = ("models", "prefill_tokens", "decode_tokens", "loop")
SWEEPS_DIMS = True
METRICS = {
    "latency": Metric(
        "ms", "The median call, NumPy to NumPy. For a decoder, the median one-token step."
    ),
    "latency_p95": Metric("ms", "The 95th percentile of single calls or steps in one process."),
    "prefill_rate": Metric("tokens/s", "n over the time of one n-token pass from an empty cache."),
    "decode_rate": Metric("tokens/s", "n over the time of n one-token steps from an empty cache."),
    "peak_rss": Metric("MiB", "Peak resident memory up to the last run, loading included."),
}


def operations(case: dict[str, Any]) -> dict[str, list[str]]:
    if case["role"] == "floor":
        return {"run": ["latency", "decode_rate"] if case["decoder"] else ["latency"]}
    return {"run": [name for name in METRICS if case["decoder"] or not name.endswith("_rate")]}


def _prefill(sample: Sample, session: Any, feeds: dict[str, Any]) -> Any:
    from onnxbench.worker import running

    limits = sample.case["loop"]
    first_ns = running.run_once(sample, session, feeds, "prefill")[1]
    memory.note(sample, "first_run")
    if first_ns < limits["warmup_s"] * 1e9:
        with sample.library("prefill"):
            Loop(session, feeds, limits).warm_up()
    timings_ns: list[int] = []
    while not timings_ns or _wants_more(limits, timings_ns):
        outputs = None
        outputs, duration_ns = running.run_once(sample, session, feeds, "prefill")
        timings_ns.append(duration_ns)
    rate = sample.case["reference"]["prefill_tokens"] * 1e9 / median(timings_ns)
    sample.report("prefill_rate", rate, timings_ns=timings_ns, first_call_ns=first_ns)
    return outputs


def _wants_more(limits: dict[str, Any], timings_ns: list[int]) -> bool:
    return bool(
        len(timings_ns) < limits["measure_calls"] and sum(timings_ns) < limits["measure_s"] * 1e9
    )


def _decode(sample: Sample, session: Any, steps: list[dict[str, Any]]) -> Any:
    from onnxbench.worker import running

    # Two steps cover both shapes of a step: with an empty cache and with a filled one.
    running.decode(sample, session, steps[:2])
    passes_ns: list[int] = []
    steps_ns: list[int] = []
    while not steps_ns or _wants_more(sample.case["loop"], steps_ns):
        outputs = None
        outputs, durations_ns = running.decode(sample, session, steps)
        passes_ns.append(sum(durations_ns))
        steps_ns += durations_ns
    rate = sample.case["reference"]["decode_tokens"] * 1e9 / median(passes_ns)
    sample.report("decode_rate", rate, timings_ns=passes_ns)
    sample.report("latency", median(steps_ns), steps_ns=steps_ns)
    sample.report("latency_p95", percentile_95(steps_ns), single_calls=len(steps_ns))
    return outputs


def measure(sample: Sample) -> None:
    if not sample.wants("decode_rate"):
        steady.measure_latency(sample)
        return
    session, inputs = steady.start(sample)
    from onnxbench.worker import running

    prefilled = _prefill(sample, session, inputs["feeds"])
    try:
        decoded = _decode(sample, session, inputs["steps"])
        sample.report("peak_rss", memory.note(sample, "last_run"))
    finally:  # the prefill rate stands even if decoding is declined, so it is checked regardless
        running.note_settings(sample, session, inputs["feeds"])
        running.check(sample, "outputs", prefilled, ["prefill_rate", "peak_rss"])
    running.check(sample, "decoded", decoded, ["decode_rate", "latency", "latency_p95", "peak_rss"])


def floor(sample: Sample) -> None:
    """One pass over the model's bytes in memory, on one thread."""
    import numpy

    views, _ = raw_io.read(sample)
    # A 64-bit maximum takes AVX-512 to keep up with memory.
    arrays = [numpy.frombuffer(view, numpy.uint32, len(view) // 4) for view in views]
    pass_ns = steady.time_floor(sample, lambda: [array.max(initial=0) for array in arrays])
    if sample.wants("decode_rate"):
        sample.report("decode_rate", sample.case["reference"]["batch"] * 1e9 / pass_ns)
