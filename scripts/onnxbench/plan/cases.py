"""Expand the config into comparisons and their cases, each with its fingerprint in its path."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from onnxbench import digests, layout
from onnxbench.config import spelling
from onnxbench.config.layers import Config
from onnxbench.measure import host, variables
from onnxbench.plan import code, models, rivals, steps
from onnxbench.plan.feeds import Feed, Feeds
from onnxbench.plan.implementations import Implementation, Implementations
from onnxbench.plan.memo import Memo
from onnxbench.plan.models import Model, Models
from onnxbench.plan.steps import Step
from onnxbench.records import CONTROL, FLOOR, Json
from onnxbench.worker import scenario


@dataclass(frozen=True)
class Case:
    """One implementation at one thread count. Each of its samples is a job."""

    implementation: str
    role: str
    threads: int
    key: str
    folder: str
    spec: Json
    needs: tuple[Step, ...]
    unavailable: str | None


@dataclass
class Comparison:
    """The unit of interleaving, and of placement on a cluster."""

    benchmark: str
    workload: str
    variant: str
    model: Model
    feed: Feed
    protocol: Json
    """How it is measured: the part of a case's spec that its rivals share."""
    cases: list[Case] = field(default_factory=list)

    @property
    def label(self) -> Json:
        names = {"benchmark": self.benchmark, "workload": self.workload, "variant": self.variant}
        return {**names, "size": self.feed.label}


class Expander:
    def __init__(self, config: Config, memo: Memo, on_cluster: bool) -> None:
        self.config = config
        self.implementations = Implementations(config, memo)
        self.models = Models(config, self.implementations, memo)
        self.feeds = Feeds(config, self.implementations, memo)
        # What the submit host sees is not what a node has, so a label stands for it there.
        hardware = "cluster" if on_cluster else host.hardware()
        self.machine = [config["hardware"], hardware, variables.tuning()]
        self.baselines: dict[str, dict[str, str]] = {}

    def model_names(self, benchmark: str) -> list[str]:
        with self.config.at("benchmarks", benchmark, "models"):
            names, known = self.config.of(benchmark).get("models", ()), self.config["models"]
            return list(dict.fromkeys(spelling.choose("model", name, known) for name in names))

    def needed(self) -> list[str]:
        """The implementations whose environments must be there before cases can be planned."""
        names: list[str | None] = []
        for benchmark in self.config["run"]:
            wanted = rivals.wanted(self.config, self.implementations, benchmark)
            names += [*wanted, *map(self.feeds.reference_of, self.model_names(benchmark))]
            names += map(self.models.source_of, self._models(benchmark))
        return [name for name in dict.fromkeys(names) if name and name not in (FLOOR, CONTROL)]

    def _models(self, benchmark: str) -> list[str]:
        """A library's own test case is left out with that library, unless it was asked for."""
        wanted = [None, *rivals.wanted(self.config, self.implementations, benchmark)]
        asked = self.config.said("benchmarks", benchmark, "models")
        names = self.model_names(benchmark)
        return [name for name in names if asked or self.models.source_of(name) in wanted]

    def _workloads(self, benchmark: str) -> Iterator[tuple[Model, str, Feed]]:
        """Each model with the layout to save or load it in, and with its feed."""
        settings, module = self.config.of(benchmark), scenario(benchmark)
        for operator in settings.get("ops", ()):
            model = models.unary(operator)
            yield from ((model, "", self.feeds.unary(model, size)) for size in settings["sizes"])
        if not module.ROLES:
            yield from ((Model("nothing"), "", Feed(str(size))) for size in settings["sizes"])
        for name in self._models(benchmark):
            layouts, saves = settings.get("layouts", [""]), getattr(module, "SAVES", False)
            if not self.models.has_layouts(name) and layouts != [""]:
                stored = self.models.get(name).layout
                layouts = list(dict.fromkeys([stored, *layouts])) if saves else [stored]
            for variant in layouts:
                model = self.models.get(name, variant or None)
                feeds = self.feeds.sweep(model, settings, getattr(module, "SWEEPS_DIMS", False))
                feeds = feeds if "runtime" in module.ROLES else [Feed("")]
                yield from ((model, variant, feed) for feed in feeds)

    def _comparisons(self, benchmark: str) -> Iterator[Comparison]:
        settings = self.config.of(benchmark)
        for model, variant, feed in self._workloads(benchmark):
            for cache in settings.get("cache", ["warm"]):
                protocol = {
                    "scenario": benchmark,
                    "optimize": settings.get("optimize", True),
                    "operator": (model.recipe or {}).get("operator"),
                    "cache": cache,
                    "one_shot": "loop" not in settings,
                    "repeats": settings.get("repeats", 0),
                    "layout": variant,
                    "stored_layout": model.layout,
                    "loop": settings.get("loop"),
                    "decoder": feed.decoder,
                }
                label = "+".join(filter(None, [variant, "" if cache == "warm" else cache]))
                yield Comparison(benchmark, model.name, label, model, feed, protocol)

    def _threads(self, benchmark: str) -> list[int]:
        cores, written = host.usable_cores(), self.config.of(benchmark)["threads"]
        return sorted({n if isinstance(n, int) else min(int(n[2:]), cores) for n in written})

    def _cases(self, comparison: Comparison, rival: Implementation, role: str) -> Iterator[Case]:
        """An operation with no thread control is measured once, with one thread."""
        operations = scenario(comparison.benchmark).operations(
            {**comparison.protocol, "role": role}
        )
        by_threads: dict[int, list[str]] = {}
        for operation, metrics in operations.items():
            sweeps = operation in rival.declared["threaded"]
            for threads in self._threads(comparison.benchmark) if sweeps else [1]:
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
    ) -> Case:
        benchmark, model = comparison.benchmark, comparison.model
        reference = comparison.feed.step
        if role == "loader" or (role == FLOOR and comparison.protocol["one_shot"]):
            reference = None
        needs = tuple(step for step in (model.step, reference) if step)
        metrics = {n: m.unit for n, m in scenario(benchmark).METRICS.items() if n in names}
        measured = {**comparison.protocol, "role": role, "threads": threads, "metrics": metrics}
        who = {**comparison.label, "implementation": rival.name, "threads": threads}
        work = [measured, [step.key for step in needs], code.measuring(benchmark)]
        key = steps.key(f"{rival.name}-t{threads}", [who, work, rival.digest, self.machine])
        asked = {k: measured[k] for k in ("threads", "optimize", "cache", "repeats", "loop")}
        identity = {
            **who,
            "role": role,
            "settings": {**asked, "options": rival.options},
            "fingerprint": key.rpartition("-")[2],
            "implementation_digest": rival.digest[:16],
            "environment": digests.of_value(rival.packages)[:16],
            "hardware_label": self.config["hardware"],
        }
        spec = {
            **measured,
            **rival.worker(),
            "model_path": model.path,
            "model_file": model.step and model.step.output,
            "reference_file": reference and reference.output,
            "model_signatures": model.signatures,
            "timeout_s": self.config["timeout_s"],
            "memory_limit_mib": self.config["memory_limit_mib"],
            "identity": identity,
        }
        place = steps.slug(comparison.workload, comparison.variant, comparison.feed.label) or "x"
        folder = f"{layout.RAW}/{benchmark}/{place}/{key}"
        unavailable = rival.unavailable or model.unavailable
        return Case(rival.name, role, threads, key, folder, spec, needs, unavailable)

    def _add_control(self, comparisons: list[Comparison], baselines: dict[str, str]) -> None:
        """It stays where it was measured before, so that a wider sweep does not move it."""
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

    def expand(self, benchmark: str) -> Iterator[Comparison]:
        """The comparisons, one by one. The control joins one of them after the last."""
        taken = rivals.roles(self.config, self.implementations, benchmark)
        baselines = rivals.baselines(self.config, self.implementations, benchmark, taken)
        self.baselines[benchmark] = baselines
        listed = rivals.named(self.config, "only")
        listed = listed or rivals.named(self.config, "benchmarks", benchmark, "implementations")
        if (taken and self.config["floor"]) or FLOOR in listed or not scenario(benchmark).ROLES:
            taken[FLOOR] = FLOOR
        comparisons = []
        for comparison in self._comparisons(benchmark) if taken else ():
            model = comparison.model
            source = model.unavailable and model.recipe and self.models.source_of(model.name)
            for name in [source] if source and source in taken else taken:
                comparison.cases += self._cases(comparison, self.implementations[name], taken[name])
            comparisons.append(comparison)
            yield comparison
        if baselines and self.config["control"]:
            self._add_control(comparisons, baselines)
