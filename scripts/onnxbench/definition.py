"""What a benchmark declares. docs/own-benchmark.md is the guide.

A benchmark is a folder. Its `definition.py` has a class `Benchmark`, derived from `Definition`.
Its `measure.py` has `measure(sample)` and perhaps `floor(sample)`, which run in the worker.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, final

from onnxbench.config.settings import Loop, OnModels, Settings, Steady

if TYPE_CHECKING:
    from pathlib import Path

    from matplotlib.figure import Figure, SubFigure

    from onnxbench.analysis.series import Results, Series
    from onnxbench.contracts import manifest
    from onnxbench.contracts.case import Label, Parameters
    from onnxbench.contracts.summary import Row, Summary, Table
    from onnxbench.plan.feeds import Feed
    from onnxbench.plan.models import Model
    from onnxbench.plan.steps import Step
    from onnxbench.plan.workloads import Workloads

__all__ = [
    "Definition",
    "Loop",
    "Metric",
    "OnModels",
    "Point",
    "Ranking",
    "Settings",
    "Steady",
    "unlisted",
]

Place = tuple[str, str, str]
"""The workload, variant and size that share a row of panels in a figure."""
_PANEL_ROWS = 6


@dataclass(frozen=True)
class Metric:
    """A quantity that a benchmark reports. Higher is better if its unit ends in `/s`."""

    unit: str
    meaning: str
    deferrable: bool = False
    """A lazy library can look good on it by putting work off."""
    by_role: bool = False
    """Loaders and runtimes do different work for it, and are never compared."""
    fewest_calls: int = 0
    """For a percentile: with fewer `single_calls` it is flagged `few_calls`, and not judged."""

    @property
    def better(self) -> str:
        return "higher" if self.unit.endswith("/s") else "lower"


@dataclass(frozen=True)
class Ranking:
    """Asks for a sentence on who leads in a metric, under one of the report's questions."""

    question: str
    metric: str
    role: str
    words: str
    """How the sentence names the metric."""
    unless: str = ""
    """A metric that says the same better, where a comparison has it."""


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
    flags: ClassVar[Mapping[str, str]] = {}
    """Settings that are also top-level keys and flags of `onnxbench run`, each with its help."""
    order: ClassVar[int | None] = None
    """Its place in a run that names no benchmarks. With None, it runs only on request."""

    roles: ClassVar[tuple[str, ...]] = ("runtime",)
    """Who takes part: `loader`, `runtime` or both. An adapter gets the first that it can fill."""
    has_floor: ClassVar[bool] = False
    threaded_floor: ClassVar[tuple[str, ...]] = ()
    """The operations for which the floor obeys a thread count."""
    ranked: ClassVar[bool] = True
    """False where measuring disturbs the times: no ratio, verdict, control or gate."""
    takes_turns: ClassVar[bool] = False
    """Its `measure` times inside `sample.turns()`, as `worker.steady` does."""
    saves_model: ClassVar[bool] = False
    """A sample needs room on the disk for a copy of the model."""

    caption: ClassVar[str] = ""
    headline: ClassVar[tuple[str, ...]] = ()
    """The metrics of the short tables and the scoreboard. By default, all."""
    drawn: ClassVar[tuple[str, ...]] = ()
    """The metrics that get bars. By default, all."""
    rankings: ClassVar[tuple[Ranking, ...]] = ()
    """By default, the headline metrics under the benchmark's own question."""
    advice: ClassVar[Mapping[str, str]] = {}
    """The flags that only this benchmark raises, each with its advice."""

    def __init__(self, name: str, settings: S, measure: str = "") -> None:
        self.name, self.settings = name, settings
        self.measure = measure
        """The module, or the file, that the worker runs."""

    # Planning

    def points(self, workloads: Workloads) -> Iterable[P]:
        raise NotImplementedError("it has no `points`")

    def operations(self, point: P, role: str) -> Mapping[str, Sequence[str]]:
        """A case's metrics, by the operation in an adapter's `threaded` whose threads they obey."""
        return {"load" if role == "loader" else "run": list(self.metrics)}

    def finalists(self, results: Results) -> Sequence[Series]:
        """The cases to measure once more, on fresh samples, when all others are taken."""
        return ()

    def wants_run_off(self) -> bool:
        """Whether to ask `finalists`."""
        return False

    # Tables and sentences

    def columns(self, series: Series) -> Parameters:
        """More columns for a row that has figures."""
        return {}

    def raised(self, series: Series) -> Iterable[str]:
        """Flags of `advice` that follow from a row's records. A worker uses `sample.flag`."""
        return ()

    def table_names(self, plan: manifest.Draft) -> Sequence[str]:
        return ()

    def table(self, name: str, results: Results) -> Table:
        raise NotImplementedError(f"it has no table '{name}'")

    def answers(self, results: Results) -> Iterable[tuple[str, str]]:
        """Pairs of a question and a sentence."""
        from onnxbench.analysis import answers

        usual = [
            Ranking(self.question, metric, role, metric)
            for metric in self.headline or self.metrics
            for role in self.roles
        ]
        if self.ranked:
            yield from answers.rankings(results.comparisons, self.rankings or usual)
            yield from answers.threads(results.comparisons, self.headline or list(self.metrics))

    def decisions(self, results: Results) -> Iterable[str]:
        """Sentences that say what to do. The page and the terminal lead with them."""
        return ()

    def save_files(self, results: Results, folder: Path) -> None:
        """Write anything else into the results folder. For an archive, no model is at hand."""

    # Figures. Import matplotlib only inside these: planning loads this class too.

    def place(self, label: Label) -> Place:
        return label["workload"], label["variant"], label["size"]

    def pages(self, labels: Iterable[Label]) -> dict[str, list[Place]]:
        """The rows of panels in each of its usual figures, by the figure's name."""
        own = (label for label in labels if label["benchmark"] == self.name)
        places = list(dict.fromkeys(map(self.place, own)))
        return {
            self.name + (f"-{page}" if page > 1 else ""): places[start : start + _PANEL_ROWS]
            for page, start in enumerate(range(0, len(places), _PANEL_ROWS), 1)
        }

    def figure_names(self, plan: manifest.Draft) -> Sequence[str]:
        """Each is the benchmark's name, or starts with it and a dash."""
        return list(self.pages(plan["comparisons"]))

    @final
    def all_figure_names(self, plan: manifest.Draft) -> list[str]:
        """Its own, and that of a series of versions."""
        from onnxbench.analysis import versions

        return [*self.figure_names(plan), *versions.figure_names(plan, self.name)]

    @final
    def any_figure(self, name: str, summary: Summary) -> Figure:
        from onnxbench.analysis.versions import SUFFIX
        from onnxbench.report import versions

        is_series = name == self.name + SUFFIX
        return versions.figure(self.name, summary) if is_series else self.figure(name, summary)

    def figure(self, name: str, summary: Summary) -> Figure:
        from onnxbench.report import figures

        return figures.of_panels(self, self.pages(summary["comparisons"])[name], summary)

    def panel_note(self, rows: list[Row]) -> str:
        """How to read the panels."""
        from onnxbench.report import bars

        return bars.note(rows)

    def panel_inches(self, rows: list[Row]) -> float:
        from onnxbench.report import bars

        return bars.inches(rows)

    def draw_panels(self, part: SubFigure, rows: list[Row], colours: Mapping[str, str]) -> None:
        """Draw the measured rows of one place."""
        from onnxbench.report import bars

        rows = [row for row in rows if row["size"] == rows[0]["size"]]
        bars.draw(part, rows, {m: self.metrics[m] for m in self.drawn or self.metrics}, colours)


AnyDefinition = Definition[Any, Any]
