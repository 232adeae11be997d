"""cold_start: one load in a new process, with no warm-up."""

from __future__ import annotations

from onnxbench.worker import Metric, loading, memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from onnxbench.worker.sample import Sample

QUESTION = "What does a new process pay to load a model?"
ROLES = ("loader", "runtime")
SETTINGS = ("models", "layouts", "cache", "optimize", "prefill_tokens")
METRICS = {
    "end_to_end": Metric(
        "ms", "From spawning the process to a loaded model or session.", deferrable=True
    ),
    "import": Metric("ms", "Importing the library and all that it imports."),
    "first_load": Metric("ms", "The first load or session, after the imports.", deferrable=True),
    "first_result": Metric(
        "ms",
        "From spawning to a runtime's first output, or to a loader having read every page of "
        "weights. Reading the inputs is left out.",
        by_role=True,
    ),
    "peak_rss": Metric("MiB", "The process's peak resident memory, up to the first result."),
}


def operations(case: dict[str, Any]) -> dict[str, list[str]]:
    if case["role"] == "floor":
        return {"load": [name for name in METRICS if name != "import"]}
    return {"load" if case["role"] == "loader" else "run": list(METRICS)}


def _loaded(sample: Sample, load_ns: int) -> int:
    loaded_ns = sample.since_spawn_ns()
    sample.report("end_to_end", loaded_ns)
    sample.report("first_load", load_ns)
    memory.note(sample, "load")
    return loaded_ns


def _finished(sample: Sample, duration_ns: int) -> None:
    sample.report("first_result", duration_ns)
    sample.report("peak_rss", memory.note(sample, "first_result"))


def measure(sample: Sample) -> None:
    sample.report("import", sample.import_library())
    if sample.case["role"] == "loader":
        model, load_ns = loading.load(sample)
        _finished(sample, _loaded(sample, load_ns) + loading.touch(sample, model))
        loading.check_loaded(sample, model, METRICS)
        return
    session, load_ns = sample.open()
    loaded_ns = _loaded(sample, load_ns)
    from onnxbench.worker import running

    feeds = running.load_inputs(sample)["feeds"]
    outputs, run_ns = running.run_once(sample, session, feeds, "first run")
    _finished(sample, loaded_ns + run_ns)
    running.note_settings(sample, session, feeds)
    running.check_run(sample, session, feeds, outputs, METRICS)


def floor(sample: Sample) -> None:
    from onnxbench.worker import raw_io

    _views, read_ns = raw_io.read(sample)
    _finished(sample, _loaded(sample, read_ns))
