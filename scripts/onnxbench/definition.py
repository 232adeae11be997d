"""What a benchmark declares. docs/own-benchmark.md is the guide.

A benchmark is a folder. Its `definition.py` has a class `Benchmark`, derived from `Definition`.
Its `measure.py` has `measure(sample)` and perhaps `floor(sample)`, which run in the worker.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

from onnxbench.analysis import answers
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.rows import Results
from onnxbench.config.settings import Loop, OnModels, Settings, Steady
from onnxbench.contracts import manifest
from onnxbench.contracts.case import Parameters
from onnxbench.report import bars
from onnxbench.report.figures import Panels
from onnxbench.report.outputs import BenchmarkOutput, Files, Plot, Table
from onnxbench.runs.metric import Metric
from onnxbench.runs.outline import BenchmarkPlan
from onnxbench.runs.series import Series
from onnxbench.workloads.planned import Feed, Model, Step, Workloads

__all__ = [
    "Definition",
    "Files",
    "Finding",
    "Loop",
    "Metric",
    "OnModels",
    "Panels",
    "Plot",
    "Point",
    "Settings",
    "Steady",
    "Table",
    "unlisted",
]

Finalists = Callable[[Results], Sequence[Series]]


def unlisted(default: Any = dataclasses.MISSING) -> Any:
    """Declare a parameter that gets no column, because its value is no single cell."""
    return field(default=default, metadata={"unlisted": True})


@dataclass(frozen=True, kw_only=True)
class Point:
    """One piece of work that rivals are compared on.

    Each field that a subclass adds is a parameter. It reaches the worker as `sample.point.NAME`,
    and is part of the fingerprint and a column of the summary. Its value must fit in JSON.
    """

    model: Model | None = None
    feed: Feed | None = None
    """The inputs and the reference outputs. Only runtimes, and floors of a loop, get them."""
    other_references: Mapping[str, Step] = field(default_factory=dict)
    """Further reference steps. The worker finds them in `sample.case["other_references"]`."""
    loop: Loop | None = None
    """For a steady state. None where something is timed once."""
    cache: str = "warm"
    optimize: bool = True
    operator: str | None = None
    """The model's only operator, if that is what is measured."""
    group: str = ""
    """Points of one group are interleaved with each other, so their rounds can be paired."""

    def parameters(self, listed_only: bool = False) -> Parameters:
        return {
            each.name: getattr(self, each.name)
            for each in dataclasses.fields(self)
            if each.name not in Point.__dataclass_fields__
            and not (listed_only and each.metadata.get("unlisted"))
        }

    def workload(self) -> str:
        return self.model.name if self.model else "nothing"

    def variant(self) -> str:
        """With `workload` and `size`, it must tell this point from the benchmark's others."""
        listed = self.parameters(listed_only=True).items()
        return ",".join(f"{name}={value}" for name, value in listed if value is not None)

    def with_cache(self, variant: str) -> str:
        """A variant, marked if the page cache is not warm."""
        return "+".join(filter(None, [variant, "" if self.cache == "warm" else self.cache]))

    def size(self) -> str:
        return self.feed.label if self.feed else ""


S = TypeVar("S", bound=Settings)
P = TypeVar("P", bound=Point)


class Definition(Generic[S, P]):
    """A benchmark with its resolved settings. `question`, `metrics` and `points` are a must."""

    question: ClassVar[str] = ""
    metrics: ClassVar[Mapping[str, Metric]] = {}
    settings_type: ClassVar[type[Settings]] = OnModels
    """Its keys in the config, with their defaults."""
    presets: ClassVar[Mapping[str, manifest.Settings]] = {}
    """Its settings by preset; under `files`, those for when every model is a user's file."""
    command_line: ClassVar[Mapping[str, str]] = {}
    """Settings that are also flags of `onnxbench run` and top-level keys, each with its help."""
    order: ClassVar[int | None] = None
    """Its place in a run that names no benchmarks. With None, it runs only on request."""

    goes_first: ClassVar[bool] = False
    """On a user's model, it is measured and shown before the other benchmarks start."""
    roles: ClassVar[tuple[str, ...]] = ("runtime",)
    """Who takes part: `loader`, `runtime` or both. An adapter gets the first that it can fill."""
    has_floor: ClassVar[bool] = False
    threaded_floor: ClassVar[tuple[str, ...]] = ()
    """The operations for which the floor obeys a thread count."""
    ranked: ClassVar[bool] = True
    """False where measuring disturbs the times: no ratio, verdict, control or gate."""
    saves_model: ClassVar[bool] = False
    """A sample needs room on the disk for a copy of the model."""

    caption: ClassVar[str] = ""
    headline: ClassVar[tuple[str, ...]] = ()
    """The metrics of the short tables and the scoreboard. By default, all."""
    drawn: ClassVar[tuple[str, ...]] = ()
    """The metrics that get bars. By default, all."""
    advice: ClassVar[Mapping[str, str]] = {}
    """The row flags that only this benchmark raises, each with its advice."""

    def __init__(self, name: str, settings: S, measure: str = "") -> None:
        self.name, self.settings = name, settings
        self.measure = measure
        """The module, or the file, that the worker runs."""

    def points(self, workloads: Workloads) -> Iterable[P]:
        raise NotImplementedError("it has no `points`")

    def operations(self, point: P, role: str) -> Mapping[str, Sequence[str]]:
        """A case's metrics, by the operation in an adapter's `threaded` whose threads they obey."""
        return {"load" if role == "loader" else "run": list(self.metrics)}

    def run_off(self) -> Finalists | None:
        """Return a function that picks the cases to measure once more, on fresh samples.

        It is called when all other samples are taken. With None, there is no run-off.
        """
        return None

    def columns(self, series: Series) -> Parameters:
        """Return more columns for a row that has figures."""
        return {}

    def raised(self, series: Series) -> Iterable[str]:
        """Yield the flags of `advice` that follow from records. A worker uses `sample.flag`."""
        return ()

    def findings(self, results: Results) -> Iterable[Finding]:
        """Say what the results show. By default: who leads, and whether threads pay."""
        if self.ranked:
            for metric in results.plan.headline:
                for role in self.roles:
                    yield from answers.leaders(
                        results.comparisons, self.question, metric, role, metric
                    )
            yield from answers.threads(results)

    def outputs(self, plan: BenchmarkPlan) -> Iterable[BenchmarkOutput]:
        """Yield its tables, plots and other files. By default: bars for each point."""
        return Panels(partial(bars.draw, metrics=self.drawn), metrics=self.drawn).plots(plan)


AnyDefinition = Definition[Any, Any]
