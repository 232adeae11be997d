"""inference: a whole model in steady state."""

from __future__ import annotations

from onnxbench.worker import memory, raw_io, steady
from onnxbench.worker.loop import USUAL_TURNS, Loop, median, percentile_95

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from onnxbench.contracts.case import Limits
    from onnxbench.worker.running import StoredInputs
    from onnxbench.worker.sample import Feeds, Sample

_FEWEST_TURNS = 3
_RANDOM_CALLS = 5
"""A voice with random durations gives audio of another length in each call."""
_OF_STEPS = ("decode_rate", "latency", "latency_mean", "latency_p95")


def _wants_more(limits: Limits, timings_ns: list[int], share: float) -> bool:
    calls, spent_s = len(timings_ns), sum(timings_ns) / 1e9
    return not calls or (
        calls < limits["measure_calls"] * share and spent_s < limits["measure_s"] * share
    )


def _turns_for(sample: Sample, pass_ns: int) -> int:
    """A pass that is longer than a turn gets fewer turns, so that it takes no longer than alone."""
    passes = int(steady.limits(sample)["measure_s"] * 1e9 / max(pass_ns, 1))
    return min(max(passes, _FEWEST_TURNS), USUAL_TURNS)


def _prefill(sample: Sample, session: Any, feeds: Feeds) -> Any:
    from onnxbench.worker import running

    limits, busy = steady.limits(sample), steady.BusyCores()
    first_ns = running.run_once(sample, session, feeds, "prefill")[1]
    memory.note(sample, "first_run")
    if first_ns < limits["warmup_s"] * 1e9:
        with sample.library("prefill"):
            Loop(session, feeds, limits).warm_up()
    timings_ns: list[int] = []
    rates, tokens = [], sample.case["reference"]["prefill_tokens"] * 1e9
    for share in sample.turns(busy.cores(), _turns_for(sample, first_ns)):
        turn_ns: list[int] = []
        while _wants_more(limits, turn_ns, share):
            outputs = None
            outputs, duration_ns = running.run_once(sample, session, feeds, "prefill")
            turn_ns.append(duration_ns)
        timings_ns += turn_ns
        rates.append(tokens / median(turn_ns))
    rate = tokens / median(timings_ns)
    sample.report("prefill_rate", rate, timings_ns=timings_ns, first_call_ns=first_ns, turns=rates)
    sample.report("time_to_first_token", median(timings_ns), turns=[tokens / r for r in rates])
    return outputs


def _decode(sample: Sample, session: Any, steps: list[Feeds], prompted: Any) -> Any:
    from onnxbench.worker import running

    step_ns = running.decode(sample, session, steps[:2], prompted)[1][-1]
    passes_ns: list[int] = []
    steps_ns: list[int] = []
    rates, latencies, tokens = [], [], sample.case["reference"]["decode_tokens"] * 1e9
    for share in sample.turns(count=_turns_for(sample, step_ns * len(steps))):
        turn_ns: list[int] = []
        before = len(passes_ns)
        while _wants_more(steady.limits(sample), turn_ns, share):
            outputs = None
            outputs, durations_ns = running.decode(sample, session, steps, prompted)
            passes_ns.append(sum(durations_ns))
            turn_ns += durations_ns
        steps_ns += turn_ns
        rates.append(tokens / median(passes_ns[before:]))
        latencies.append(median(turn_ns))
    sample.report("decode_rate", tokens / median(passes_ns), timings_ns=passes_ns, turns=rates)
    sample.report("latency", median(steps_ns), steps_ns=steps_ns, turns=latencies)
    sample.report("latency_mean", sum(steps_ns) / len(steps_ns))
    sample.report("latency_p95", percentile_95(steps_ns), single_calls=len(steps_ns))
    return outputs


def _note_error(sample: Sample, outputs: Any, decoded: Any = None) -> None:
    if sample.point.original:
        from onnxbench.benchmarks.inference import error

        error.note(sample, outputs, decoded)


def _one_call(sample: Sample, session: Any, feeds: Feeds) -> None:
    from onnxbench.worker import running

    latency_ns = steady.time_latency(sample, session, feeds)
    if sample.wants("item_rate"):
        sample.report("item_rate", sample.point.batch * 1e9 / latency_ns)
    outputs, _ = running.run_once(sample, session, feeds, "run")
    if sample.wants("real_time_factor"):
        from onnxbench.benchmarks.inference import audio

        again = range(_RANDOM_CALLS if sample.case["reference"]["random_outputs"] else 1)
        calls = ((feeds, running.run_once(sample, session, feeds, "run")[0]) for _ in again)
        audio.report(sample, latency_ns, calls)
    running.note_settings(sample, session, feeds)
    running.check_run(sample, session, feeds, outputs, sample.case["metrics"])
    if not hasattr(session, "replay"):  # a stream's outputs lag, which would read as error
        _note_error(sample, outputs)


def _decoder(sample: Sample, session: Any, inputs: StoredInputs) -> None:
    from onnxbench.worker import running

    prefilled = _prefill(sample, session, inputs["feeds"])
    try:
        decoded = _decode(sample, session, inputs["steps"], prefilled)
        sample.report("peak_rss", memory.peak(sample, "last_run"))
    finally:  # the prefill rate stands even if decoding is declined, so it is checked regardless
        running.note_settings(sample, session, inputs["feeds"])
        running.check(sample, "outputs", prefilled, _of_prompt(sample))
    running.check(sample, "decoded", decoded, [*_OF_STEPS, "peak_rss"])
    _note_error(sample, prefilled, decoded)


def _of_prompt(sample: Sample) -> list[str]:
    return [name for name in sample.case["metrics"] if name not in _OF_STEPS]


def _dataset(sample: Sample, session: Any, inputs: StoredInputs) -> None:
    """For a decoder, each request is a prompt, and the steps follow the typical one."""
    from onnxbench.benchmarks.inference import over_requests
    from onnxbench.worker import running
    from onnxbench.worker.requests import Requests

    requests, decoded = Requests(sample, session), None
    timings = over_requests.time_all(sample, session, requests, inputs["feeds"])
    if inputs["steps"]:
        prompted, _ = running.run_once(sample, session, inputs["feeds"], "prefill")
        decoded = _decode(sample, session, inputs["steps"], prompted)
    sample.report("peak_rss", memory.peak(sample, "last_run"))
    over_requests.report_growth(sample, session, requests, timings)
    over_requests.report_shapes(sample, requests, timings)
    if decoded:
        tokens = sample.case["reference"]["summary"]["dataset"]["prompt_tokens"]
        rate = tokens * 1e9 / float(timings.means_ns().sum())
        sample.report("prefill_rate", rate, first_call_ns=timings.first_call_ns)
        sample.report("time_to_first_token", median(timings.medians_ns().tolist()))
        running.check(sample, "decoded", decoded, _OF_STEPS)
    else:
        over_requests.report_latency(sample, timings)
    if sample.wants("real_time_factor"):
        from onnxbench.benchmarks.inference import audio

        calls = ((requests.feeds(number), outputs) for number, outputs in requests.kept())
        audio.report(sample, float(timings.means_ns().mean()), calls)
    running.note_settings(sample, session, inputs["feeds"])
    requests.check(requests.kept(), _of_prompt(sample) if decoded else sample.case["metrics"])
    if sample.point.original:
        from onnxbench.benchmarks.inference import error

        error.note_of_dataset(sample, requests, decoded)


def measure(sample: Sample) -> None:
    session, inputs = steady.start(sample)
    if sample.wants("new_shape_cost"):
        _dataset(sample, session, inputs)
    elif sample.wants("decode_rate"):
        _decoder(sample, session, inputs)
    else:
        _one_call(sample, session, inputs["feeds"])


def floor(sample: Sample) -> None:
    """One pass over the model's bytes in memory, on one thread."""
    import numpy

    views, _ = raw_io.read(sample)
    # A 64-bit maximum takes AVX-512 to keep up with memory.
    arrays = [numpy.frombuffer(view, numpy.uint32, len(view) // 4) for view in views]
    pass_ns = steady.time_floor(sample, lambda: [array.max(initial=0) for array in arrays])
    if sample.wants("decode_rate"):
        sample.report("decode_rate", sample.case["reference"]["batch"] * 1e9 / pass_ns)
