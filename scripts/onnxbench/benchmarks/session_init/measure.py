"""session_init: from opening the file to a first output, imports left out."""

from __future__ import annotations

from onnxbench.worker import memory, raw_io
from onnxbench.worker.loop import median

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnxbench.worker.sample import Sample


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
    sample.report("peak_rss", memory.peak(sample, "first_run"))
    running.note_settings(sample, session, feeds)
    running.check_run(sample, session, feeds, outputs, sample.case["metrics"])
    inits_ns, totals_ns = [], []
    for _ in range(sample.point.repeats):
        del session
        session, init_ns = sample.open()
        inits_ns.append(init_ns)
        totals_ns.append(init_ns + running.run_once(sample, session, feeds, "first run")[1])
    _report_repeats(sample, inits_ns, totals_ns)


def floor(sample: Sample) -> None:
    inits_ns, totals_ns = [], []
    for turn in range(1 + sample.point.repeats):
        mapped, map_ns = raw_io.map_model(sample)
        touch_ns = raw_io.touch(sample, mapped, sample.case["model"]["multiplied_ranges"])
        inits_ns.append(map_ns)
        totals_ns.append(map_ns + touch_ns)
        if turn == 0:
            sample.report("init", map_ns)
            sample.report("first_result", map_ns + touch_ns)
            sample.report("peak_rss", memory.peak(sample, "load"))
        del mapped
    _report_repeats(sample, inits_ns[1:], totals_ns[1:])
