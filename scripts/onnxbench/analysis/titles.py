"""Plain titles for benchmarks, metrics and statuses. Anything else is called by its own name."""

from __future__ import annotations

from onnxbench.analysis import wording
from onnxbench.runs import optimizer
from onnxbench.runs.benchmark_titles import built_in
from onnxbench.runs.outline import Subject
from onnxbench.runs.series import Series

_STATUSES = {
    "unavailable": "was unavailable",
    "unsupported": "was unsupported",
    "wrong_output": "gave wrong outputs",
    "timed_out": "timed out",
}


def benchmark(name: str) -> str:
    """Return a heading, such as `Loading and saving`."""
    return built_in()[name].title if name in built_in() else name


def quoted(name: str) -> str:
    """Return a benchmark's title for use within a sentence."""
    return f'"{benchmark(name)}"'


def metric(benchmark: str, name: str) -> str:
    """Return a noun phrase that needs no benchmark beside it, such as `time to save`."""
    return built_in()[benchmark].metrics.get(name, name) if benchmark in built_in() else name


def _qualified(text: str, series: Series) -> str:
    return text if series.optimizer == optimizer.ON else optimizer.qualified(text, series.optimizer)


def _measure(series: Series) -> str:
    if own := built_in().get(series.plan.name):
        of_role = own.metrics.get(f"{series.metric}-{series.role}")
        return of_role or metric(series.plan.name, series.metric)
    return f"{series.plan.name} {series.metric}"


def measure(series: Series) -> str:
    """Return the title of a series' metric, with the optimizer's state unless that is on."""
    return _qualified(_measure(series), series)


def statistic(series: Series) -> str:
    """Return the title of a metric for a list that may also hold its mean."""
    own = built_in().get(series.plan.name)
    return "median " * bool(own and f"{series.metric}_mean" in own.metrics) + measure(series)


def heading(series: Series, subject: Subject, words: str = "") -> str:
    """Return the start of a line, such as `Time to save for net (2-file)`."""
    title = _measure(series)
    if series.plan.name in built_in():  # a name that a user chose keeps its case
        title = wording.capital(title)
    return _qualified(f"{words or title} for {subject.title}", series)


def case(series: Series) -> str:
    """Return what was measured, such as `net (2-file), time to save, 4 threads`."""
    return f"{series.subject.title}, {statistic(series)}, {wording.count(series.threads, 'thread')}"


def status(name: str) -> str:
    """Return what follows an implementation's name, such as `gave wrong outputs`."""
    return _STATUSES.get(name, name)
