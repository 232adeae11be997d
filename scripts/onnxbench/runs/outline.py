"""What a run set out to measure, as typed objects. All of it is known before the first sample."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from onnxbench.contracts.case import Parameters
from onnxbench.contracts.manifest import Draft, GatePlan, ListedComparison, Settings
from onnxbench.runs import model_titles
from onnxbench.runs.metric import Metric


@dataclass(frozen=True)
class Subject:
    """The work that the rivals of one comparison were given.

    The first four fields are its label. They identify it and are printed, but are never taken
    apart: what they stand for is in the other fields.
    """

    benchmark: str
    workload: str
    variant: str = ""
    size: str = ""
    elements: int | None = field(default=None, compare=False)
    """The length of an operator's vectors, where that is the whole size."""
    dimensions: Mapping[str, int] = field(default_factory=dict, compare=False)
    """The named sizes that were set."""
    batch_dimension: str | None = field(default=None, compare=False)
    """The name of the dimension that counts the items of a call, if it is swept."""
    cache: str = field(default="warm", compare=False)
    parameters: Parameters = field(default_factory=dict, compare=False)
    """The parameters of the benchmark's point that are columns."""
    group: str = field(default="", compare=False)
    """Subjects of one group were interleaved with each other."""
    model_title: str = field(default="", compare=False)

    @property
    def name(self) -> str:
        """What the model or operator is called on screen."""
        return self.model_title or self.workload

    @property
    def title(self) -> str:
        """What the subject is called on screen.

        Tables for programs hold its label, `str(subject)`.
        """
        return self._described(self.name, " values")

    def __str__(self) -> str:
        return self._described(self.workload, "")

    def _described(self, name: str, noun: str) -> str:
        size = f"{self.elements:,}{noun}" if self.elements is not None and self.size else self.size
        details = ", ".join(filter(None, [self.variant, size]))
        return f"{name} ({details})" if details else name

    def only(self, variant: str = "") -> Subject:
        """Return the subject's model or operator alone, or with this variant."""
        return Subject(self.benchmark, self.workload, variant, model_title=self.model_title)

    def without(self, dimension: str | None) -> Subject:
        """Return the subject without its size in one dimension, or its number of elements."""
        rest = {name: size for name, size in self.dimensions.items() if name != dimension}
        size = size_label(rest) if self.dimensions or self.elements is not None else self.size
        return replace(self.only(self.variant), size=size, dimensions=rest)


def size_label(dimensions: Mapping[str, int]) -> str:
    return ",".join(f"{name}={size}" for name, size in dimensions.items())


@dataclass(frozen=True, eq=False)
class BenchmarkPlan:
    """One benchmark of a run."""

    name: str
    question: str
    caption: str
    metrics: Mapping[str, Metric]
    headline: Sequence[str]
    """The metrics of the short tables."""
    ranked: bool
    baselines: Mapping[str, str]
    """By role, and under `all` if one was set for this benchmark."""
    settings: Settings
    subjects: Sequence[Subject]
    implementations: frozenset[str]
    model_titles: Mapping[str, str] = field(default_factory=dict)
    """What each workload is called on screen."""


@dataclass(frozen=True)
class Gate:
    candidates: Sequence[str]
    tests: int
    """How many comparisons share its rate of false alarms."""
    margin_percent: float | None
    metrics: Sequence[str] | None
    original: str | None = None
    variants: Sequence[str] = ()
    """For a change to the model: the files that are held against `original`."""
    config: Settings = field(default_factory=dict)
    """The config, which has the limits on the variants' error if the user set any."""

    @property
    def sides(self) -> list[str]:
        """The names of all implementations and files that are held against a baseline."""
        return [*self.candidates, *self.variants]


@dataclass(frozen=True)
class Outline:
    benchmarks: Mapping[str, BenchmarkPlan]
    gate: Gate | None
    releases: Mapping[str, Sequence[str]]
    """The implementations of each series of releases, in order."""
    accelerates: Mapping[str, str | None]
    """For each implementation, the plain library that it accelerates."""
    chosen_metrics: Sequence[str] | None
    """The metrics that `samples: auto` waits for, if not all."""
    margin_to_decide: Gate | None = None
    """What `samples: auto` waits for in a run that has a margin but is no gate, as in `bisect`."""


def subject_of(listed: ListedComparison, titles: Mapping[str, str]) -> Subject:
    return Subject(
        benchmark=listed["benchmark"],
        workload=listed["workload"],
        variant=listed["variant"],
        size=listed["size"],
        elements=listed["elements"],
        dimensions=listed["dimensions"],
        batch_dimension=listed["batch_dimension"],
        cache=listed["cache"],
        parameters=listed["parameters"],
        group=listed["group"],
        model_title=titles.get(listed["workload"], ""),
    )


def _benchmark(name: str, draft: Draft, titles: Mapping[str, str]) -> BenchmarkPlan:
    facts = draft["benchmarks"][name]
    own = [each for each in draft["comparisons"] if each["benchmark"] == name]
    return BenchmarkPlan(
        name=name,
        question=facts["question"],
        caption=facts["caption"],
        metrics={
            metric: Metric(
                m["unit"],
                m["meaning"],
                m["deferrable"],
                m["by_role"],
                m["fewest_calls"],
                m["better"],
                m.get("ranked", True),
            )
            for metric, m in facts["metrics"].items()
        },
        headline=facts["headline"] or list(facts["metrics"]),
        ranked=facts["ranked"],
        baselines=facts["baselines"],
        settings=facts["settings"],
        subjects=[subject_of(each, titles) for each in own],
        model_titles=titles,
        implementations=frozenset(case["implementation"] for c in own for case in c["cases"]),
    )


def _gate(gate: GatePlan, config: Settings) -> Gate:
    files = gate.get("original"), gate.get("variants", ())
    return Gate(gate["candidates"], gate["tests"], gate["margin"], gate["metrics"], *files, config)


def of(draft: Draft) -> Outline:
    gate, config = draft["gate"], draft["config"]
    titles = model_titles.of(draft["models"])
    return Outline(
        benchmarks={name: _benchmark(name, draft, titles) for name in draft["benchmarks"]},
        gate=_gate(gate, config) if gate else None,
        releases=draft["config"].get("series") or {},
        accelerates={name: each["accelerates"] for name, each in draft["implementations"].items()},
        chosen_metrics=draft["config"].get("metrics"),
        margin_to_decide=Gate(config["candidates"], 1, config["margin"], config["metrics"])
        if config.get("margin") and not gate
        else None,
    )
