"""cold_start: one load in a new process, with no warm-up."""

from __future__ import annotations

from onnxbench.worker import loading, memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnxbench.worker.sample import Sample


def _loaded(sample: Sample, load_ns: int) -> int:
    loaded_ns = sample.since_spawn_ns()
    sample.report("end_to_end", loaded_ns)
    sample.report("first_load", load_ns)
    memory.note(sample, "load")
    return loaded_ns


def _finished(sample: Sample, duration_ns: int) -> None:
    sample.report("first_result", duration_ns)
    sample.report("peak_rss", memory.peak(sample, "first_result"))


def measure(sample: Sample) -> None:
    sample.report("import", sample.import_library())
    if sample.case["role"] == "loader":
        model, load_ns = loading.load(sample)
        _finished(sample, _loaded(sample, load_ns) + loading.touch(sample, model))
        loading.check_loaded(sample, model, sample.case["metrics"])
        return
    session, load_ns = sample.open()
    loaded_ns = _loaded(sample, load_ns)
    from onnxbench.worker import running

    feeds = running.load_inputs(sample)["feeds"]
    outputs, run_ns = running.run_once(sample, session, feeds, "first run")
    _finished(sample, loaded_ns + run_ns)
    running.note_settings(sample, session, feeds)
    running.check_run(sample, session, feeds, outputs, sample.case["metrics"])


def floor(sample: Sample) -> None:
    from onnxbench.worker import raw_io

    mapped, map_ns = raw_io.map_model(sample)
    loaded_ns = _loaded(sample, map_ns)
    touch_ns = raw_io.touch(sample, mapped, sample.case["model"]["multiplied_ranges"])
    _finished(sample, loaded_ns + touch_ns)
