"""Find benchmarks: the folders in `benchmarks/`, and those that a config names by path."""

from __future__ import annotations

import os
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from pydantic import ValidationError

from onnxbench import files
from onnxbench.config.settings import Settings
from onnxbench.contracts import manifest
from onnxbench.definition import AnyDefinition, Definition, Metric
from onnxbench.errors import Refused
from onnxbench.process import modules
from onnxbench.report.summary import Summary
from onnxbench.runs.run import Run
from onnxbench.store import real_settings

_REMOVED_HOOKS = (
    *("table_names", "table", "save_files", "place", "pages", "figure_names", "figure"),
    *("panel_note", "panel_inches", "draw_panels", "answers", "decisions", "rankings"),
    *("wants_run_off", "finalists", "takes_turns", "flags"),
)
"""Hooks that nothing calls. A benchmark with one would silently lose a table or a sentence."""


@dataclass(frozen=True)
class Kind:
    """A benchmark before it has settings."""

    definition: type[AnyDefinition]
    measure: str

    def with_settings(self, name: str, settings: manifest.Settings) -> AnyDefinition:
        typed = self.definition.settings_type.model_validate(settings, context=os.getcwd())
        return self.definition(name, typed, self.measure)


@cache
def built_in() -> Mapping[str, Kind]:
    """Return the built-in benchmarks. The ones that run unasked come first, in their order."""
    found = {}
    for path in sorted(files.PACKAGE.glob("benchmarks/*/definition.py")):
        package = f"onnxbench.benchmarks.{path.parent.name}"
        definition = modules.load(f"{package}.definition", "definition").Benchmark
        found[path.parent.name] = Kind(definition, f"{package}.measure")
    return dict(sorted(found.items(), key=lambda item: item[1].definition.order or float("inf")))


@contextmanager
def blaming(*folders: str | None) -> Iterator[None]:
    """Turn an error in the code of a user's benchmark into a refusal that names its line."""
    try:
        yield
    except Exception as error:
        theirs = tuple(os.path.expanduser(folder) for folder in folders if folder)
        if not theirs or isinstance(error, Refused | OSError):
            raise
        frames = traceback.extract_tb(error.__traceback__)
        own = [f"{f.filename}, line {f.lineno}" for f in frames if f.filename.startswith(theirs)]
        where = own[-1] if own else theirs[0]
        said = f"a fault in the benchmark {where}: {type(error).__name__}: {error}"
        if isinstance(error, ImportError) and (error.name or "").startswith("onnxbench"):
            said += ". If it ran with an earlier onnxbench, CHANGELOG.md has the upgrade step."
        raise Refused(said) from None


def at_path(folder: str) -> Kind:
    for name in ("definition.py", "measure.py"):
        if not os.path.isfile(f"{folder}/{name}"):
            raise ValueError(f"{folder} must be a folder that has a {name}")
    with blaming(folder):
        definition = getattr(modules.load(f"{folder}/definition.py", "definition"), "Benchmark", 0)
    if not (isinstance(definition, type) and issubclass(definition, Definition)):
        raise ValueError(f"{folder}/definition.py needs a class Benchmark, derived from Definition")
    if not (definition.question and definition.metrics):
        raise ValueError(f"the Benchmark in {folder} needs a `question` and `metrics`")
    if removed := [f"`{hook}`" for hook in _REMOVED_HOOKS if hasattr(definition, hook)]:
        raise ValueError(
            f"the Benchmark in {folder} defines {', '.join(removed)}, which onnxbench no longer "
            "uses. CHANGELOG.md has the upgrade step for each."
        )
    return Kind(definition, f"{folder}/measure.py")


def _as_described(name: str, facts: manifest.BenchmarkFacts) -> AnyDefinition:
    """Return a stand-in for a benchmark whose code is not at hand, with the usual reports."""

    class Described(AnyDefinition):
        question = facts["question"]
        metrics = {
            n: Metric(m["unit"], m["meaning"], better=m["better"])
            for n, m in facts["metrics"].items()
        }
        roles = tuple(role for role in facts["baselines"] if role != "all")
        caption = facts["caption"]
        headline = tuple(facts["headline"])
        ranked = facts["ranked"]

    return Described(name, Settings())


def of_run(plan: manifest.Draft, own_code: bool = False) -> dict[str, AnyDefinition]:
    """Return a stored run's benchmarks. `own_code` adds the user's, if it was planned here.

    An archive may come from anyone, so no path in a manifest is ever followed.
    """
    found, real = {}, real_settings.of(plan) if own_code else {}
    for name, facts in plan["benchmarks"].items():
        settings, kind = real.get(name, facts["settings"]), built_in().get(name)
        if settings.get("path"):
            kind = at_path(settings["path"]) if name in real else None
        try:
            found[name] = kind.with_settings(name, settings) if kind else _as_described(name, facts)
        except ValidationError:  # settings that only a later release knows
            found[name] = _as_described(name, facts)
    return found


def summary(run: Run, own_code: bool = False) -> Summary:
    """Return a run's summary, with the captions and headline metrics of today's benchmarks."""
    benchmarks = of_run(run.manifest, own_code)
    described = {}
    for name, facts in run.manifest["benchmarks"].items():
        headline = [metric for metric in benchmarks[name].headline if metric in facts["metrics"]]
        described[name] = facts | {"caption": benchmarks[name].caption, "headline": headline}
    return Summary(Run(run.manifest | {"benchmarks": described}, run.records), benchmarks)
