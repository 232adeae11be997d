"""Expand the config into comparisons and their cases, each with its fingerprint in its path."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import cast

from onnxbench import catalogue
from onnxbench.config import spelling
from onnxbench.contracts import case as spec
from onnxbench.definition import AnyDefinition, Point, Steady
from onnxbench.libraries.implementations import Implementation, Implementations
from onnxbench.measure import host, variables
from onnxbench.plan import optimizers, rivals
from onnxbench.plan.feeds import Feeds
from onnxbench.plan.models import Models
from onnxbench.plan.workloads import PlannedWorkloads
from onnxbench.records import CONTROL, FLOOR
from onnxbench.report import columns
from onnxbench.resolver.resolved import Config
from onnxbench.store import code, digests, keys, layout, privacy, pseudonyms
from onnxbench.store.memo import Memo
from onnxbench.workloads.planned import Model, Step, reaches

_COLUMNS = {*columns.SUMMARY, *columns.SPREAD}
TURNS = 40
"""The most turns that a rival takes in a round."""


@dataclass(frozen=True)
class PlannedCase:
    """One implementation at one thread count."""

    implementation: str
    role: str
    threads: int
    key: str
    folder: str
    spec: spec.Case
    needs: tuple[Step, ...]
    unavailable: str | None
    optimizer: str


@dataclass(frozen=True)
class Comparison:
    """A point of a benchmark, with the cases of all its rivals."""

    benchmark: AnyDefinition
    point: Point
    label: spec.Label
    cases: list[PlannedCase] = field(default_factory=list)

    @property
    def model(self) -> Model:
        return self.point.model or Model(self.label["workload"])


def secret_settings(benchmark: AnyDefinition) -> list[str]:
    """The values in a user's benchmark's settings that must not be published.

    A default or a choice that its code declares is harmless, unless it is named like a secret.
    """
    if not benchmark.settings.path:
        return []
    fields = type(benchmark.settings).model_fields
    own = privacy.own_settings(benchmark.settings.model_dump(mode="json"))
    return [
        text
        for name, value in own.items()
        for text in privacy.secret_values(name, value)
        if privacy.is_secret_name(name) or repr(text) not in repr(fields.get(name))
    ]


class Expander:
    def __init__(self, config: Config, memo: Memo, on_cluster: bool, download: bool = True) -> None:
        self.config, self.memo = config, memo
        self.implementations = Implementations(config, memo)
        self.models = Models(config, self.implementations, memo, download)
        self.feeds = Feeds(config, self.implementations, memo)
        # What the submit host sees is not what a node has, so a label stands for it there.
        hardware = "cluster" if on_cluster else host.hardware()
        self.machine = [config.top.hardware, hardware]
        self.baselines: dict[str, dict[str, str]] = {}
        self.code: dict[str, str] = {}
        self.variables: dict[tuple[str, ...], str] = {}
        self.inspections: dict[str, Step] = {}
        """The steps whose results the plan needs, and that have run, by key."""

    def _model_names(self, benchmark: AnyDefinition) -> list[str]:
        """Return a benchmark's models.

        A library's own test case is left out with that library, unless it was asked for.
        """
        where = ("benchmarks", benchmark.name, "models")
        with self.config.at(*where):
            written, known = getattr(benchmark.settings, "models", ()), self.config.top.models
            names = dict.fromkeys(spelling.choose("model", name, known) for name in written)
        wanted = [None, *rivals.wanted(self.config, self.implementations, benchmark)]
        asked = self.config.said(*where)
        return [name for name in names if asked or self.models.source_of(name) in wanted]

    def needed(self) -> list[str]:
        """The implementations whose environments must be there before cases can be planned."""
        names: list[str | None] = []
        for benchmark in self.config.benchmarks.values():
            names += rivals.wanted(self.config, self.implementations, benchmark)
            for model in self._model_names(benchmark):
                names += [self.feeds.reference_of(model), self.models.source_of(model)]
        return [name for name in dict.fromkeys(names) if name and name not in (FLOOR, CONTROL)]

    def _comparisons(self, benchmark: AnyDefinition) -> Iterator[Comparison]:
        names, seen = self._model_names(benchmark), set()
        workloads = PlannedWorkloads(
            benchmark.name, names, self.models, self.feeds, self.inspections
        )
        with catalogue.blaming(benchmark.settings.path):
            for point in benchmark.points(workloads):
                label = spec.Label(
                    benchmark=benchmark.name,
                    workload=point.workload(),
                    variant=point.variant(),
                    size=point.size(),
                )
                if (name := tuple(label.values())) in seen:
                    raise ValueError(f"two of its points are both labelled {name[1:]}")
                if taken := _COLUMNS & point.parameters(listed_only=True).keys():
                    raise ValueError(f"its parameter '{min(taken)}' has the name of a column")
                digests.of_value(point.parameters())  # raises unless they fit in JSON
                seen.add(name)
                yield Comparison(benchmark, point, label)

    def _cases(
        self, comparison: Comparison, rival: Implementation, role: str
    ) -> Iterator[PlannedCase]:
        """Yield a rival's cases. An operation with no thread control is measured on one thread."""
        benchmark, cores = comparison.benchmark, host.usable_cores()
        written = benchmark.settings.threads
        counts = {n if isinstance(n, int) else min(int(n[2:]), cores) for n in written}
        by_threads: dict[int, list[str]] = {}
        with catalogue.blaming(benchmark.settings.path):
            operations = benchmark.operations(comparison.point, role)
        for operation, metrics in operations.items():
            sweeps = operation in (
                benchmark.threaded_floor if role == FLOOR else rival.declared["threaded"]
            )
            for threads in counts if sweeps else [1]:
                by_threads.setdefault(threads, []).extend(metrics)
        for threads in sorted(by_threads):
            yield self._case(comparison, rival, role, threads, by_threads[threads])

    def _case(
        self,
        comparison: Comparison,
        rival: Implementation,
        role: str,
        threads: int,
        names: list[str],
    ) -> PlannedCase:
        benchmark, point, model = comparison.benchmark, comparison.point, comparison.model
        is_fed = role == "runtime" or (role == FLOOR and point.loop is not None)
        reference = point.feed.step if point.feed and is_fed else None
        others = point.other_references if role != FLOOR else {}
        needs = tuple(filter(None, (model.step, reference, *others.values())))
        in_turns = (
            isinstance(benchmark.settings, Steady) and benchmark.settings.interleave == "turns"
        )
        optimize, state = optimizers.setting(benchmark, point, rival, role)
        work = spec.Case(
            role=role,
            threads=threads,
            metrics={n: m.unit for n, m in benchmark.metrics.items() if n in names},
            parameters=point.parameters(),
            optimize=optimize,
            operator=point.operator,
            cache=point.cache,
            loop=cast(spec.Limits, point.loop.model_dump()) if point.loop else None,
            turns=TURNS if in_turns else 0,
            forks=in_turns and bool(point.operator) and not benchmark.measure.endswith(".py"),
        )
        if benchmark.name not in self.code:
            self.code[benchmark.name] = code.measuring(self.memo, benchmark.measure)
        fingerprinted: list[object] = [
            comparison.label,
            rival.name,
            work,
            [step.key for step in needs],
        ]
        if (named := rival.named_variables) not in self.variables:
            self.variables[named] = variables.digest(named)
        fingerprinted += [self.code[benchmark.name], rival.digest, self.machine]
        # The fingerprint is published, so it must not serve to try a guess at a secret.
        secrets, parameters = secret_settings(benchmark), json.dumps(work["parameters"])
        fingerprinted += [
            pseudonyms.digest(s) for s in secrets if json.dumps(s)[1:-1] in parameters
        ]
        fingerprinted.append(self.variables[named])
        key = keys.key(f"{rival.name}-t{threads}", fingerprinted)
        asked = {"threads": threads, "optimize": optimize, "cache": point.cache, "repeats": 0}
        identity: spec.Identity = {
            **comparison.label,
            "implementation": rival.name,
            "threads": threads,
            "role": role,
            "settings": {
                **asked,
                "loop": work["loop"],
                **work["parameters"],
                "options": rival.options,
            },
            "fingerprint": key.rpartition("-")[2],
            "implementation_digest": rival.digest[:16],
            "environment": digests.of_value(rival.packages)[:16],
            "hardware_label": self.config.top.hardware,
        }
        whole: spec.Case = {
            **work,
            **rival.worker(),
            "measure": benchmark.measure,
            "model_path": model.path,
            "model_file": model.step.output if model.step else None,
            "reference_file": reference.output if reference else None,
            "other_files": {name: step.output for name, step in others.items()},
            "watched": model.watched,
            "reach": rival.reach_with(model.path, benchmark.measure),
            "step_reaches": reaches(needs),
            "secrets": [*rival.secrets(), *secrets],
            "timeout_s": self.config.top.timeout_s,
            "memory_limit_mib": self.config.top.memory_limit_mib,
            "identity": identity,
            "seed": self.config.top.seed,
        }
        place = keys.slug(*list(comparison.label.values())[1:]) or "x"
        folder = f"{layout.RAW}/{benchmark.name}/{place}/{key}"
        unavailable = rival.unavailable or model.unavailable
        return PlannedCase(rival.name, role, threads, key, folder, whole, needs, unavailable, state)

    def _add_control(self, comparisons: list[Comparison], baselines: dict[str, str]) -> None:
        """Add the control where it was measured before, so that a wider sweep does not move it."""
        role = "runtime" if "runtime" in baselines else "loader"
        twin = dataclasses.replace(self.implementations[baselines[role]], name=CONTROL)
        places = [
            (comparison, case)
            for comparison in comparisons
            for case in self._cases(comparison, twin, role)
            if not case.unavailable
        ]
        measured = [place for place in places if os.path.isdir(place[1].folder)]
        for comparison, case in (measured or places)[:1]:
            comparison.cases.append(case)

    def expand(self, benchmark: AnyDefinition) -> Iterator[Comparison]:
        """Yield the comparisons one by one. The control joins one of them after the last."""
        config = self.config
        taken = rivals.roles(config, self.implementations, benchmark)
        baselines = rivals.baselines(config, self.implementations, benchmark, taken)
        self.baselines[benchmark.name] = baselines
        wants_floor = (taken and config.top.floor) or FLOOR in rivals.listed(config, benchmark)
        if benchmark.has_floor and (wants_floor or not benchmark.roles):
            taken[FLOOR] = FLOOR
        again = optimizers.second_entrants(benchmark, self.implementations, taken, baselines)
        comparisons = []
        for comparison in self._comparisons(benchmark) if taken else ():
            model = comparison.model
            source = model.unavailable and model.recipe and self.models.source_of(model.name)
            for name in [source] if source and source in taken else taken:
                comparison.cases.extend(
                    self._cases(comparison, self.implementations[name], taken[name])
                )
            for rival in () if model.unavailable else again:
                comparison.cases.extend(self._cases(comparison, rival, "runtime"))
            comparisons.append(comparison)
            yield comparison
        if baselines and config.top.control and benchmark.ranked:
            self._add_control(comparisons, baselines)
