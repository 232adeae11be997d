"""session_init: from opening the file to a first output, imports left out."""

from __future__ import annotations

from onnxbench.worker import Metric, memory, raw_io
from onnxbench.worker.loop import median

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from onnxbench.worker.sample import Sample

QUESTION = "How long until a model is ready to run?"
ROLES = ("runtime",)
SETTINGS = ("models", "cache", "repeats", "optimize", "prefill_tokens")
METRICS = {
    "init": Metric("ms", "From opening the file to a constructed session.", deferrable=True),
    "first_run": Metric("ms", "The first run, with any work put off until then.", deferrable=True),
    "first_result": Metric("ms", "Init and first run together: the one to rank on."),
    "peak_rss": Metric("MiB", "Peak resident memory up to the first result."),
    "init_warm": Metric("ms", "The median of further inits in the same process.", deferrable=True),
    "first_result_warm": Metric("ms", "The median of further inits, each with its first run."),
}


def operations(case: dict[str, Any]) -> dict[str, list[str]]:
    names = [name for name in METRICS if case["repeats"] or not name.endswith("_warm")]
    if case["role"] == "floor":
        return {"load": [name for name in names if name != "first_run"]}
    return {"run": names}


def _report_repeats(sample: Sample, inits_ns: list[int], totals_ns: list[int]) -> None:
    if inits_ns:
        sample.report("init_warm", median(inits_ns), timings_ns=inits_ns)
        sample.report("first_result_warm", median(totals_ns), timings_ns=totals_ns)


def measure(sample: Sample) -> None:
    sample.import_library()
    from onnxbench.worker import running

    memory.note(sample, "import")
    session, init_ns = sample.open()
    sample.report("init", init_ns)
    memory.note(sample, "load")
    feeds = running.load_inputs(sample)["feeds"]
    outputs, run_ns = running.run_once(sample, session, feeds, "first run")
    sample.report("first_run", run_ns)
    sample.report("first_result", init_ns + run_ns)
    sample.report("peak_rss", memory.note(sample, "first_run"))
    running.note_settings(sample, session, feeds)
    running.check_run(sample, session, feeds, outputs, METRICS)
    inits_ns, totals_ns = [], []
    for _ in range(sample.case["repeats"]):
        del session
        session, init_ns = sample.open()
        inits_ns.append(init_ns)
        totals_ns.append(init_ns + running.run_once(sample, session, feeds, "first run")[1])
    _report_repeats(sample, inits_ns, totals_ns)


def floor(sample: Sample) -> None:
    read_ns = raw_io.read(sample)[1]
    sample.report("init", read_ns)
    sample.report("first_result", read_ns)
    sample.report("peak_rss", memory.note(sample, "load"))
    repeats_ns = [raw_io.read(sample)[1] for _ in range(sample.case["repeats"])]
    _report_repeats(sample, repeats_ns, repeats_ns)
