"""Plain titles for benchmarks, metrics and statuses. Anything else is called by its own name."""

from __future__ import annotations

from onnxbench.analysis import wording
from onnxbench.runs import optimizer
from onnxbench.runs.series import Series

_BENCHMARKS = {
    "cold_start": "Cold start",
    "load_save": "Loading and saving",
    "session_init": "Session creation",
    "serialize": "Serializing and parsing",
    "kernels": "Single operators",
    "inference": "Inference",
    "throughput": "Throughput",
    "profile": "Profile",
    "empty": "Empty process",
}
_PEAK = "peak memory"
_METRICS = {
    "cold_start": {
        "end_to_end": "time from process start to a loaded model",
        "import": "time to import the library",
        "first_load": "time of the first load",
        "first_result": "time from process start to the first result",
        "peak_rss": f"{_PEAK} up to the first result",
    },
    "load_save": {
        "load": "time of the load call alone",
        "load_touched": "time to load all weights",
        "peak_rss": f"{_PEAK} while loading",
        "load_warm": "time of a repeated load",
        "save": "time to save",
        "save_synced": "time to save and flush to disk",
        "save_peak_rss": f"{_PEAK} while saving",
        "save_warm": "time of a repeated save",
    },
    "session_init": {
        "init": "time to create a session",
        "first_run": "time of the first run",
        "first_result": "time to load the model and run it once",
        "peak_rss": f"{_PEAK} to load the model and run it once",
        "init_warm": "time to create a session again",
        "first_result_warm": "time to load and run the model again",
    },
    "serialize": {
        "serialize": "time to serialize",
        "parse": "time to parse",
        "peak_rss": f"{_PEAK} while parsing",
    },
    "kernels": {"latency": "operator latency", "latency_mean": "mean operator latency"},
    "inference": {
        "latency": "inference latency",
        "latency_p95": "95th percentile latency",
        "latency_mean": "mean latency",
        "prefill_rate": "prompt processing speed",
        "decode_rate": "token generation speed",
        "item_rate": "items per second",
        "peak_rss": f"{_PEAK} during inference",
        "new_shape_cost": "extra time at a new input shape",
        "memory_growth": "memory growth per 1,000 calls",
        "time_to_first_token": "time to the first token",
        "real_time_factor": "real-time factor",
    },
    "throughput": {
        "request_rate": "requests per second",
        "latency": "median latency under load",
        "latency_p95": "95th percentile latency under load",
        "latency_p99": "99th percentile latency under load",
        "cpu_per_request": "CPU time per request",
        "peak_rss": f"{_PEAK} under load",
    },
    "profile": {"plain_call": "time of a call", "profiled_call": "time of a profiled call"},
    "empty": {"ready": "time to start a worker", "peak_rss": _PEAK},
}
_STATUSES = {
    "unavailable": "is not available",
    "unsupported": "does not support the case",
    "wrong_output": "gave wrong outputs",
    "timed_out": "timed out",
}


def benchmark(name: str) -> str:
    """Return a heading, such as `Loading and saving`."""
    return _BENCHMARKS.get(name, name)


def metric(benchmark: str, name: str) -> str:
    """Return a noun phrase that needs no benchmark beside it, such as `time to save`."""
    return _METRICS.get(benchmark, {}).get(name, name)


def measure(series: Series) -> str:
    """Return the title of a series' metric, with the optimizer's state unless that is on."""
    title = metric(series.plan.name, series.metric)
    if series.plan.name not in _METRICS:
        title = f"{series.plan.name} {title}"
    return (
        title if series.optimizer == optimizer.ON else optimizer.qualified(title, series.optimizer)
    )


def case(series: Series) -> str:
    """Return what was measured, such as `net (2-file), time to save, 4 threads`."""
    return f"{series.subject.title}, {measure(series)}, {wording.count(series.threads, 'thread')}"


def status(name: str) -> str:
    """Return what follows an implementation's name, such as `gave wrong outputs`."""
    return _STATUSES.get(name, name)
